"""What is on offer to the model: its tools, and the shape of its answer."""

import hashlib
import json
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from pydantic import TypeAdapter, ValidationError

from react_graph.protocol import convert
from react_graph.protocol.decision import BadReply, Call
from react_graph.protocol.declare import has_effects, is_read_only
from react_graph.protocol.spec import Schema, ToolSpec


class Toolset(list[dict[str, Any]]):
    """Tools in OpenAI's form, which tracers expect, with the specs that the protocol reads."""

    def __init__(
        self,
        specs: Sequence[ToolSpec] = (),
        with_effects: Collection[str] = (),
        read_only: Collection[str] = (),
    ) -> None:
        super().__init__(openai_tool(s.name, s.description, s.parameters) for s in specs)
        self.specs = tuple(specs)
        self.by_name = {spec.name: spec for spec in specs}
        self.with_effects = frozenset(with_effects)
        self.read_only = frozenset(read_only)

    @classmethod
    def of(cls, tools: Iterable[Any]) -> "Toolset":
        if isinstance(tools, Toolset):
            return tools
        given = [*{_identity(tool, n): tool for n, tool in enumerate(tools)}.values()]
        specs = convert.tool_specs(given)
        # A bare schema or class describes data, and may well be asked for twice.
        runnable = [(s, t) for s, t in zip(specs, given, strict=True) if _can_run(t)]
        return cls(
            specs,
            [spec.name for spec, tool in runnable if has_effects(tool)],
            [spec.name for spec, tool in runnable if is_read_only(tool)],
        )

    def only(self, specs: Sequence[ToolSpec]) -> "Toolset":
        return Toolset(specs, self.with_effects, self.read_only)

    def digest(self, call: Call) -> str:
        """The same for identical calls, whether or not they spell out their defaults."""
        spec = self.by_name.get(call.name)
        properties = spec.parameters["properties"] if spec else {}
        args = {
            name: value
            for name, value in call.args.items()
            if not _is_default(value, properties.get(name))
        }
        text = json.dumps([call.name, args], sort_keys=True, default=str)
        # 5 and 5.0 are one amount.
        return digest(repr(json.loads(text, parse_float=_number)))


@dataclass(frozen=True, eq=False)
class AnswerFormat:
    """A `response_format`: a Pydantic model, TypedDict, dataclass or JSON Schema."""

    given: Any
    schema: Schema

    @classmethod
    def of(cls, given: Any) -> "AnswerFormat":
        return given if isinstance(given, cls) else cls(given, convert.answer_schema(given))

    def parse(self, data: Any) -> Any:
        """The user's own type. Its validators can refuse what the schema let through."""
        if isinstance(self.given, Mapping) or _is_typed_dict(self.given):
            return data
        try:
            return self._adapter.validate_json(json.dumps(data))
        except ValidationError as error:
            raise BadReply(f"The final answer has the wrong shape: {faults(error)}") from None

    @cached_property
    def _adapter(self) -> TypeAdapter[Any]:
        return TypeAdapter(self.given)


def openai_tool(name: str, description: str, parameters: Schema) -> dict[str, Any]:
    function = {"name": name, "description": description, "parameters": parameters}
    return {"type": "function", "function": function}


def faults(error: ValidationError) -> str:
    """Pydantic's complaints on one line, without its links and echoed inputs."""
    return "; ".join(
        ": ".join(filter(None, [".".join(map(str, one["loc"])), one["msg"]]))
        for one in error.errors()[:5]
    ).replace("Value error, ", "")


def digest(text: str) -> str:
    return hashlib.blake2b(text.encode(errors="replace"), digest_size=8).hexdigest()


def _identity(tool: Any, position: int) -> object:
    """One description given twice, as a class and as its schema, is one tool."""
    if _can_run(tool):
        return position
    (spec,) = convert.tool_specs([tool])
    return spec.name, spec.description, *spec.parameters["properties"]


def _can_run(tool: Any) -> bool:
    return not isinstance(tool, Mapping | type)


def _is_default(value: Any, schema: Any) -> bool:
    return isinstance(schema, dict) and "default" in schema and schema["default"] == value


def _is_typed_dict(given: Any) -> bool:
    return isinstance(given, type) and issubclass(given, dict)


def _number(text: str) -> float:
    value = float(text)
    return int(value) if value.is_integer() else value
