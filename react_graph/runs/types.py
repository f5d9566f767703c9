"""A stored run, as a person reads it. `dataclasses.asdict` of each of these is JSON data."""

from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

from react_graph.graph.pauses import Reason
from react_graph.graph.state import Setup, StopReason
from react_graph.protocol.record import Attempt, Candidate, Outcome

Status: TypeAlias = Literal["done", "paused", "in doubt", "failed", "running", "interrupted"]


@dataclass(frozen=True)
class CallRecord:
    id: str
    name: str
    args: dict[str, Any]
    result: str | None = None
    """None until the call has one."""
    is_error: bool = False
    outcome: Outcome | None = None
    decision: str | None = None
    """What a person decided before it ran: approve, edit, reject or respond."""
    seconds: float | None = None


@dataclass(frozen=True)
class Step:
    """One message of the model's, with the results of its calls."""

    number: int
    """From 1, across all the turns of the thread."""
    question: str | None = None
    """What the user said since the step before, if anything."""
    thought: str = ""
    calls: tuple[CallRecord, ...] = ()
    answer: str | None = None
    """The model's, or the results of `return_direct` calls once they have ended the turn."""
    raw: str = ""
    reasoning: str = ""
    rejected: tuple[Attempt, ...] = ()
    candidates: tuple[Candidate, ...] = ()
    seconds: float | None = None
    """The model's time. Each call has its own."""
    input_tokens: int = 0
    cached_tokens: int = 0
    output_tokens: int = 0


@dataclass(frozen=True)
class Waiting:
    """Something that a person must decide before the run goes on."""

    reason: Reason | Literal["interrupt"]
    """`interrupt` is a tool's own."""
    call: CallRecord | None
    interrupt_id: str | None
    """None for a call in doubt that no resume has put to a person yet."""
    description: str
    allowed_decisions: tuple[str, ...] = ()
    value: Any = None
    """What a tool passed to `interrupt`."""


@dataclass(frozen=True)
class RunSummary:
    """A thread's latest turn."""

    thread_id: str
    status: Status
    question: str
    steps: int
    """The steps that called tools."""
    tokens: int
    updated: str
    """ISO 8601, in UTC."""
    stop_reason: StopReason | None = None
    readable: bool = True
    """False for a thread in a newer format, of which only the id and the time are sure."""


@dataclass(frozen=True)
class Run:
    """A whole thread."""

    thread_id: str
    status: Status
    question: str
    """The latest one, even if no step has followed it yet."""
    steps: tuple[Step, ...]
    tokens: int
    updated: str
    answer: str | None = None
    stop_reason: StopReason | None = None
    structured_response: Any = None
    next: Literal["think", "act", "observe", "finish"] | None = None
    waiting: tuple[Waiting, ...] = ()
    error: str | None = None
    setup: Setup | None = None
    as_of: int | None = None
    """Set when this is the thread as it stood after an earlier step. Then `status` is what it was
    at that time, "done" or "running"."""


@dataclass(frozen=True)
class Pruned:
    """What `prune_runs` removed, or in a dry run would remove."""

    thread_ids: tuple[str, ...]
    bytes_freed: int
    """How much a SQLite file shrank. In a dry run and on Postgres, the size of the rows."""
    kept: dict[str, str]
    """The threads that were chosen but stay, each with its status or another reason."""
    dry_run: bool = False
