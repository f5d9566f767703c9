"""The Python API, on a real Temporal server and a real database."""

import asyncio
import base64
from dataclasses import replace

import pytest
from langchain_core.messages import HumanMessage
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolRuntime
from langgraph.types import Command, interrupt
from pydantic import ValidationError

from react_graph import open_checkpointer
from react_graph.distributed import cancel_run, start_run
from react_graph.distributed.client import submit
from react_graph.distributed.requests import new_request
from react_graph.errors import (
    ConfigError,
    ModelError,
    ReactGraphError,
    ThreadBusyError,
    UnknownThreadError,
)
from tests.integration.postgres import PASSWORD, database, postgres  # noqa: F401
from tests.integration.temporal import no_temporal_settings, temporal  # noqa: F401
from tests.integration.temporal_site import address, site, until  # noqa: F401
from tests.integration.temporal_worker import payer
from tests.script import answer, ask, call, decide, scripted
from tests.test_docs import ROOT, run_examples

# ruff: noqa: F811 (fixtures are imported, and then named as arguments)

KEY = "sample-key-for-tests"


async def everything_in_history(site, name="t"):
    """Its bytes, and the input that they hold in Base64."""
    events = (await site.history(name)).events
    (payload,) = events[0].workflow_execution_started_event_attributes.input.payloads
    (request,) = await site.client.data_converter.decode([payload])
    raw = b"".join(event.SerializeToString() for event in events)
    return (raw + base64.b64decode(request["input"][1])).decode(errors="replace")


async def test_a_history_stays_small_and_a_thread_takes_another_turn(site):
    graph = scripted(
        [*(call("echo", n=n) for n in range(20)), answer("one"), answer("two")],
        [echo],
        checkpointer=site.saver,
    )[1]
    site.serve(graph)
    assert (await site.run(ask())).answer == "one"
    assert len((await site.history()).events) == 11
    run = await site.run({"messages": [HumanMessage("再来一次")]})
    assert (run.answer, run.question, len(run.steps)) == ("two", "再来一次", 22)


def echo(n: int) -> int:
    return n


async def test_a_paused_run_holds_no_worker_and_any_worker_resumes_it(site):
    graph = payer(site.folder, checkpointer=site.saver, approve=["pay"])
    first = site.serve(graph, concurrency=1)
    assert (await site.run(ask("$1"))).status == "paused"
    assert (await site.run(ask("Nothing."), "other")).answer == "done"
    first.cancel()
    await asyncio.wait([first])

    site.serve(graph)
    with pytest.raises(ValidationError, match="The decision on pay needs a type"):
        await site.run(decide("maybe"))
    assert ((await site.run(decide("approve"))).answer, site.paid()) == ("done", [1])


async def test_a_second_start_is_refused_and_cancelling_lets_the_call_finish(site):
    site.hang("pay 1")
    await site.start(ask("$1 $2"))
    with pytest.raises(ThreadBusyError):  # It is only queued, so Temporal is the one to refuse.
        await site.start(ask("$3"))
    site.serve(payer(site.folder, checkpointer=site.saver))
    await until(site.paid)
    with pytest.raises(ThreadBusyError):
        await site.start(None)

    cancelling = asyncio.create_task(cancel_run(site.client, site.thread()))
    await asyncio.sleep(4)
    site.release()
    assert await cancelling
    run = await site.wait()
    assert (run.status, run.steps[-1].calls[0].result, site.paid()) == ("interrupted", "paid", [1])
    assert not await cancel_run(site.client, site.thread())
    assert ((await site.run(None)).answer, site.paid()) == ("done", [1, 2])


async def test_a_run_that_is_cancelled_in_the_queue_never_starts(site):
    await site.start(ask("$1"))
    assert await cancel_run(site.client, site.thread())
    site.serve(payer(site.folder, checkpointer=site.saver))
    with pytest.raises(ReactGraphError, match="was cancelled"):
        await site.wait()
    assert ((await site.run(ask("$2"))).answer, site.paid()) == ("done", [2])


async def test_a_transient_fault_is_retried_and_the_question_is_asked_once(site):
    replies = [ModelError("Down."), call("echo", n=1), ConnectionError(KEY), answer()]
    site.serve(scripted(replies, [echo], checkpointer=site.saver)[1])
    run = await site.run(ask("Once."))
    assert (run.answer, [step.question for step in run.steps]) == ("done", ["Once.", None])
    history = await everything_in_history(site)
    assert ("ConnectionError" in history, KEY in history) == (True, False)


