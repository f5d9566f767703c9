import itertools
import time

import pytest
from langchain_core.messages import AIMessage
from langchain_core.runnables import RunnableLambda
from langgraph.checkpoint.memory import InMemorySaver

from react_graph import Limits
from react_graph.errors import ConfigError
from tests.script import THREAD, answer, ask, call, faults, results, scripted, texts


def echo(n: int = 0) -> int:
    return n


def until_stopped(arguments):
    """A model that calls `echo` until it is told to answer."""
    return lambda prompt: (
        answer("forced") if "no more tools" in prompt[-1].text else call("echo", n=next(arguments))
    )


def test_the_step_limit_forces_an_answer(run):
    _, graph = scripted(until_stopped(itertools.count()), [echo], limits=Limits(max_steps=3))
    out = run(graph, ask())
    assert (out["stop_reason"], out["answer"], len(results(out))) == ("max_steps", "forced", 3)


def test_the_limit_is_named_even_if_the_forced_answer_fails():
    _, graph = scripted(lambda _: call("echo"), [echo], limits=Limits(max_steps=1))
    out = graph.invoke(ask())
    assert (out["stop_reason"], len(results(out))) == ("max_steps", 1)
    assert out["answer"].startswith("There is no answer: the run reached its limit of steps.")
    assert len(faults(out["messages"][-1])) == 3


def test_the_recursion_limit_never_fires_first_even_in_a_chain(run):
    _, graph = scripted(until_stopped(itertools.count()), [echo], limits=Limits(max_steps=40))
    out = run(RunnableLambda(ask) | graph, "Go.", {"recursion_limit": 25})
    assert (out["stop_reason"], len(results(out))) == ("max_steps", 40)


@pytest.mark.parametrize(("arguments", "calls"), [([1], 3), ([1, 2], 5)])
def test_the_third_identical_call_and_result_end_in_loop(arguments, calls):
    _, graph = scripted(until_stopped(itertools.cycle(arguments)), [echo])
    out = graph.invoke(ask())
    assert (out["stop_reason"], out["answer"], len(results(out))) == ("loop", "forced", calls)


def test_the_model_is_told_of_a_repeat_and_may_recover():
    model, graph = scripted([call("echo"), call("echo", n=0), answer()], [echo])
    out = graph.invoke(ask())
    assert ["no progress" in prompt[-1].text for prompt in model.prompts] == [False, False, True]
    assert (out["stop_reason"], texts(out)) == ("answered", ["0", "0"])


def test_a_poll_whose_result_changes_goes_on():
    states = iter(["queued", "queued", "x" * 20_000 + "1", "x" * 20_000 + "2", "x" * 20_000, "ok"])

    def poll() -> str:
        return next(states)

    _, graph = scripted([call("poll")] * 6 + [answer()], [poll])
    assert graph.invoke(ask())["stop_reason"] == "answered"


def test_repeats_are_counted_afresh_on_each_turn():
    _, graph = scripted([call("echo"), answer()] * 3, [echo], checkpointer=InMemorySaver())
    assert {graph.invoke(ask(), THREAD)["stop_reason"] for _ in range(3)} == {"answered"}


def test_the_token_budget_counts_rejected_attempts():
    def costing(text):
        usage = {"input_tokens": 90, "output_tokens": 10, "total_tokens": 100}
        return AIMessage(text, usage_metadata=usage)

    replies = [costing("{"), costing("echo(n=1)"), answer("forced")]
    model, graph = scripted(replies, [echo], limits=Limits(max_tokens=150))
    out = graph.invoke(ask())
    assert (out["stop_reason"], out["answer"]) == ("budget", "forced")
    assert "no more tools" in model.prompts[-1][-1].text


def test_the_time_budget_forces_an_answer():
    def nap() -> None:
        time.sleep(0.03)

    _, graph = scripted([call("nap"), answer("forced")], [nap], limits=Limits(max_seconds=0.02))
    assert graph.invoke(ask())["stop_reason"] == "budget"


def test_lasting_prose_becomes_the_answer():
    _, graph = scripted(["Hm.", "Well.", "It is Paris."], [echo])
    out = graph.invoke(ask())
    assert (out["stop_reason"], out["answer"]) == ("bad_replies", "It is Paris.")
    assert out["messages"][-1].usage_metadata["output_tokens"] == 7


def test_a_broken_call_never_becomes_the_answer():
    _, graph = scripted(lambda _: '{"action": {"name": "echo", "parameters": {"n": 4', [echo])
    out = graph.invoke(ask())
    assert (out["stop_reason"], results(out)) == ("bad_replies", [])
    assert out["answer"].startswith("There is no answer")


@pytest.mark.parametrize(
    "wrong", [{"max_steps": 0}, {"max_steps": 2.5}, {"tool_timeout": 0}, {"max_tokens": "9"}]
)
def test_a_senseless_limit_is_refused(wrong):
    with pytest.raises(ConfigError, match=next(iter(wrong))):
        Limits(**wrong)
