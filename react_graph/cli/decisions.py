"""A person's decisions on what waits, from flags or from the keyboard."""

import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from langgraph.types import Command

from react_graph.cli import values
from react_graph.cli.exits import UsageError
from react_graph.runs.types import Waiting
from react_graph.views.terminal.rows import Rows
from react_graph.views.terminal.screen import Screen
from react_graph.views.terminal.text import as_json, count


class Decision(NamedTuple):
    kind: str
    """approve, edit, reject or respond."""
    value: Any = None


Decided = list[tuple[Waiting, Decision]]

# What is typed, how it is offered, the kind of decision, and what is asked next.
_KEYS = {
    "y": ("[y]es", "approve", ""),
    "n": ("[n]o", "reject", "Reason (optional): "),
    "e": ("[e]dit", "edit", "Arguments as JSON: "),
    "r": ("[r]espond", "respond", "Result: "),
}
_WORDS = {"yes": "y", "approve": "y", "no": "n", "reject": "n", "edit": "e", "respond": "r"}


def matched(waiting: Sequence[Waiting], given: Sequence[Decision]) -> Decided:
    """One decision stands for all, but one set of arguments cannot suit several calls."""
    if len(given) == 1 and given[0].kind != "edit":
        given = [*given] * len(waiting)
    if len(given) != len(waiting):
        raise UsageError(
            f"The run waits on {count(len(waiting), 'call')}, and got "
            f"{count(len(given), 'decision')}. Give one for each call, in the order of show."
        )
    for one, decision in zip(waiting, given, strict=True):
        if one.reason == "in_doubt" and decision.kind == "edit":
            raise UsageError("A call in doubt cannot be edited. Approve, reject or respond.")
    return [*zip(waiting, given, strict=True)]


def still_waiting(decided: Decided, now: Sequence[Waiting]) -> Decided:
    """The same decisions, with today's interrupt ids. A question that is new gets none."""

    def key(one: Waiting) -> tuple[str, str | None]:
        call = None if one.reason == "interrupt" else one.call
        return one.reason, call.id if call else one.interrupt_id

    by_key = {key(one): decision for one, decision in decided}
    return [(one, by_key[key(one)]) for one in now if key(one) in by_key]


def as_command(decided: Decided) -> Command[Any]:
    """Resuming by id serves one interrupt and several alike, and can answer no other."""
    resume: dict[str | None, Any] = {}
    for one, decision in decided:
        if one.reason == "interrupt":
            resume[one.interrupt_id] = _for_a_tool(one.value, decision)
        else:
            decisions = resume.setdefault(one.interrupt_id, {"decisions": []})["decisions"]
            decisions.append(_payload(one.call.name if one.call else "", decision))
    return Command(resume=resume)


def _payload(name: str, decision: Decision) -> dict[str, Any]:
    if decision.kind == "edit":
        return {"type": "edit", "edited_action": {"name": name, "args": decision.value}}
    return {"type": decision.kind, **({"message": decision.value} if decision.value else {})}


def _for_a_tool(asked: Any, decision: Decision) -> Any:
    if requests := _requests(asked):
        return {"decisions": [_payload(request.get("name"), decision) for request in requests]}
    return {"approve": True, "reject": False}.get(decision.kind, decision.value)


def _requests(asked: Any) -> list[Any]:
    """A tool that runs an agent passes that agent's approvals up."""
    requests = asked.get("action_requests") if isinstance(asked, dict) else None
    return [one for one in requests if isinstance(one, dict)] if isinstance(requests, list) else []


def can_ask() -> bool:
    return bool(sys.stdin) and sys.stdin.isatty() and sys.stderr.isatty()


def read_line(prompt: str) -> str:
    """Raises EOFError. The prompt never goes to an output that was redirected."""
    if can_ask() and sys.stdout.isatty():
        with suppress(ImportError):
            import readline  # noqa: F401  It gives `input` editing and history.
        return input(prompt)
    if can_ask():
        print(prompt, end="", file=sys.stderr, flush=True)
    if not (line := sys.stdin.readline() if sys.stdin else ""):
        raise EOFError
    return line.rstrip("\r\n")


def ask(screen: Screen, waiting: Sequence[Waiting]) -> Decided:
    """Empty if the person leaves it for later."""
    decided: Decided = []
    for one in waiting:
        screen.line()
        Rows(screen).waiting(one)
        try:
            while not (decision := _ask_once(screen, one)):
                pass
        except EOFError:
            screen.line()
            return []
        decided.append((one, decision))
    return decided


def _ask_once(screen: Screen, one: Waiting) -> Decision | None:
    lead = " " * screen.margin
    if one.reason == "interrupt" and not _requests(one.value):
        answer = read_line(f"{lead}Your answer (Ctrl-D for later): ")
        return Decision("respond", answer) if answer.strip() else None
    keys = {k: row for k, row in _KEYS.items() if one.reason != "in_doubt" or row[1] != "edit"}
    question = "Run it again?" if one.reason in ("in_doubt", "unknown_outcome") else "Run it?"
    offered = " ".join(row[0] for row in keys.values())
    typed = read_line(f"{lead}{question} {offered} [l]ater: ").strip().lower()
    if typed in ("l", "later"):
        raise EOFError
    if (key := _WORDS.get(typed, typed)) not in keys:
        return None
    _, kind, more = keys[key]
    if kind == "edit" and one.call:
        screen.verbatim((f"{lead}Now: {as_json(one.call.args)}", "dim"))
    text = read_line(lead + more).strip() if more else ""
    try:
        read = {"edit": values.json_value, "respond": values.text}.get(kind, str)
        return Decision(kind, read(text))
    except ValueError as error:
        Rows(screen).row("", f"That {error}.", "red")
        return None
