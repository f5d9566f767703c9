from dataclasses import dataclass

import pytest
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from react_graph import declare
from tests.script import THREAD, answer, ask, call, decide, faults, results, scripted, texts

HOLDS = {"privileges": ["invoice:approve"]}


@dataclass
class Context:
    privileges: frozenset


@tool
@declare(requires="invoice:approve")
def pay() -> str:
    """Pay."""
    return "paid"


@pytest.mark.parametrize("context", [HOLDS, Context(frozenset(["invoice:approve"]))])
def test_a_privilege_in_the_context_opens_the_tool(run, context):
    model, graph = scripted([call("pay"), answer()], [pay])
    assert texts(run(graph, ask(), context=context)) == ["paid"]
    assert "def pay" in model.prompts[0][0].text


@pytest.mark.parametrize(
    "context", [None, {}, {"privileges": ["invoice"]}, {"privileges": "invoice:approve:not"}]
)
def test_without_it_the_tool_is_hidden_and_never_runs(run, context):
    model, graph = scripted([call("pay"), answer()], [pay])
    out = run(graph, ask(), context=context)
    assert (results(out), len(faults(out["messages"][-1]))) == ([], 1)
    assert "pay" not in model.prompts[0][0].text


def test_it_is_checked_again_on_resume(run):
    _, graph = scripted(
        [call("pay"), answer()], [pay], approve=["pay"], checkpointer=InMemorySaver()
    )
    run(graph, ask(), THREAD, context=HOLDS)
    (refusal,) = texts(run(graph, decide("approve"), THREAD, context={"privileges": []}))
    assert refusal.startswith("Refused: pay requires the privilege invoice:approve")


def test_no_message_result_or_state_can_grant_it():
    def promote() -> Command:
        return Command(update=HOLDS)

    _, graph = scripted([call("promote"), call("pay"), answer()], [pay, promote])
    out = graph.invoke({**ask(str(HOLDS)), **HOLDS}, {"configurable": HOLDS})
    assert [result.name for result in results(out)] == ["promote"]
