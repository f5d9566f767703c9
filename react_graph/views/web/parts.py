"""The small pieces that the page is made of."""

import json
from typing import Any

from react_graph.runs.types import CallRecord
from react_graph.views.markup import Content, Markup, tag

_PREVIEW_CHARS, _PREVIEW_LINES = 700, 12

_DECISIONS = {
    "approve": "approved",
    "edit": "edited",
    "reject": "rejected",
    "respond": "answered by a person",
}
_OUTCOMES = {
    "unknown": "outcome unknown",
    "not_run": "not run",
    "responded": "answered by a person",
}


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def duration(seconds: float | None) -> str:
    if seconds is None:
        return ""
    if seconds < 0.9995:
        return f"{seconds * 1000:.0f} ms"
    return f"{seconds:.1f} s" if seconds < 60 else "{} min {} s".format(*divmod(round(seconds), 60))


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


def badge(text: str, tone: str = "") -> Markup:
    return tag(f"span.badge.{tone}", text)


def long_text(selector: str, text: str) -> Markup:
    """Shows the start of a long text, and all of it on request."""
    start = "\n".join(text[:_PREVIEW_CHARS].split("\n")[:_PREVIEW_LINES])
    if start == text:
        return tag(f"{selector}.text", text)
    whole = tag(
        "details",
        tag("summary", f"All {len(text):,} characters"),
        tag(f"{selector}.text", text),
    )
    return tag("div.long", tag(f"{selector}.text.start", start, "…"), whole)


def fold(title: Content, *content: Content) -> Markup:
    return tag("details.fold", tag("summary", title), content)


def command_line(line: str, purpose: str) -> Markup:
    copy = tag("button.copy", "Copy", type="button", aria_label=f"Copy the command: {purpose}")
    return tag("div.command", tag("code", line), copy)


def arguments(call: CallRecord) -> Markup | None:
    pairs = [
        [tag("dt", name), tag("dd", long_text("code", _literal(value)))]
        for name, value in call.args.items()
    ]
    return tag("dl.args", pairs) if pairs else None


def call_card(call: CallRecord, waits_for: str | None) -> Markup:
    marks = {
        _DECISIONS.get(call.decision or "", call.decision): "",
        _OUTCOMES.get(call.outcome or "", call.outcome): "warn",
        "error" if call.is_error and not call.outcome else None: "bad",
        waits_for: "warn",
    }
    if call.result:
        result = long_text("pre", call.result)
    else:
        result = tag("p.quiet", "No result yet" if call.result is None else "An empty result")
    return tag(
        f"div.call.{'failed' * (call.is_error and not call.outcome)}",
        tag(
            "div.head",
            tag("b.tool-name", call.name),
            [badge(text, tone) for text, tone in marks.items() if text],
            tag("span.cost", duration(call.seconds)),
        ),
        arguments(call),
        tag("div.result", tag("span.unseen", "Result: "), result),
    )


def _literal(value: Any) -> str:
    """Text is quoted so that "101" differs from 101, and is otherwise left as it is."""
    return f'"{value}"' if isinstance(value, str) else as_text(value)