async def test_a_run_outlasts_a_database_that_goes_down(site, postgres):
    site.hang("think 1")
    site.serve(payer(site.folder, checkpointer=site.saver))
    await site.start(ask("$1 $2"))
    await until(lambda: 1 in site.thought())
    postgres.stop()
    try:
        site.release()
        handle = site.client.get_workflow_handle(site.thread())
        while (await handle.describe()).raw_description.pending_activities[0].attempt == 1:
            await asyncio.sleep(0.1)
    finally:
        postgres.start()
    assert ((await site.wait()).answer, site.paid()) == ("done", [1, 2])
    history = await everything_in_history(site)
    assert ("Cannot use the database" in history, PASSWORD in history) == (True, False)


async def test_other_faults_fail_at_once_and_no_secret_enters_the_history(site, monkeypatch):
    monkeypatch.setenv("SAMPLE_API_KEY", KEY)
    ours = ConfigError(f"Wrong: {KEY} and {site.database}")
    ours.__cause__ = theirs = RuntimeError(f"{PASSWORD} {KEY}")
    model, graph = scripted([ours, theirs], checkpointer=site.saver)
    site.serve(graph)
    for name, kind, words in [("a", ConfigError, "Wrong"), ("b", ReactGraphError, "RuntimeError")]:
        with pytest.raises(kind, match=words):
            await site.run(ask(), name)
        history = await everything_in_history(site, name)
        assert [word in history for word in (words, KEY, PASSWORD)] == [True, False, False]
    assert len(model.prompts) == 2


async def test_the_context_is_made_on_the_worker_from_the_user(site):
    def whose(runtime: ToolRuntime[dict]) -> str:
        return f"{runtime.context['user']} {runtime.context['key']}"

    graph = scripted([call("whose"), answer()], [whose], checkpointer=site.saver)[1]
    site.serve(graph, context=lambda user: {"user": user, "key": KEY})
    run = await site.run(ask(), user="zoe")
    assert run.steps[0].calls[0].result == f"zoe {KEY}"
    assert KEY not in await everything_in_history(site)


async def test_a_parent_graph_with_async_nodes_and_a_pause_of_its_own_is_served(site):
    async def check(state):
        return {"messages": [("ai", interrupt("Right?"))]}

    builder = StateGraph(MessagesState).add_sequence([("agent", payer(site.folder)), check])
    graph = builder.add_edge(START, "agent").compile(site.saver)
    site.serve(graph)
    assert (await site.run(ask("$1"))).waiting[0].value == "Right?"
    run = await site.run(Command(resume="Yes."))
    assert (run.status, run.steps[-1].answer, site.paid()) == ("done", "Yes.", [1])


async def test_a_graph_that_would_not_ask_refuses_a_run_that_wants_it_to(site):
    site.serve(payer(site.folder, checkpointer=site.saver))
    request = new_request(site.saver, site.thread(), ask("$1"))
    await submit(site.client, replace(request, approve=["pay"]), site.queue)
    with pytest.raises(ConfigError, match="does not ask before pay"):
        await site.wait()


async def test_a_worker_on_another_database_is_named_as_the_cause(site, postgres):
    config = {"configurable": {"thread_id": site.thread("old")}}
    payer(site.folder, checkpointer=site.saver).invoke(ask(), config)
    with postgres.new_database() as url, open_checkpointer(url) as other:
        site.serve(payer(site.folder, checkpointer=other))
        for name in ("new", "old"):
            with pytest.raises(ReactGraphError, match="same database"):
                await site.run(ask(), name)


async def test_wrong_arguments_are_refused_before_anything_is_queued(site):
    with pytest.raises(UnknownThreadError):
        await site.start(None)
    with pytest.raises(ConfigError, match="can be sent 1,000,000"):
        await site.start(ask("x" * 1_000_000))
    with open_checkpointer(site.folder / "runs.db") as local, pytest.raises(ConfigError):
        await start_run(site.client, local, site.thread(), ask())
    with pytest.raises(UnknownThreadError):
        await site.wait()


def test_the_examples_in_the_manual_run(temporal, database, monkeypatch):
    monkeypatch.setenv("TEMPORAL_ADDRESS", temporal.address)
    monkeypatch.setenv("DATABASE_URL", database)
    assert "main" in run_examples(ROOT / "docs/workers.md")
