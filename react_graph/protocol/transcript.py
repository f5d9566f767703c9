"""The record of a thread, retold in a dialect as strictly alternating chat turns."""

import json
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolCall

from react_graph.protocol.decision import Call, Decision
from react_graph.protocol.dialects import Dialect
from react_graph.protocol.record import note_of, per_message, thought_of
from react_graph.protocol.spec import ToolSpec
from react_graph.protocol.writing import write_python

REPEATED = (
    "You have made this call before and got the same result, so it is no progress. "
    "Do something else, or give the final answer."
)

Content = str | list[str | dict[str, Any]]


class Transcript:
    def __init__(self, dialect: Dialect, tools: tuple[ToolSpec, ...]) -> None:
        self._dialect, self._tools = dialect, {tool.name: tool for tool in tools}
        self._turn = per_message(self._retell)

    def __call__(self, messages: Sequence[BaseMessage]) -> list[BaseMessage]:
        turns: list[BaseMessage] = []
        role = ""
        batch: list[ToolCall] = []
        for message in messages:
            turn_role, turn, calls = self._turn(message)
            if calls is not None:
                batch = calls
            elif batch and message.type == "tool":
                turn = self._result(message, batch)
            if turn_role == role:
                turns[-1] = joined(turns[-1], turn.content)
            else:
                turns.append(turn)
                role = turn_role
        if turns and turns[0].type == "ai":
            turns.insert(0, HumanMessage("(The conversation begins.)"))
        return turns

    def _retell(self, message: BaseMessage) -> tuple[str, BaseMessage, list[ToolCall] | None]:
        """The role, the turn and, for the model's turns, the calls if there are several."""
        if isinstance(message, AIMessage):
            text = self._dialect.write(decision_of(message), self._tools)
            return "ai", AIMessage(text), message.tool_calls if len(message.tool_calls) > 1 else []
        if message.type == "tool":
            return "human", self._result(message, []), None
        label = "Note: " if message.type == "system" else "Question: "
        return "human", HumanMessage(_labelled(label, message.content)), None

    def _result(self, message: Any, batch: list[ToolCall]) -> BaseMessage:
        label = "Error" if message.status == "error" else "Result"
        for call in batch:
            if call["id"] == message.tool_call_id:
                made = Decision(calls=(Call(call["name"], call["args"]),))
                label += f" of {write_python(made, self._tools)[:200]}"
        return HumanMessage(_labelled(f"{label}: ", told(message).content))


transcript = lru_cache(maxsize=16)(Transcript)
"""Shared between steps, since a transcript remembers the turns that it has written."""


def decision_of(message: AIMessage) -> Decision:
    calls = tuple(Call(call["name"], call["args"]) for call in message.tool_calls)
    if calls:
        return Decision(thought_of(message) or str(message.text), calls)
    text = str(message.text)
    typed = note_of(message).get("typed")
    return Decision(thought_of(message), answer=json.loads(text) if typed else text)


def told(result: BaseMessage) -> BaseMessage:
    """A result, with a word to the model if it is a repeat."""
    return joined(result, REPEATED) if "seen" in note_of(result) else result


def joined(message: BaseMessage, more: Content) -> BaseMessage:
    if isinstance(message.content, str) and isinstance(more, str):
        return message.model_copy(update={"content": f"{message.content}\n{more}"})
    return message.model_copy(update={"content": [*_blocks(message.content), *_blocks(more)]})


def said(prompt: list[BaseMessage], text: str) -> list[BaseMessage]:
    """Add words from the user's side, keeping the roles alternating."""
    if prompt and prompt[-1].type == "human":
        return [*prompt[:-1], joined(prompt[-1], text)]
    return [*prompt, HumanMessage(text)]


def _labelled(label: str, content: Content) -> Content:
    """Text stays one string, which every server takes. Images and files stay blocks."""
    blocks = _blocks(content)
    text = label + "\n".join(block["text"] for block in blocks if block.get("type") == "text")
    others = [block for block in blocks if block.get("type") != "text"]
    return [{"type": "text", "text": text}, *others] if others else text


def _blocks(content: Content) -> list[dict[str, Any]]:
    parts = [content] if isinstance(content, str) else content
    return [{"type": "text", "text": part} if isinstance(part, str) else part for part in parts]
