"""The timeline. Each `.stop` names the node and the edge that page.js lights for it."""

from collections.abc import Callable, Iterator

from langgraph.constants import START

from react_graph.runs.types import Run, Step
from react_graph.views.diagram.picture import title_of
from react_graph.views.diagram.trail import has_new_question, position
from react_graph.views.markup import Content, Markup, tag
from react_graph.views.web.parts import (
    badge,
    call_card,
    command_line,
    counted,
    duration,
    fold,
    long_text,
)

_WAITS = {"in_doubt": "in doubt", "interrupt": "waits for an answer"}


def timeline(run: Run, command: Callable[..., str]) -> Iterator[Markup]:
    unanswered = has_new_question(run)
    for step in run.steps:
        is_last = step is run.steps[-1] and not unanswered
        if step.question is not None:
            yield _question(step.question)
        fork = command("fork", "--step", str(step.number))
        yield tag(
            "section.card.step",
            tag("div.head", tag("h2", f"Step {step.number}"), tag("span.cost", _cost(step))),
            _think(step, command_line(fork, f"fork at step {step.number}")),
            _after_think(run, step, position(run) if is_last else None),
            id=f"step-{step.number}",
            data_step=step.number,
        )
    if unanswered and run.question:
        yield _question(run.question)
    if run.status != "done" and (here := position(run)) != "act":
        note = tag("p.quiet", f"The run stands here: {run.status}.")
        yield tag("section.card.pending", _stop(here, note))


def _stop(node: str, *content: Content, label: str | None = None) -> Markup:
    label = label or title_of(node)
    return tag(
        "div.stop",
        tag("span.label", label),
        tag("div.body", content),
        data_node=node,
        role="group",
        aria_label=label,
        tabindex=-1,
    )


def _question(text: str) -> Markup:
    return tag("section.card.question", _stop(START, long_text("p", text), label="question"))


def _cost(step: Step) -> str:
    """The model's. Each call shows its own time."""
    tokens = f"{step.input_tokens:,} tokens in"
    tokens += f" ({step.cached_tokens:,} cached)" * bool(step.cached_tokens)
    tokens += f", {step.output_tokens:,} out"
    costs = [duration(step.seconds), tokens * bool(step.input_tokens or step.output_tokens)]
    return " · ".join(filter(None, costs))


def _think(step: Step, fork: Markup) -> Markup:
    return _stop(
        "think",
        long_text("p", step.thought) if step.thought else tag("p.quiet", "No thought was given."),
        tag(
            "div.folds",
            _rejected(step),
            _votes(step),
            fold("Reasoning", long_text("pre", step.reasoning)) if step.reasoning else None,
            fold("Raw reply", long_text("pre", step.raw)) if step.raw else None,
            fold("Fork", fork),
        ),
    )


def _rejected(step: Step) -> Markup | None:
    attempts = [
        tag("li", long_text("p.fault", attempt["fault"]), long_text("pre", attempt["raw"]))
        for attempt in step.rejected
    ]
    title = tag("span.fault", counted(len(attempts), "rejected attempt"))
    return fold(title, tag("ol", attempts)) if attempts else None


def _votes(step: Step) -> Markup | None:
    if not step.candidates:
        return None
    total = sum(candidate["votes"] for candidate in step.candidates)
    won = sum(candidate["votes"] for candidate in step.candidates if candidate["chosen"])
    candidates = (
        tag(
            "li",
            tag(
                "div.head",
                tag("meter", value=candidate["votes"], max=total, aria_hidden="true"),
                counted(candidate["votes"], "vote"),
                badge("chosen", "good") if candidate["chosen"] else None,
            ),
            long_text("pre", candidate["raw"]),
        )
        for candidate in step.candidates
    )
    return fold(f"Deepthink: {won} of {counted(total, 'vote')}", tag("ol", candidates))


def _after_think(run: Run, step: Step, here: str | None) -> Iterator[Markup]:
    """`here` is where the run stands, if that is in this step."""
    if step.calls:
        waits = {w.call.id: _WAITS.get(w.reason, "needs approval") for w in run.waiting if w.call}
        cards = (call_card(call, waits.get(call.id) if here else None) for call in step.calls)
        yield _stop("act", tag("div.calls", cards))
        if here not in ("act", "observe") and all(call.result is not None for call in step.calls):
            errors = sum(call.is_error for call in step.calls)
            words = counted(len(step.calls), "result") + f", {errors} unsuccessful" * bool(errors)
            yield _stop("observe", tag("p.quiet", words))
    is_done = here is not None and run.status == "done"
    answer = run.answer if is_done and run.answer is not None else step.answer
    if answer is not None and (here is None or is_done):
        reason = run.stop_reason if is_done else None
        limit = badge(f"stopped: {reason}", "warn") if reason not in (None, "answered") else None
        yield _stop("finish", long_text("p.answer", answer), limit)
