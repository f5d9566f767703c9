"""What every search back end gives."""

from typing import Protocol

# Before Python 3.12, pydantic reads only this TypedDict.
from typing_extensions import TypedDict


class Hit(TypedDict):
    title: str
    source: str
    passage: str


class Results(TypedDict):
    results: list[Hit]


class Backend(Protocol):
    def find(self, query: str, limit: int) -> list[Hit]:
        """At most `limit` hits, best first. A failure is a ToolException."""
