"""Things that some servers refuse, each with the change to a request that gets round it."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from react_graph.models.faults import wording

Body = dict[str, Any]

REASONING = "reasoning_content"


@dataclass(frozen=True)
class Quirk:
    refused: str
    remedy: str
    sign: re.Pattern[str]
    mend: Callable[[Body], Body]


def _other_cap_name(body: Body) -> Body:
    swap = {"max_tokens": "max_completion_tokens", "max_completion_tokens": "max_tokens"}
    return {swap.get(key, key): value for key, value in body.items()}


def _fold_system(body: Body) -> Body:
    """Make system messages user turns, joined to their neighbours."""
    roles = {"system": "user", "developer": "user"}
    messages = [
        {**turn, "role": roles.get(turn["role"], turn["role"])} for turn in body["messages"]
    ]
    return body if messages == body["messages"] else {**body, "messages": _joined(messages)}


def _alternate(body: Body) -> Body:
    """Leave one leading system message, then user and assistant in turn, the user first."""
    system = [turn for turn in body["messages"] if turn["role"] in ("system", "developer")]
    turns: list[Body] = []
    for turn in body["messages"]:
        if turn["role"] == "user" and turns and turns[-1]["role"] == "tool":
            turns.append({"role": "assistant", "content": "Noted."})
        if turn not in system:
            turns.append(turn)
    if turns and turns[0]["role"] == "assistant":
        turns.insert(0, {"role": "user", "content": "Begin."})
    return {**body, "messages": _joined(system + turns)}


def _joined(messages: list[Body]) -> list[Body]:
    turns: list[Body] = []
    for turn in messages:
        if turns and turn["role"] == turns[-1]["role"] != "tool" and "tool_calls" not in turns[-1]:
            turn = {**turn, "content": _join(turns.pop()["content"], turn["content"])}
        turns.append(turn)
    return turns


def _join(*contents: Any) -> Any:
    parts = [content for content in contents if content]
    if all(isinstance(part, str) for part in parts):
        return "\n\n".join(parts)
    lists = [[{"type": "text", "text": part}] if isinstance(part, str) else part for part in parts]
    return [block for blocks in lists for block in blocks]


def _without(name: str) -> Quirk:
    return Quirk(
        f"`{name}`",
        "leaving it out",
        wording(rf"\b{name}\b"),
        lambda body: {key: value for key, value in body.items() if key != name},
    )


_UNKNOWN = "(unsupported|not supported|unrecognized|unknown|unexpected|not permitted|extra)"
_CAP = "max_(completion_)?tokens"

ECHO_REASONING = Quirk(
    "turns without their reasoning",
    "sending it back",
    wording(REASONING),
    lambda body: {
        **body,
        "messages": [
            {REASONING: "", **turn} if turn["role"] == "assistant" else turn
            for turn in body["messages"]
        ],
    },
)

QUIRKS = (
    Quirk(
        "that name for the token cap",
        "using the other",
        wording(f"{_UNKNOWN}.{{0,80}}{_CAP}", f"{_CAP}.{{0,80}}{_UNKNOWN}"),
        _other_cap_name,
    ),
    Quirk(
        "the order of turns",
        "making them alternate",
        wording(
            r"must alternate|should alternate|successive|consecutive|2 or more assistant",
            r"system message must be|(unexpected|expected last) role|first message must",
        ),
        _alternate,
    ),
    # Some templates complain of the order when it is the system role that they lack.
    Quirk(
        "a system message",
        "putting it in the first user turn",
        wording(
            r"system.{0,40}not (supported|allowed)|(not support|unsupported).{0,40}system",
            r"only user and assistant|developer instruction is not enabled|must alternate",
        ),
        _fold_system,
    ),
    Quirk(
        "thinking in this kind of request",
        "switching it off",
        wording("enable_thinking"),
        lambda body: {**body, "enable_thinking": False},
    ),
    ECHO_REASONING,
    *map(_without, ("temperature", "seed", "stop", "stream_options", "thinking")),
)
