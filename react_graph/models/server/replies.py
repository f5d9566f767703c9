"""Read what a server sends, whole or streamed, into LangChain's messages."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from uuid import uuid4

from langchain_core.messages import AIMessage, AIMessageChunk
from langchain_core.messages.ai import UsageMetadata
from langchain_core.messages.tool import ToolCallChunk, invalid_tool_call, tool_call

from react_graph.models.faults import Fault

_FAILED_FINISHES = ("error", "abort", "insufficient_system_resource")


class FaultError(Exception):
    def __init__(self, fault: Fault) -> None:
        super().__init__()
        self.fault = fault


class Reply:
    """Takes a response's JSON documents: one for a whole reply, or one for each event."""

    def __init__(self, model: str) -> None:
        self.begun = False
        """Whether any part has been handed out, after which the request cannot be repeated."""
        self.metadata: dict[str, Any] = {"model_name": model}
        self._usage: UsageMetadata | None = None
        self._text: list[str] = []
        self._unsent = ""
        self._reasoning: list[str] = []
        self._calls: list[ToolCallChunk] = []
        self._call_at: dict[int | None, ToolCallChunk] = {}

    @property
    def finished(self) -> bool:
        return "finish_reason" in self.metadata

    def read(self, data: Any) -> AIMessageChunk | None:
        """Take one document, and return the text and reasoning that it adds."""
        with _expecting_chat_format(data):
            choice = (data.get("choices") or [{}])[0] or {}
            _raise_any_fault(data, choice)
            if data.get("usage"):
                self._usage = _usage(data["usage"])
            if data.get("model"):
                self.metadata["model_name"] = data["model"]
            if reason := choice.get("finish_reason"):
                self.metadata["finish_reason"] = reason
            part = choice.get("delta") or choice.get("message") or {}
            if "message" in choice and "delta" not in choice:
                self.metadata.setdefault("finish_reason", "stop")
            for call in part.get("tool_calls") or ():
                self._add_call(call, whole="delta" not in choice)
            reasoning = _text(part.get("reasoning_content") or part.get("reasoning"))
            return self._add(_text(part.get("content") or part.get("refusal")), reasoning)

    def reject(self, reason: str, text: str) -> None:
        """End with the server's refusal of the model's output, which was `text`."""
        self.metadata.update(finish_reason="error", rejected=reason)
        self._calls.clear()
        if not any(self._text):
            self._unsent = text

    def last_chunk(self) -> AIMessageChunk:
        """Tool calls come whole in this chunk, so a stream that breaks off holds none."""
        return AIMessageChunk(
            content=self._unsent,
            tool_call_chunks=[_marked_if_malformed(call) for call in self._calls],
            usage_metadata=self._usage,
            response_metadata=self.metadata,
            chunk_position="last",
        )

    def cut_off(self) -> None:
        self.metadata["finish_reason"] = "length"
        self._calls.clear()

    def message(self) -> AIMessage:
        message = AIMessage(
            "".join(self._text) + self._unsent,
            additional_kwargs=_reasoning_field("".join(self._reasoning)),
            usage_metadata=self._usage,
            response_metadata=self.metadata,
        )
        for call in self._calls:
            name, text, call_id = call["name"], call["args"], call["id"]
            if name and (args := _arguments(text)) is not None:
                message.tool_calls.append(tool_call(name=name, args=args, id=call_id))
            else:
                error = "A call needs a name, and one JSON object as its arguments."
                bad = invalid_tool_call(name=name, args=text, id=call_id, error=error)
                message.invalid_tool_calls.append(bad)
        return message

    def _add(self, text: str, reasoning: str) -> AIMessageChunk | None:
        if not text and not reasoning:
            return None
        self.begun = True
        self._text.append(text)
        self._reasoning.append(reasoning)
        return AIMessageChunk(content=text, additional_kwargs=_reasoning_field(reasoning))

    def _add_call(self, part: dict[str, Any], *, whole: bool) -> None:
        function = part.get("function") or {}
        call = None if whole else self._call_at.get(part.get("index"))
        # Some servers give every call the same index, or none.
        if call is None or (function.get("name") and _starts_another(part, call)):
            call_id = str(part.get("id") or f"call_{uuid4().hex}")
            call = ToolCallChunk(name=None, args="", id=call_id, index=len(self._calls))
            self._calls.append(call)
            self._call_at[part.get("index")] = call
        call["name"] = call["name"] or _text(function.get("name"))
        if (arguments := function.get("arguments")) is not None:
            text = arguments if isinstance(arguments, str) else json.dumps(arguments)
            call["args"] = f"{call['args']}{text}"


@contextmanager
def _expecting_chat_format(data: Any) -> Iterator[None]:
    try:
        yield
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise FaultError(Fault(f"its reply is not a chat completion: {data}")) from error


def _raise_any_fault(data: dict[str, Any], choice: dict[str, Any]) -> None:
    if choice.get("error"):
        raise FaultError(Fault.read(choice["error"]))
    if data.get("error") or (not choice and (data.get("message") or data.get("detail"))):
        raise FaultError(Fault.read(data))
    if (reason := choice.get("finish_reason")) in _FAILED_FINISHES:
        raise FaultError(Fault(f"it stopped with the reason {reason!r}"))


def _text(content: Any) -> str:
    if isinstance(content, list):
        return "".join(block["text"] for block in content if block.get("type") == "text")
    return "" if content is None else str(content)


def _reasoning_field(reasoning: str) -> dict[str, str]:
    return {"reasoning_content": reasoning} if reasoning else {}


def _arguments(text: str | None) -> dict[str, Any] | None:
    try:
        value = json.loads(text or "{}", strict=False)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def _starts_another(part: dict[str, Any], call: ToolCallChunk) -> bool:
    if part.get("id"):
        return bool(part["id"] != call["id"])
    return bool(call["args"]) and _arguments(call["args"]) is not None


def _marked_if_malformed(call: ToolCallChunk) -> ToolCallChunk:
    """LangChain reads a chunk's unfinished JSON as if it were whole, unless it starts wrong."""
    if call["name"] and _arguments(call["args"]) is not None:
        return call
    return {**call, "args": f"(malformed) {call['args']}"}


def _usage(usage: dict[str, Any]) -> UsageMetadata:
    read, written = (int(usage.get(key) or 0) for key in ("prompt_tokens", "completion_tokens"))
    cached = (usage.get("prompt_tokens_details") or {}).get("cached_tokens")
    result = UsageMetadata(
        input_tokens=read,
        output_tokens=written,
        total_tokens=int(usage.get("total_tokens") or read + written),
        input_token_details={
            "cache_read": int(cached or usage.get("prompt_cache_hit_tokens") or 0)
        },
    )
    if reasoning := (usage.get("completion_tokens_details") or {}).get("reasoning_tokens"):
        result["output_token_details"] = {"reasoning": int(reasoning)}
    return result
