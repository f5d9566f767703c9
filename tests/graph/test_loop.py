import itertools
import threading
from typing import TypedDict

import pytest
from langchain_core.messages import AIMessage, RemoveMessage, SystemMessage
from langchain_core.tools import tool
from langgraph.channels import DeltaChannel
from langgraph.checkpoint.memory import InMemorySaver

from react_graph import CodeLikeChatModel, Limits, create_react_graph, declare
from react_graph.errors import ConfigError, UnknownThreadError
from react_graph.testing import ScriptedModel
from tests.script import THREAD, answer, ask, call, results, scripted, texts, together


def double(n: int) -> int:
    """Double a number."""
    return 2 * n


def test_a_run_thinks_acts_and_answers_in_standard_messages(run):
    replies = [{"thought": "Double it.", **call("double", n=21)}, answer("It is 42.")]
    model, graph = scripted(replies, [double])

    out = run(graph, ask("Twice 21?"))

    question, step, result, last = out["messages"]
    assert out.keys() == {"messages", "answer", "stop_reason", "structured_response"}
    assert (out["answer"], out["stop_reason"]) == ("It is 42.", "answered")
    assert (step.text, step.additional_kwargs["reasoning_content"]) == ("", "Double it.")
    assert [(c["name"], c["args"]) for c in step.tool_calls] == [("double", {"n": 21})]
    assert (result.text, result.tool_call_id) == ("42", step.tool_calls[0]["id"])
    assert (question.text, last.text) == ("Twice 21?", "It is 42.")
    assert model.prompts[1][-1].text == "Result: 42"


def test_the_graph_is_the_four_node_loop():
    _, graph = scripted([], [double], approve=["double"])
    edges = {(e.source, e.target, e.conditional) for e in graph.get_graph().edges}
    assert edges == {
        ("__start__", "think", False),
        ("think", "act", True),
        ("think", "finish", True),
        ("act", "observe", False),
        ("observe", "think", False),
        ("finish", "__end__", False),
    }
    assert isinstance(graph.channels["messages"], DeltaChannel)


def test_the_calls_of_a_step_run_at_the_same_time_and_are_told_apart(run):
    barrier = threading.Barrier(3, timeout=30)

    def meet(n: int) -> int:
        barrier.wait()
        return -n

    model, graph = scripted([together(*(call("meet", n=n) for n in (1, 2, 3))), answer()], [meet])

    assert texts(run(graph, ask())) == ["-1", "-2", "-3"]
    assert "Result of meet(n=2): -2\n" in model.prompts[1][-1].text


def test_a_later_turn_sees_the_earlier_one_and_starts_afresh(run):
    replies = [call("double", n=1), answer("two"), call("double", n=2), answer("four")]
    options = {"checkpointer": InMemorySaver(), "limits": Limits(max_steps=1)}
    model, graph = scripted([*replies, ConnectionError()], [double], **options)

    run(graph, ask("One?"), THREAD)
    out = run(graph, ask("Two?"), THREAD)
    with pytest.raises(ConnectionError):
        run(graph, ask("Three?"), THREAD)

    assert (out["answer"], texts(out)) == ("four", ["2", "4"])
    assert [turn.text for turn in model.prompts[2][-2:]] == [
        '{"final_answer": "two"}',
        "Question: Two?",
    ]
    state = graph.get_state(THREAD).values
    assert (state["answer"], state["stop_reason"]) == (None, None)


@pytest.mark.parametrize("dialect", ["json", "python"])
def test_each_prompt_starts_with_the_one_before(dialect):
    replies = [call("double", n=1), call("double", n=2), answer(), answer()]
    model, graph = scripted(replies, [double], dialect=dialect, checkpointer=InMemorySaver())

    graph.invoke(ask("First?"), THREAD)
    graph.invoke(ask("Second?"), THREAD)

    prompts = [[(turn.type, turn.text) for turn in prompt] for prompt in model.prompts]
    assert all(b[: len(a)] == a for a, b in itertools.pairwise(prompts))
    assert [kind for kind, _ in prompts[-1]] == ["system", *["human", "ai"] * 3, "human"]


