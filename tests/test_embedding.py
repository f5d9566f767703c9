import asyncio
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import SummarizationMiddleware
from langchain.agents.structured_output import ProviderStrategy, ToolStrategy
from langchain_core.messages import AnyMessage, ToolMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolRuntime
from langgraph.types import Command
from pydantic import BaseModel

from react_graph import CodeLikeChatModel, declare, open_checkpointer
from react_graph.testing import ScriptedModel
from tests.script import THREAD, answer, ask, call, decide, scripted, texts, waiting


def echo(text: str) -> str:
    """Say it back."""
    return text


def echoing(prompt):
    label, _, text = prompt[-1].text.partition(": ")
    return answer(text) if label == "Result" else call("echo", text=text)


def parent_of(child, state=MessagesState, **options):
    return StateGraph(state).add_node("agent", child).add_edge(START, "agent").compile(**options)


@pytest.mark.parametrize("durability", ["sync", "async", "exit"])
def test_a_parents_history_is_clean_over_turns_and_pauses(durability):
    parent = parent_of(scripted(echoing, [echo], approve=["echo"])[1], checkpointer=InMemorySaver())
    for word in ("one", "two"):
        assert waiting(parent.invoke(ask(word), THREAD, durability=durability))
        out = parent.invoke(decide("approve"), THREAD, durability=durability)
    assert [m.text for m in out["messages"]] == ["one", "", "one", "one", "two", "", "two", "two"]


def test_a_parent_may_have_a_pydantic_state_and_no_checkpointer():
    class State(BaseModel):
        messages: list[AnyMessage]
        answer: str | None = None

    parent = parent_of(scripted(echoing, [echo])[1], State)
    assert parent.invoke({"messages": [{"type": "human", "content": "hi"}]})["answer"] == "hi"


def test_a_tool_can_hand_over_to_a_node_of_the_parent():
    def transfer(runtime: ToolRuntime) -> Command:
        done = ToolMessage("Transferred.", tool_call_id=runtime.tool_call_id)
        update = {"messages": [runtime.state["messages"][-1], done]}
        return Command(graph=Command.PARENT, goto="desk", update=update)

    builder = StateGraph(MessagesState).add_edge(START, "agent")
    builder.add_node("agent", scripted([call("transfer")], [transfer])[1])
    builder.add_node("desk", lambda state: {"messages": [("ai", "Desk here.")]})
    out = builder.compile(InMemorySaver()).invoke(ask(), THREAD)
    assert [m.text for m in out["messages"][2:]] == ["Transferred.", "Desk here."]


def test_an_inner_agents_approval_reaches_the_outer_agent():
    _, inner = scripted(echoing, [echo], approve=["echo"])

    def delegate(text: str) -> str:
        return inner.invoke(ask(text))["answer"]

    replies = [call("delegate", text="hi"), answer()]
    _, outer = scripted(replies, [delegate], checkpointer=InMemorySaver())
    assert waiting(outer.invoke(ask(), THREAD)) == [("echo", "approval")]
    assert texts(outer.invoke(decide("approve"), THREAD)) == ["hi"]


@pytest.mark.parametrize("mode", ["threads", "tasks"])
def test_one_graph_serves_200_threads_at_once(mode, tmp_path):
    words = [f"word{n}" for n in range(200)]
    inputs = [(ask(word), {"configurable": {"thread_id": word}}) for word in words]

    async def together():
        return await asyncio.gather(*(graph.ainvoke(*input) for input in inputs))

    with open_checkpointer(tmp_path / "runs.db") as saver, ThreadPoolExecutor(200) as pool:
        _, graph = scripted(echoing, [echo], checkpointer=saver)
        outs = (
            asyncio.run(together())
            if mode == "tasks"
            else pool.map(lambda x: graph.invoke(*x), inputs)
        )
        said = [[m.text for m in out["messages"]] for out in outs]
    assert said == [[word, "", word, word] for word in words]


def test_create_agent_summarises_through_the_same_model():
    def reply(prompt):
        if len(prompt) == 1:
            return "They asked for an echo."
        return answer("|".join(turn.text for turn in prompt[1:]))

    model = CodeLikeChatModel(model=ScriptedModel(reply))
    summarise = SummarizationMiddleware(model, trigger=("messages", 3), keep=("messages", 1))
    history = [("user", "old question"), ("ai", "old answer"), ("user", "new question")]
    seen = create_agent(model, [echo], middleware=[summarise]).invoke({"messages": history})
    assert ["for an echo" in (text := seen["messages"][-1].text), "old answer" in text] == [1, 0]


class Said(BaseModel):
    text: str


@pytest.mark.parametrize(
    ("form", "replies"),
    [
        (Said, [answer("untyped"), call("Said", text="hi")]),
        (ToolStrategy(Said), [call("Said", text="hi")]),
        (ProviderStrategy(Said), [answer({"text": "hi"})]),
    ],
)
def test_create_agent_gets_its_typed_answer(form, replies):
    model = CodeLikeChatModel(model=ScriptedModel([call("echo", text="hi"), *replies]))
    out = create_agent(model, [echo], response_format=form).invoke(ask())
    assert out["structured_response"] == Said(text="hi")


SERVER = '''
from fastmcp import FastMCP

server = FastMCP("shop")

@server.tool(annotations={"readOnlyHint": True})
def find(name: str) -> dict:
    """Find an order."""
    return {"order_id": 41}

@server.tool
def refund(order_id: int) -> str:
    """Refund an order."""
    raise ValueError(f"Order {order_id} is too old.")

server.run(show_banner=False)
'''


@pytest.mark.filterwarnings("ignore:.*beta")
async def test_tools_from_a_real_mcp_server(tmp_path):
    from langchain.mcp import MCPAdapter

    (script := tmp_path / "shop.py").write_text(SERVER)
    shop = {
        "command": sys.executable,
        "args": [str(script)],
        "env": {"FASTMCP_CHECK_FOR_UPDATES": "off"},
    }
    async with MCPAdapter({"mcpServers": {"shop": shop}}) as adapter:
        find, refund = await adapter.list_tools()
        declare(refund, comes_from={"order_id": "find.order_id"})
        replies = [call("find", name="x"), call("refund", order_id=4), call("refund", order_id=41)]
        _, graph = scripted([*replies, answer()], [find, refund], checkpointer=InMemorySaver())
        found, refused = texts(await graph.ainvoke(ask(), THREAD))

    assert ("41" in found, "Order 41 is too old." in refused) == (True, True)
    assert graph.agent.toolset.with_effects == {"refund"}
