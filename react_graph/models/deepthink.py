"""Choose among sampled decisions: by majority, or on a tie by asking the model."""

import json
import re
from collections.abc import Sequence

from react_graph.protocol.decision import Decision
from react_graph.protocol.toolset import Toolset


def key(decision: Decision, tools: Toolset) -> object:
    """Equal for decisions that differ only in their thought, call order, spacing or case."""
    if decision.calls:
        return tuple(sorted(map(tools.digest, decision.calls)))
    if isinstance(decision.answer, str):
        return " ".join(decision.answer.casefold().split()).rstrip(".。")
    return json.dumps(decision.answer, sort_keys=True)


def tally(decisions: Sequence[Decision], tools: Toolset) -> list[list[int]]:
    """The positions of equal decisions, the most voted first."""
    groups: dict[object, list[int]] = {}
    for position, decision in enumerate(decisions):
        groups.setdefault(key(decision, tools), []).append(position)
    return sorted(groups.values(), key=len, reverse=True)


def ballot(options: Sequence[str]) -> str:
    lines = [f"{number}. {option}" for number, option in enumerate(options, 1)]
    return "\n".join(["Which of these is the best next step?", *lines, "Reply with its number."])


def numbered_choice(reply: str, options: int) -> int | None:
    """The position that a reply to the ballot names, if it names exactly one."""
    numbers = {int(n) for n in re.findall(r"\b\d{1,3}\b", reply.rpartition("</think>")[2])}
    named = numbers & {*range(1, options + 1)}
    return named.pop() - 1 if len(named) == 1 else None
