"""The request fields that hold a server to one step's menu."""

from collections.abc import Callable
from typing import Any

from react_graph.models.presets import Constraint
from react_graph.protocol.decision import Menu
from react_graph.protocol.grammar import json_grammar, python_grammar
from react_graph.protocol.schema import step_schema

_GRAMMARS = {"json": json_grammar, "python": python_grammar}


def _json_schema(menu: Menu, dialect: str) -> dict[str, Any]:
    # Not `strict`: OpenAI's strict mode has no optional parameters.
    schema = {"name": "step", "schema": step_schema(menu)}
    return {"response_format": {"type": "json_schema", "json_schema": schema}}


CONSTRAINTS: dict[Constraint, Callable[[Menu, str], dict[str, Any]]] = {
    "grammar": lambda menu, dialect: {"grammar": _GRAMMARS[dialect](menu)},
    "vllm_grammar": lambda menu, dialect: {
        "structured_outputs": {"grammar": _GRAMMARS[dialect](menu)}
    },
    "json_schema": _json_schema,
    "json_object": lambda menu, dialect: {"response_format": {"type": "json_object"}},
}