def test_the_json_prompt_is_one_python_program_whatever_the_text():
    odd = 'Uses {braces}, $dollars, "quotes", """triples""" and a \\'
    model, graph = scripted([answer()], [tool(double, description=odd)], system_prompt=f"{odd}\nx(")

    graph.invoke({"messages": [SystemMessage("Be brief."), ("user", "Hi")]})

    program = model.prompts[0][0].text
    compile(program, "prompt", "exec")
    assert "{braces}, $dollars" in program
    assert program.endswith("# x(\n# \n# Be brief.")


def test_the_system_prompt_can_follow_the_state_and_the_context(run):
    class State(TypedDict):
        mood: str

    async def instructions(state, runtime):
        return f"Be {state['mood']} to {runtime.context['user']}."

    model, graph = scripted([answer()], system_prompt=instructions, state_schema=State)

    out = run(graph, {**ask(), "mood": "kind"}, context={"user": "Ann"})

    assert model.prompts[0][0].text.endswith("Be kind to Ann.")
    assert out["mood"] == "kind"


def test_a_wrapped_model_keeps_its_dialect_unless_told_otherwise():
    inner = ScriptedModel(lambda prompt: answer(prompt[0].text[:6]))
    model = CodeLikeChatModel(model=inner, dialect="python")
    assert create_react_graph(model).invoke(ask())["answer"] == "Answer"
    assert create_react_graph(model, dialect="json").invoke(ask())["answer"] == "# You "


def test_a_removed_question_leaves_a_thread_that_opens():
    _, graph = scripted([answer("a"), answer("b")], checkpointer=InMemorySaver())
    first = graph.invoke(ask("Forget me."), THREAD)["messages"][0]

    graph.update_state(THREAD, {"messages": [RemoveMessage(first.id), RemoveMessage("unknown")]})

    assert [m.text for m in graph.invoke(ask("Next."), THREAD)["messages"]] == ["a", "Next.", "b"]


def test_open_calls_in_a_given_history_are_closed_not_run(run):
    dangling = AIMessage("", tool_calls=[{"name": "double", "args": {"n": 1}, "id": "old"}])
    _, graph = scripted([answer()], [double])

    out = run(graph, {"messages": [("user", "One?"), dangling, ("user", "Never mind.")]})

    assert [m.type for m in out["messages"]] == ["human", "ai", "tool", "human", "ai"]
    assert "Outcome unknown" in results(out)[0].text


@pytest.mark.parametrize("input", [ask(""), ask(" \n"), {"messages": []}, {}, "hello"])
def test_an_empty_question_is_refused_before_anything_is_stored(run, input):
    _, graph = scripted([], checkpointer=(saver := InMemorySaver()))
    with pytest.raises(ConfigError, match="question is empty"):
        run(graph, input, THREAD)
    assert not [*saver.list(None)]


def test_resuming_an_unknown_thread_says_so(run):
    _, graph = scripted([], checkpointer=InMemorySaver())
    with pytest.raises(UnknownThreadError, match="no thread 't'"):
        run(graph, None, THREAD)


@pytest.mark.parametrize(
    ("tools", "options", "cause"),
    [
        ([double, tool(double)], {}, "Two tools are named 'double'"),
        ([declare(tool(double), comes_from={"n": "gone.id"})], {}, "gone"),
        ([declare(tool(double), timeout=-1)], {}, "timeout of tool 'double'"),
        ([42], {}, "A tool must be"),
        (double, {}, "must be a list"),
        ([double], {"approve": ["triple"]}, "approve names 'triple'"),
        ([], {"dialect": "xml"}, "Unknown dialect 'xml'"),
        ([], {"deepthink": 0}, "deepthink must be"),
        ([], {"state_schema": dict}, "must be a TypedDict"),
    ],
)
def test_a_wrong_argument_is_named_in_one_line(tools, options, cause):
    with pytest.raises(ConfigError, match=cause) as raised:
        scripted([], tools, **options)
    assert "\n" not in str(raised.value)


def test_a_script_complains_of_too_many_and_too_few_calls():
    model, graph = scripted([answer(), answer()])
    graph.invoke(ask())
    with pytest.raises(AssertionError, match="Only 1 of 2"):
        model.assert_done()
    graph.invoke(ask())
    model.assert_done()
    with pytest.raises(AssertionError, match="asked for another"):
        graph.invoke(ask())
