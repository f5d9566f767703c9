"""What an unfinished run waits for, and the commands that take it on."""

from collections.abc import Callable

from react_graph.runs.types import Run, Waiting
from react_graph.views.markup import Markup, tag
from react_graph.views.web.parts import arguments, as_text, command_line, long_text

_TITLES = {
    "paused": "Paused: this run waits for you",
    "in doubt": "In doubt: a call may have taken effect",
    "failed": "This run failed",
    "interrupted": "This run stopped before its end",
    "running": "This run was still going when the page was written",
}

_SEVERAL = "Give one decision for all of these calls, or one for each, in order."

# What each decision does, and the value that follows its option.
_DECISIONS = {
    "approve": ("Run it", ()),
    "edit": ("Run it with other parameters", ("JSON",)),
    "reject": ("Do not run it", ("REASON",)),
    "respond": ("Answer in its place", ("TEXT",)),
}
_MEANINGS = {
    ("in_doubt", "approve"): "Run it again",
    ("in_doubt", "reject"): "Leave its outcome unknown",
    ("in_doubt", "respond"): "Give its result",
    ("unknown_outcome", "approve"): "Run it again",
    ("interrupt", "respond"): "Answer the tool",
}


def standing(run: Run, command: Callable[..., str]) -> Markup | None:
    if run.status == "done":
        return None
    choices = [
        [tag("dt", meaning), tag("dd", command_line(command("resume", *words), meaning))]
        for meaning, words in _choices(run)
    ]
    return tag(
        f"section.card.outcome.{'bad' if run.status == 'failed' else 'warn'}",
        tag("h2", _TITLES[run.status] if run.as_of is None else f"As of step {run.as_of}"),
        long_text("pre", run.error) if run.error else None,
        map(_waiting, run.waiting),
        tag("dl.choices", choices) if choices else None,
        tag("p.quiet", _SEVERAL) if len(run.waiting) > 1 else None,
    )


def _waiting(waiting: Waiting) -> Markup:
    call = waiting.call
    asked = None if waiting.value is None else as_text(waiting.value)
    return tag(
        "div.waiting",
        long_text("p", waiting.description),
        long_text("pre", asked) if asked and asked not in waiting.description else None,
        tag("div.call", tag("div.head", tag("b.tool-name", call.name)), arguments(call))
        if call
        else None,
    )


def _choices(run: Run) -> list[tuple[str, tuple[str, ...]]]:
    if not run.waiting:
        return [] if run.status == "running" else [("Carry on from here", ())]
    first, *others = run.waiting
    choices = []
    for decision, (meaning, value) in _DECISIONS.items():
        if decision not in (
            ("respond",) if first.reason == "interrupt" else first.allowed_decisions
        ):
            continue
        if decision == "edit" and first.call:
            if others:  # One set of parameters cannot suit several calls.
                continue
            value = (as_text(first.call.args),)
        meaning = _MEANINGS.get((first.reason, decision), meaning)
        choices.append((meaning, (f"--{decision}", *value)))
    return choices
