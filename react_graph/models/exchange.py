"""One step's request, and what differs between dialects on the way to and from the model."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol

from langchain_core.messages import (
    AIMessage,
    AIMessageChunk,
    BaseMessage,
    SystemMessage,
)

from react_graph.errors import ConfigError
from react_graph.models.inner import Inner
from react_graph.protocol.allowed import Allowed
from react_graph.protocol.check import check_answer, check_call
from react_graph.protocol.decision import BadReply, Call, Decision, Menu
from react_graph.protocol.dialects import Dialect, program, with_instructions
from react_graph.protocol.reader import Narrator, Piece, read_reply
from react_graph.protocol.spec import FINAL_ANSWER, Schema
from react_graph.protocol.toolset import AnswerFormat, Toolset, openai_tool
from react_graph.protocol.transcript import Content, told, transcript

_CUT_OFF = {"length", "max_tokens", "max_output_tokens", "model_length", "content_filter"}


@dataclass(frozen=True)
class Request:
    instructions: str
    messages: Sequence[BaseMessage]
    """The thread, without the leading system messages that became `instructions`."""
    tools: Toolset
    answer: AnswerFormat | None
    menu: Menu

    @cached_property
    def allowed(self) -> Allowed:
        return Allowed(self.messages)

    def check(self, decision: Decision) -> Decision:
        """The guards that every dialect shares. Raises BadReply."""
        for call in decision.calls:
            self.allowed.check(call, self.tools.by_name[call.name])
        with_effects = [call for call in decision.calls if call.name in self.tools.with_effects]
        if len(with_effects) > 1 and len({*map(self.tools.digest, with_effects)}) < len(
            with_effects
        ):
            raise BadReply("Nothing was run: the same call is there twice. Make each call once.")
        if self.answer and not decision.calls:
            self.answer.parse(decision.answer)
        return decision


class Exchange(Protocol):
    plain: Inner
    model: Inner
    """`plain`, bound to this step's constraint or tools."""
    answer_example: str

    def prompt(self, messages: Sequence[BaseMessage]) -> list[BaseMessage]: ...

    def read(self, reply: AIMessage) -> Decision:
        """Raises BadReply."""

    def narrator(self) -> Callable[[str], list[Piece]]:
        """Turns a reply's text, as it arrives, into what may be shown."""

    def content(self, reply: AIMessage, decision: Decision) -> Content | None:
        """The reply's own content, where the provider needs to get it back."""


class Written:
    """The `json` and `python` dialects."""

    def __init__(self, request: Request, model: Inner, dialect: Dialect) -> None:
        self._request, self._dialect = request, dialect
        self.answer_example = dialect.answer_example
        self.plain = self.model = model
        if model.takes_constraint:
            self.model = model.bind(menu=self._constrained(), dialect=dialect.name)

    def _constrained(self) -> Menu:
        menu = self._request.menu
        tools = tuple(filter(None, map(self._request.allowed.narrow, menu.tools)))
        return replace(menu, tools=tools) if tools or menu.may_answer else menu

    def prompt(self, messages: Sequence[BaseMessage]) -> list[BaseMessage]:
        request, dialect = self._request, self._dialect
        source = program(dialect, request.tools.specs, request.answer, request.menu.thought)
        system = SystemMessage(with_instructions(source, request.instructions))
        return [system, *transcript(dialect, request.tools.specs)(messages)]

    def read(self, reply: AIMessage) -> Decision:
        # Some servers parse a model's text into tool calls even when they were sent no tools.
        if (calls := raw_calls(reply)) and not cut_off(reply):
            return _checked_calls(calls, self._request.menu, "")
        return read_reply(reply.text, self._request.menu, cut_off=cut_off(reply))

    def narrator(self) -> Callable[[str], list[Piece]]:
        return Narrator().feed

    def content(self, reply: AIMessage, decision: Decision) -> None:
        return None


