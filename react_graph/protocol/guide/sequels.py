"""Calls that the latest call leads to, with the same tool."""

import re

from react_graph.protocol.guide.choices import pinned
from react_graph.protocol.guide.cues import is_filler
from react_graph.protocol.guide.turn import Made, Turn
from react_graph.protocol.record import note_of
from react_graph.protocol.spec import ToolSpec
from react_graph.protocol.words import holds_whole, phrases

LISTING = r"(?:[,，、&和与]|\band\b|\bor\b)"
_LINK = rf"(?:'s)?(?:\s*{LISTING}|.{{0,80}}?\bthan\b)\s*(?:and )?"


def again(tool: ToolSpec, made: Made, turn: Turn) -> ToolSpec | None:
    """A failed call once more: as it was, or in the user's own words if it was refused."""
    failures = [other for other in turn.tried(tool.name) if other.failed]
    if failures != [made] or "outcome" in note_of(made.result):  # A person said no, for one.
        return None
    if not made.refused:
        return pinned(tool, {name: [value] for name, value in made.call.args.items()})
    shorter = {
        name: parts
        for name, value in made.call.args.items()
        if isinstance(value, str) and not holds_whole(turn.question, value)
        if (parts := [part for part in phrases(value) if holds_whole(turn.question, part)])
    }
    return pinned(tool, shorter) if shorter else None


def next_listed(tool: ToolSpec, made: Made, turn: Turn) -> ToolSpec | None:
    """The tool for the next item, if the call took one of several that the question lists."""
    used = tuple(value.casefold() for other in turn.made for value in other.values if value)
    for name, value in made.call.args.items():
        pattern = rf"{re.escape(str(value))}{_LINK}(\S[^,，、?？]{{0,80}})"
        found = re.search(pattern, turn.question, re.IGNORECASE) if value else None
        if not found or found[1].casefold().startswith(used):
            continue
        if not isinstance(value, str):
            return tool if found[1][0].isdecimal() else None
        starts = [part for part in phrases(found[1]) if found[1].startswith(part)]
        if starts and not is_filler(starts[0]):  # "and tell me" goes on with no second item.
            return pinned(tool, {name: starts[: len(value.split()) + 2]})
    return None
