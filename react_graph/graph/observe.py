"""observe: join a step's results, and decide whether the model may go on calling tools."""

from typing import Any

from langchain_core.messages import ToolMessage

from react_graph.graph.agent import Agent
from react_graph.graph.state import Progress, State, StopReason, progress_of
from react_graph.protocol.record import last_step, note_of, unanswered


def observe(agent: Agent, state: State) -> dict[str, Any] | None:
    if unanswered(state["messages"]):  # A person has just approved them, and they are yet to run.
        return None
    _, results = last_step(state["messages"])
    progress = progress_of(state)
    progress["seconds"] += max((note_of(one).get("seconds", 0) for one in results), default=0)
    if stop := _reason_to_stop(agent, progress, results):
        progress["stop"] = stop
    return {"react_graph": progress}


def _reason_to_stop(
    agent: Agent, progress: Progress, results: list[ToolMessage]
) -> StopReason | None:
    limits = agent.limits
    if results and all(_is_the_answer(agent, result) for result in results):
        return "answered"
    if any(note_of(result).get("seen", 1) >= limits.max_repeats for result in results):
        return "loop"
    if progress["steps"] >= limits.max_steps:
        return "max_steps"
    if limits.max_tokens and progress["tokens"] >= limits.max_tokens:
        return "budget"
    if limits.max_seconds and progress["seconds"] >= limits.max_seconds:
        return "budget"
    return None


def _is_the_answer(agent: Agent, result: ToolMessage) -> bool:
    tool = agent.tools.get(result.name or "")
    return tool is not None and tool.base.return_direct and result.status != "error"
