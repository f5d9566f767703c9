"""Tools with a parameter held to a few values."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import lru_cache
from typing import Any

from react_graph.protocol.guide.cues import is_id
from react_graph.protocol.spec import ANY_TOOL, Source, ToolSpec


def pinned(tool: ToolSpec, choices: Mapping[str, Iterable[Any]]) -> ToolSpec:
    enums = {name: {"enum": [*values]} for name, values in choices.items()}
    properties = {**tool.parameters["properties"], **enums}
    return replace(tool, parameters={**tool.parameters, "properties": properties})


def choices_of(tool: ToolSpec | None, name: str) -> list[Any]:
    schema = tool.parameters["properties"].get(name, {}) if tool else {}
    return [*schema.get("enum", [])]


@lru_cache(maxsize=1024)
def linked(tool: ToolSpec) -> ToolSpec:
    """A required id with no `comes_from` is taken to come from any result's field of its name."""
    ids = filter(is_id, tool.parameters.get("required", ()))
    guessed = {name: Source(ANY_TOOL, name) for name in ids}
    return replace(tool, comes_from={**guessed, **tool.comes_from})
