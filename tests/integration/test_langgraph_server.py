import os
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

import httpx
import pytest
from langgraph_sdk import get_sync_client

from tests.models.loopback import ChatServer

ROOT = Path(__file__).parents[2]
QUIET = {"LANGGRAPH_CLI_NO_ANALYTICS": "1", "LANGGRAPH_NO_VERSION_CHECK": "1"}


@pytest.fixture
def served(missing, tmp_path):
    command = shutil.which("langgraph", path=Path(sys.executable).parent)
    if not command:
        missing("langgraph-cli[inmem] is not installed")
    shutil.copy(ROOT / "langgraph.json", tmp_path)
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    url = f"http://127.0.0.1:{port}"
    replies = ['calculator(expression="6*7")', '{"final_answer": "It is 42, exactly."}']
    with ChatServer(*replies) as chat, (tmp_path / "log").open("w") as log:
        settings = {"REACT_GRAPH_MODEL": "openai:any", "REACT_GRAPH_BASE_URL": chat.url}
        process = subprocess.Popen(
            [command, "dev", "--no-browser", "--no-reload", "--port", str(port)],
            cwd=tmp_path,
            env=os.environ | QUIET | settings,
            stdout=log,
            stderr=log,
        )
        try:
            wait_until_up(url, process, tmp_path / "log")
            yield get_sync_client(url=url, api_key=None)
        finally:
            process.kill()
            process.wait()


def wait_until_up(url, process, log):
    deadline = time.monotonic() + 120
    while process.poll() is None and time.monotonic() < deadline:
        try:
            if httpx.get(f"{url}/ok").is_success:
                return
        except httpx.TransportError:
            pass
        time.sleep(0.3)
    pytest.fail(log.read_text())


def test_langgraph_dev_serves_the_graph(served):
    thread = served.threads.create()["thread_id"]
    question = {"messages": [{"role": "user", "content": "Six sevens?"}]}

    parts = [*served.runs.stream(thread, "agent", input=question, stream_mode="messages-tuple")]

    assert [part.data for part in parts if part.event == "error"] == []
    chunks = [part.data[0] for part in parts if part.event == "messages"]
    assert "".join(c["content"] for c in chunks if c["type"] != "tool") == "It is 42, exactly."
    state = served.threads.get_state(thread)["values"]
    assert (state["messages"][2]["content"], state["stop_reason"]) == ("42", "answered")
    (assistant,) = served.assistants.search()
    assert (
        "messages"
        in served.assistants.get_schemas(assistant["assistant_id"])["input_schema"]["properties"]
    )
