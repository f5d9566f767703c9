"""Stored runs, as `runs` and `show` print them."""

from collections.abc import Sequence
from datetime import UTC, datetime

from rich.cells import cell_len

from react_graph.runs.types import Run, RunSummary, Step
from react_graph.views.terminal.rows import Rows
from react_graph.views.terminal.screen import Screen
from react_graph.views.terminal.text import age, count, one_line

_COLOURS = {"done": "green", "failed": "red", "in doubt": "red", "running": "cyan"}
STOPS = {
    "max_steps": "Stopped at the limit of steps",
    "loop": "Stopped because the model kept repeating a call",
    "budget": "Stopped at the budget of tokens or time",
    "bad_replies": "Stopped because the model's replies could not be used",
}
_NEXT = {
    "think": "The model chooses the next step.",
    "act": "The calls that have no result are run.",
    "observe": "The results are weighed, and the model chooses the next step.",
    "finish": "The answer is recorded.",
}


def show_run(screen: Screen, run: Run, *, whole_last_step: bool = False) -> None:
    status, colour = _status(run) if run.as_of is None else (f"as of step {run.as_of}", "cyan")
    facts = f"{count(len(run.steps), 'step')} · {count(run.tokens, 'token')} · {_age(run)} ago"
    screen.verbatim((f"{run.thread_id}  ", "bold"), (status, colour), (f"  {facts}", "dim"))
    if setup := run.setup:
        tools = ", ".join(setup["tools"]) or "none"
        screen.line(f"model {setup['model']} · {setup['dialect']} dialect · tools {tools}", "dim")
    for step in run.steps:
        _step(screen, step, whole=whole_last_step and step is run.steps[-1])
    _ending(screen, run)


def _step(screen: Screen, step: Step, *, whole: bool) -> None:
    rows = Rows(screen, whole=whole)
    if step.question is not None:
        screen.line()
        rows.row("question", step.question, "bold")
    screen.line()
    rows.number = step.number
    rows.attempts(step)
    if whole and step.reasoning:
        rows.row("reasons", step.reasoning, "dim")
    if whole and step.raw:
        rows.row("reply", step.raw, "dim")
    if step.thought:
        rows.row("thought", step.thought)
    rows.calls(step.calls)
    if step.answer is not None:
        rows.row("answer", step.answer)
    rows.cost(step)
    for call in step.calls:
        if call.result is not None:
            rows.result(call, step.calls)


def _ending(screen: Screen, run: Run) -> None:
    rows = Rows(screen)
    asked = [step.question for step in run.steps if step.question is not None]
    answered = bool(run.steps) and run.steps[-1].answer is not None
    if asked[-1:] != [run.question] or (answered and run.next == "think"):
        screen.line()
        rows.row("question", run.question, "bold")
    if run.status != "done" or run.stop_reason in STOPS or not answered:
        screen.line()
    if run.answer is not None and not answered:  # A `return_direct` tool gave it.
        rows.row("answer", run.answer)
    if run.stop_reason in STOPS:
        rows.row("limit", f"{STOPS[run.stop_reason]}.")
    if run.error:
        rows.row("error", run.error, "red")
    rows.all_waiting(run.waiting)
    if run.next:
        rows.row("next", "A person decides." if run.waiting else _NEXT[run.next])


def show_runs(screen: Screen, runs: Sequence[RunSummary]) -> None:
    """A thread's id is never cut. In a narrow terminal the question goes on a line below."""
    head = ("THREAD", "STATUS", "STEPS", "TOKENS", "AGE")
    cells = [
        (one_line(run.thread_id), _status(run)[0], f"{run.steps:,}", f"{run.tokens:,}", _age(run))
        for run in runs
    ]
    widths = [max(map(cell_len, column)) for column in zip(head, *cells, strict=True)]
    width = screen.width
    room = None if width is None else width - sum(widths) - 2 * len(widths)
    beside = room is None or room >= 16

    def write(row: Sequence[str], question: str, styles: Sequence[str]) -> None:
        gaps = [" " * (size - cell_len(cell)) for cell, size in zip(row, widths, strict=True)]
        padded = [
            f"{cell}{gap}  " if column < 2 else f"{gap}{cell}  "
            for column, (cell, gap) in enumerate(zip(row, gaps, strict=True))
        ]
        if not beside:
            padded[-1] = padded[-1].rstrip()
        screen.verbatim(
            *zip([*padded, one_line(question, room) if beside else ""], styles, strict=True)
        )

    write(head, "QUESTION", ["dim"] * 6)
    for run, row in zip(runs, cells, strict=True):
        write(row, run.question, ["bold", _status(run)[1], "", "", "", ""])
        if width and not beside:
            screen.verbatim(("  " + one_line(run.question, width - 2), "dim"))


def _status(run: Run | RunSummary) -> tuple[str, str]:
    if run.status == "done" and run.stop_reason in STOPS:
        return f"done ({run.stop_reason})", "yellow"
    return run.status, _COLOURS.get(run.status, "yellow")


def _age(run: Run | RunSummary) -> str:
    return age((datetime.now(UTC) - datetime.fromisoformat(run.updated)).total_seconds())
