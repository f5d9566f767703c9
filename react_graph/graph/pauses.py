"""Ask a person, with the payload and the decisions of LangChain's `HumanInTheLoopMiddleware`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any, Literal

from langchain_core.messages import ToolCall
from langgraph.errors import GraphInterrupt
from langgraph.types import interrupt
from pydantic import AfterValidator, ValidationError

from react_graph.graph.journal import Journal
from react_graph.protocol.check import check_call
from react_graph.protocol.decision import BadReply, Call
from react_graph.protocol.toolset import Toolset

Reason = Literal["approval", "in_doubt", "unknown_outcome"]

_DESCRIPTIONS: dict[Reason, str] = {
    "approval": "{} needs approval before it runs.",
    "in_doubt": "{} is in doubt: the run stopped while it ran, so it may have taken effect. "
    "Approve to run it again, respond with its result, or reject to leave its outcome unknown.",
    "unknown_outcome": "The outcome of an identical call to {} is unknown, so it may have taken "
    "effect already. Approve to run it again.",
}


@dataclass(frozen=True)
class Question:
    call: ToolCall
    reason: Reason

    @property
    def allowed(self) -> list[str]:
        return ["approve", *(["edit"] if self.reason != "in_doubt" else []), "reject", "respond"]


@dataclass(frozen=True)
class Verdict:
    type: str
    message: str = ""
    edited: Call | None = None


async def ask(journal: Journal, questions: Sequence[Question], tools: Toolset) -> list[Verdict]:
    """Pause, and once resumed, return one verdict for each question.

    Only a value sent after the question was put can answer it. Otherwise, approving a call once
    would approve it again after the next crash.
    """
    payload = _payload(questions, tools)
    asked = [mark for mark in journal.marks if mark["kind"] == "asked"]
    if not asked or journal.marks[-1]["kind"] == "claimed":
        await journal.void_resumes()
        stale = 0
        while True:
            try:
                interrupt(payload)
            except GraphInterrupt:
                await journal.add("asked", stale)
                raise
            stale += 1
    for _ in range(asked[-1]["stale"]):
        interrupt(payload)
    # A value that fails the schema is not consumed, so the pause can be answered again.
    schema: Any = Annotated[Any, AfterValidator(partial(_verdicts, questions, tools))]
    try:
        verdicts: list[Verdict] = interrupt(payload, response_schema=schema)
    except ValidationError:
        await journal.void_resumes()
        raise
    return verdicts


def _payload(questions: Sequence[Question], tools: Toolset) -> dict[str, Any]:
    requests, configs = [], []
    for question in questions:
        name = question.call["name"]
        requests.append(
            {
                "name": name,
                "args": question.call["args"],
                "description": _DESCRIPTIONS[question.reason].format(name),
                "call_id": question.call["id"],
                "reason": question.reason,
            }
        )
        schema = {"args_schema": tools.by_name[name].parameters} if name in tools.by_name else {}
        configs.append({"action_name": name, "allowed_decisions": question.allowed, **schema})
    return {"action_requests": requests, "review_configs": configs}


def _verdicts(questions: Sequence[Question], tools: Toolset, value: Any) -> list[Verdict]:
    decisions = value.get("decisions") if isinstance(value, Mapping) else None
    if not isinstance(decisions, list | tuple) or len(decisions) != len(questions):
        raise ValueError(
            f'Resume with {{"decisions": [...]}}, one for each of the {len(questions)} calls.'
        )
    return [_verdict(*pair, tools) for pair in zip(questions, decisions, strict=True)]


def _verdict(question: Question, decision: Any, tools: Toolset) -> Verdict:
    name = question.call["name"]
    kind = decision.get("type") if isinstance(decision, Mapping) else None
    if kind not in question.allowed:
        raise ValueError(f"The decision on {name} needs a type: {', '.join(question.allowed)}.")
    message = decision.get("message")
    if not isinstance(message, str) and (kind == "respond" or message is not None):
        raise ValueError(f"The decision to {kind} needs its message as text.")
    if kind != "edit":
        return Verdict(kind, message or "")
    action = decision.get("edited_action")
    if not isinstance(action, Mapping) or "args" not in action:
        raise ValueError('An edit needs "edited_action": {"name": ..., "args": {...}}.')
    try:
        return Verdict(
            kind, edited=check_call(action.get("name", name), action["args"], tools.specs)
        )
    except BadReply as fault:
        raise ValueError(f"The edit is not valid. {fault}") from None
