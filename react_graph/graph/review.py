"""A step's approvals: one pause, before any of the step's calls runs."""

from collections.abc import Mapping, Sequence
from typing import Any

from langchain_core.messages import BaseMessage, ToolCall, ToolMessage
from langchain_core.runnables import RunnableConfig
from langgraph.runtime import get_runtime

from react_graph.errors import ConfigError
from react_graph.graph import results
from react_graph.graph.agent import Agent
from react_graph.graph.journal import Journal
from react_graph.graph.pauses import Question, Reason, Verdict, ask
from react_graph.graph.state import State, progress_of
from react_graph.protocol.record import last_step, noted, unanswered
from react_graph.waiting import Waiter


def reasons_to_ask(agent: Agent, messages: Sequence[BaseMessage]) -> dict[str, Reason]:
    """The latest step's calls that wait for a person, by id.

    This is stored with the task, so the calls still wait if another graph resumes the run.
    """
    found: dict[str, Reason] = {}
    for call in unanswered(messages):
        if agent.has_effects(call) and _outcome_unknown(agent, messages, call):
            found[str(call["id"])] = "unknown_outcome"
        elif call["name"] in agent.approve:
            found[str(call["id"])] = "approval"
    return found


async def review(
    agent: Agent, wait: Waiter, reasons: Mapping[str, Reason], state: State, config: RunnableConfig
) -> dict[str, Any]:
    """Record the decisions. The calls that remain are sent out by the next pass of `think`."""
    messages = state["messages"]
    step, _ = last_step(messages)
    assert step
    assert step.id
    waits = ((call, reasons.get(str(call["id"]))) for call in unanswered(messages))
    asked = [Question(call, reason) for call, reason in waits if reason]
    if journal := await Journal.open(wait, config, step.id):
        verdicts = await ask(journal, asked, agent.visible(get_runtime().context)) if asked else []
    elif waiting := [q.call["name"] for q in asked if q.call["name"] in agent.approve]:
        raise ConfigError(
            f"{waiting[0]} needs approval, and a run cannot pause without a checkpointer. "
            "Pass checkpointer= to create_react_graph, or give the parent graph one."
        )
    else:  # Nobody can be asked whether to repeat the calls.
        verdicts = [Verdict("reject")] * len(asked)
    decided = {str(q.call["id"]): verdict for q, verdict in zip(asked, verdicts, strict=True)}
    revised = {
        "tool_calls": [_edited(call, decided.get(str(call["id"]))) for call in step.tool_calls],
        "response_metadata": noted(step, {"decisions": {k: v.type for k, v in decided.items()}}),
    }
    answers = [
        results.recorded(agent, question.call, result, messages, None)
        for question, verdict in zip(asked, verdicts, strict=True)
        if (result := answer(agent, question, verdict))
    ]
    return {
        "messages": [step.model_copy(update=revised), *answers],
        "react_graph": {**progress_of(state), "reviewed": step.id},
    }


def answer(agent: Agent, question: Question, verdict: Verdict) -> ToolMessage | None:
    """The result that stands in for a call that is not to be run."""
    call = question.call
    if verdict.type == "respond":
        return results.message_for(agent, call, verdict.message, "responded")
    if verdict.type != "reject":
        return None
    reason = f" The reason given: {verdict.message}" if verdict.message else ""
    if question.reason == "approval":
        text = f"A person rejected this call, so it was not run.{reason}"
        return results.message_for(agent, call, text, "rejected")
    text = f"This call was started once, and is not run again. {results.UNKNOWN}{reason}"
    return results.message_for(agent, call, text, "unknown")


def _outcome_unknown(agent: Agent, messages: Sequence[BaseMessage], call: ToolCall) -> bool:
    before = results.earlier(agent, messages, agent.digest(call), this_turn=False)
    return before.get("outcome") == "unknown"


def _edited(call: ToolCall, verdict: Verdict | None) -> ToolCall:
    if verdict is None or verdict.edited is None:
        return call
    return {**call, "name": verdict.edited.name, "args": verdict.edited.args}
