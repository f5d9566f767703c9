"""Sample tools and threads for the tests of stored runs."""

from collections import Counter

import pytest
from langgraph.types import interrupt

from react_graph import declare
from react_graph.graph.state import FORMAT, new_progress
from tests.script import answer, ask, call, scripted


class Crash(BaseException):
    """Stops a run with no result stored."""


class Shop:
    def __init__(self, crashes=0):
        self.crashes, self.paid = crashes, Counter()

    @property
    def tools(self):
        return [look, self.pay, confirm]

    def pay(self, amount: int = 1) -> str:
        self.paid[amount] += 1
        if self.paid.total() <= self.crashes:
            raise Crash
        return f"paid {amount}"


@declare(readOnlyHint=True)
def look(item: str) -> str:
    return f"{item} costs 5"


def confirm() -> str:
    return interrupt({"ask": "确定？"})


def on(thread_id):
    return {"configurable": {"thread_id": thread_id}}


def graph_of(saver, *replies, shop=None, **options):
    return scripted(replies, (shop or Shop()).tools, checkpointer=saver, **options)[1]


def finish(saver, thread_id="t", question="Buy tea."):
    graph = graph_of(saver, call("look", item="tea"), call("pay", amount=5), answer("Bought."))
    return graph.invoke(ask(question), on(thread_id))


def pause(saver, thread_id="t"):
    graph = graph_of(saver, call("pay", amount=5), approve=["pay"])
    graph.invoke(ask(), on(thread_id))


def crash(graph, input, thread_id="t"):
    with pytest.raises(Crash):
        graph.invoke(input, on(thread_id))


def leave_in_doubt(saver, thread_id="t"):
    crash(graph_of(saver, call("pay", amount=5), shop=Shop(crashes=1)), ask(), thread_id)


def from_the_future(saver, thread_id):
    finish(saver, thread_id)
    newer = {key: None for key in new_progress() if key != "question"} | {"format": FORMAT + 1}
    graph_of(saver).update_state(on(thread_id), {"react_graph": newer}, "finish")


def stored(saver, thread_id="t"):
    """Everything that a thread holds, as bytes."""
    return [saver.serde.dumps_typed([*saved]) for saved in saver.list(on(thread_id))]
