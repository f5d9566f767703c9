import itertools

import pytest
from langchain_core.messages import AIMessage

from react_graph import CodeLikeChatModel, Limits, create_react_graph
from react_graph.errors import PromptTooLongError
from react_graph.testing import ScriptedModel
from tests.script import ask, texts

QUESTION = "Read every page."


def long_run(steps, *, size=1_000, room=12_000, known=True, dialect="json"):
    """Returns the outcome, the prompts that fitted `room` characters, and how many did not."""
    fitted, overflows, numbers = [], [], itertools.count()

    def page(n: int) -> str:
        return f"{n:x<{size}}"

    def reply(prompt):
        turns = [
            f"{turn.type} {turn.text} {getattr(turn, 'tool_calls', '') or ''}" for turn in prompt
        ]
        if sum(len(turn.text) for turn in prompt) > room:
            overflows.append(1)
            return ValueError("This model's maximum context length is 4000 tokens.")
        fitted.append(turns)
        if (n := next(numbers)) == steps:
            return "Done." if dialect == "native" else 'final_answer("Done.")'
        return AIMessage("", tool_calls=[{"name": "page", "args": {"n": n}, "id": str(n)}])

    window = room // 3 if known else None
    model = CodeLikeChatModel(model=ScriptedModel(reply), context_window=window, dialect=dialect)
    graph = create_react_graph(model, [page], limits=Limits(max_steps=steps + 1))
    return graph.invoke(ask(QUESTION)), fitted, len(overflows)


@pytest.mark.parametrize("dialect", ["python", "native"])
@pytest.mark.parametrize("known", [True, False])
def test_a_long_run_goes_on_with_a_whole_record_and_a_mostly_stable_prefix(dialect, known):
    out, prompts, overflows = long_run(80, known=known, dialect=dialect)

    assert (out["answer"], {len(text) for text in texts(out)}) == ("Done.", {1_000})
    assert overflows == 0 if known else 0 < overflows < 20
    assert all(any(QUESTION in turn for turn in prompt[:2]) for prompt in prompts)
    assert all("x" * 990 in prompt[-1] for prompt in prompts[1:])
    breaks = sum(b[: len(a)] != a for a, b in itertools.pairwise(prompts))
    assert 0 < breaks <= 20


@pytest.mark.parametrize("known", [True, False])
def test_one_result_larger_than_the_window_is_shortened(known):
    out, prompts, _ = long_run(2, size=15_000, room=6_000, known=known)
    assert (out["answer"], len(texts(out)[0])) == ("Done.", 15_000)
    assert "shortened to fit" in prompts[1][-1]


def test_a_prompt_that_cannot_be_shortened_is_a_clear_error():
    with pytest.raises(PromptTooLongError, match="question alone"):
        long_run(1, room=100)