class Native:
    """The provider's own tool calls. A typed answer is a call to one more tool."""

    answer_example = "an answer"

    def __init__(self, request: Request, model: Inner) -> None:
        self._request, self.plain, menu = request, model, request.menu
        tools = [openai_tool(tool.name, tool.description, tool.parameters) for tool in menu.tools]
        if menu.answer_schema is not None and menu.may_answer:
            schema = _as_object(menu.answer_schema)
            tools.append(openai_tool(FINAL_ANSWER, "Give the final answer to the user.", schema))
            self.answer_example = f"a call to {FINAL_ANSWER}"
        try:
            options = {} if menu.may_answer else {"tool_choice": "any"}
            self.model = model.bind_tools(tools, **options) if tools else model
        except NotImplementedError:
            raise ConfigError(
                f"{type(model.model).__name__} has no native tool calling. "
                "Use the 'json' or 'python' dialect."
            ) from None

    def prompt(self, messages: Sequence[BaseMessage]) -> list[BaseMessage]:
        instructions = self._request.instructions
        return [*([SystemMessage(instructions)] if instructions else []), *map(told, messages)]

    def read(self, reply: AIMessage) -> Decision:
        menu, text, calls = self._request.menu, reply.text.strip(), raw_calls(reply)
        if cut_off(reply):
            raise BadReply("Your reply was cut off. Write it again, more briefly.")
        if acting := [call for call in calls if call[0] != FINAL_ANSWER or not menu.answer_schema]:
            return _checked_calls(acting, menu, text)
        if not menu.may_answer:
            raise BadReply("Call a tool now.")
        if menu.answer_schema is not None:
            return Decision(text if calls else "", answer=self._typed(menu.answer_schema, reply))
        if not text:
            raise BadReply("Your reply was empty. Call a tool, or answer.")
        if self._is_written_call(text):
            raise BadReply("A call written as text is not run. Use a real tool call.", prose=text)
        return Decision(answer=str(reply.text))

    def _typed(self, schema: Schema, reply: AIMessage) -> object:
        if calls := raw_calls(reply):
            value = check_answer(calls[0][1], _as_object(schema))
            return value if schema.get("type") == "object" else value["value"]
        try:
            return check_answer(reply.text, schema)
        except BadReply:
            fault = f"Give the answer by calling {FINAL_ANSWER}."
            raise BadReply(fault, prose=reply.text.strip() or None) from None

    def _is_written_call(self, text: str) -> bool:
        try:
            return bool(read_reply(text, self._request.menu).calls)
        except BadReply:
            return False

    def narrator(self) -> Callable[[str], list[Piece]]:
        return lambda text: [Piece("answer", text)] if text else []

    def content(self, reply: AIMessage, decision: Decision) -> Content | None:
        """Blocks such as signed reasoning go back with their calls. The text is the thought."""
        if not decision.calls or isinstance(reply.content, str):
            return None
        return [b for b in reply.content if isinstance(b, dict) and b.get("type") != "text"]


def raw_calls(reply: AIMessage) -> list[tuple[str, object]]:
    """A reply's native calls. Streamed arguments stay text: LangChain would complete cut ones."""
    calls = (
        reply.tool_call_chunks
        if isinstance(reply, AIMessageChunk) and reply.tool_call_chunks
        else [*reply.tool_calls, *reply.invalid_tool_calls]
    )
    return [(call.get("name") or "", call.get("args") or {}) for call in calls]


def raw_text(reply: AIMessage) -> str:
    """All that the model wrote, for the record and for showing it its own mistake."""
    calls = [{"name": name, "arguments": args} for name, args in raw_calls(reply)]
    parts = [reply.text, json.dumps(calls, ensure_ascii=False, default=str) if calls else ""]
    return "\n".join(filter(None, parts)).encode(errors="replace").decode()


def cut_off(reply: AIMessage) -> bool:
    about = reply.response_metadata
    details = about.get("incomplete_details") or {}
    reasons = [about.get(key) for key in ("finish_reason", "stop_reason", "done_reason")]
    return any(str(reason).lower() in _CUT_OFF for reason in [*reasons, details.get("reason")])


def _checked_calls(calls: list[tuple[str, object]], menu: Menu, thought: str) -> Decision:
    if len(calls) > menu.max_calls:
        raise BadReply(f"Make at most {menu.max_calls} calls at a time.")
    checked: list[Call] = [check_call(name, args, menu.tools) for name, args in calls]
    return Decision(thought, tuple(checked))


def _as_object(schema: Schema) -> Schema:
    if schema.get("type") == "object":
        return schema
    value = {key: part for key, part in schema.items() if key != "$defs"}
    definitions = {"$defs": schema["$defs"]} if "$defs" in schema else {}
    return {"type": "object", "properties": {"value": value}, "required": ["value"], **definitions}
