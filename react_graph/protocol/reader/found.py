"""What a format finds in a reply, before it is checked."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from react_graph.protocol.decision import BadReply


class RawCall(NamedTuple):
    name: str
    args: Any = None
    positional: tuple[Any, ...] = ()
    is_answer: bool = False
    """`final_answer(...)`, whose arguments are the answer."""


@dataclass(frozen=True)
class Found:
    """A stretch of the reply. With neither calls nor an answer, it is a thought or just data."""

    end: int
    thought: str = ""
    calls: tuple[RawCall, ...] = ()
    whole: bool = False
    """It is a step by itself, so a call that follows is not part of its batch."""
    data: Any = None
    """An object that is no step, such as a result that the model quotes."""

    @property
    def answers(self) -> bool:
        return bool(self.calls) and self.calls[0].is_answer


def answer_of(value: Any) -> tuple[RawCall]:
    return (RawCall("", positional=(value,), is_answer=True),)


class StrayCode(BadReply):
    """A line of code that is a fault among calls, but may be an example in prose."""
