"""The counts on a diagram come from a Run. Here they are checked against LangGraph's history."""

from collections import Counter
from itertools import pairwise
from xml.etree import ElementTree

import pytest

from react_graph import Limits
from react_graph.views import draw_run
from tests.views.threads import ANSWER, Thread, call, calls, decide

LOOK, PAY = call("look", key="a"), call("pay", amount=5)
DIRECT = calls(call("hand_over", key="a"))
TWO = calls(LOOK, call("look", key="b"))
DOWN = ConnectionError("down")
EDGES = {(edge.source, edge.target) for edge in Thread().graph.get_graph().edges}

CASES = {
    "an answer at once": ([ANSWER], ["q"]),
    "parallel calls": ([TWO, calls(LOOK), ANSWER], ["q"]),
    "the same question twice": ([TWO, ANSWER, ANSWER], ["q", "q"]),
    "a pause": ([TWO, calls(PAY)], ["q"]),
    "an approval": ([calls(PAY), ANSWER], ["q", decide("approve")]),
    "a rejection": ([calls(PAY), ANSWER], ["q", decide("reject")]),
    "a rejection beside a free call": ([calls(PAY, LOOK), ANSWER], ["q", decide("reject")]),
    "a pause that was left": ([calls(PAY), ANSWER], ["q", "other"]),
    "a tool's own pause": ([calls(call("ask", key="Which?"))], ["q"]),
    "a crash": ([calls(call("crash"))], ["q"]),
    "a crash after a review": ([calls(PAY, call("crash"))], ["q", decide("approve")]),
    "a doubt that was settled": ([calls(call("crash")), ANSWER], ["q", None, decide("reject")]),
    "a direct return": ([DIRECT], ["q"]),
    "a direct return, then a question": ([DIRECT, ANSWER], ["q", "other"]),
    "bad replies": (["{", "{", "{"], ["q"]),
    "a failure at once": ([DOWN], ["q"]),
    "a failure after a step": ([TWO, DOWN], ["q"]),
    "a failure in the second turn": ([ANSWER, DOWN], ["q", "q"]),
    "a question after a failure": ([TWO, DOWN, ANSWER], ["q", "other"]),
}


def drawn(thread):
    """The count on each edge, and the lit node."""
    groups = ElementTree.fromstring(draw_run(thread.run).svg()).findall("{*}g")
    counts = {
        (g.get("data-source"), g.get("data-target")): int("".join(g.itertext()).split("×")[1])
        for g in groups
        if g.get("data-source")
    }
    (lit,) = [g.get("data-node") for g in groups if "lit" in g.get("class").split()]
    return +Counter(counts), lit


def recorded(thread):
    history = [*thread.graph.get_state_history(thread.config)][::-1]
    nodes = [state.tasks[0].name if state.tasks else "__end__" for state in history]
    # A new question cuts in wherever the run was, which is no edge.
    return Counter(edge for edge in pairwise(nodes) if edge in EDGES), nodes[-1]


@pytest.mark.parametrize(("script", "inputs"), CASES.values(), ids=CASES)
def test_the_counts_are_those_of_the_stored_history(script, inputs):
    thread = Thread(*script)
    for input in inputs:
        thread.send(input)
    assert drawn(thread) == recorded(thread)


@pytest.mark.parametrize("first", [calls(PAY, LOOK), DIRECT], ids=["reviewed", "direct"])
def test_the_counts_hold_at_every_node_on_the_way(first):
    thread = Thread(first, TWO, ANSWER, limits=Limits(max_steps=2))
    thread.send(interrupt_before="*")
    for _ in range(15):
        assert drawn(thread) == recorded(thread)
        if (run := thread.run).status == "done":
            return
        thread.send(decide("approve") if run.waiting else None, interrupt_before="*")
    pytest.fail("The run did not end.")
