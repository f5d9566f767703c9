"""Run a graph in this process until it ends or pauses, and report what happens."""

import queue
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Protocol

from langchain_core.messages import AIMessage, AIMessageChunk, ToolMessage
from langchain_core.runnables import RunnableConfig
from langgraph.errors import GraphDrained
from langgraph.runtime import RunControl

from react_graph.cli.assemble import Graph
from react_graph.protocol.record import thought_of, unanswered
from react_graph.runs.steps import steps_in
from react_graph.runs.types import CallRecord, Step
from react_graph.views.terminal.trace import Event, Words
from react_graph.waiting import in_thread


class Runner(Protocol):
    def follow(self, thread_id: str, input: Any, stop_after: int | None) -> Iterator[Event]:
        """Run on a question, a `Command` or None. How it ended is then read from the store."""


@dataclass(frozen=True)
class InProcess:
    graph: Graph
    context: Mapping[str, Any] | None

    def follow(self, thread_id: str, input: Any, stop_after: int | None) -> Iterator[Event]:
        """The graph gets a thread: in this one, Ctrl-C would wait for its running tasks."""
        events: queue.SimpleQueue[Event | None] = queue.SimpleQueue()
        control = RunControl()

        def run() -> None:
            with suppress(GraphDrained):
                for event in self._events(thread_id, input, stop_after, control):
                    events.put(event)

        running = in_thread(run)
        running.add_done_callback(lambda _: events.put(None))
        try:
            while True:
                # A signal that reaches another thread does not wake a wait without a timeout.
                with suppress(queue.Empty):
                    if (event := events.get(timeout=0.1)) is None:
                        break
                    yield event
        finally:
            control.request_drain()
        running.result()

    def _events(
        self, thread_id: str, input: Any, stop_after: int | None, control: RunControl
    ) -> Iterator[Event]:
        config: RunnableConfig = {"configurable": {"thread_id": thread_id}}
        parts: Iterator[Any] = self.graph.stream(
            input,
            config,
            context=self.context,
            stream_mode=["messages", "updates"],
            control=control,
        )
        steps = 0
        for mode, part in parts:
            if mode == "messages":
                chunk, about = part
                # A tool may call a model of its own.
                if isinstance(chunk, AIMessageChunk) and about["langgraph_node"] == "think":
                    yield Words(str(chunk.id), thought_of(chunk), str(chunk.text))
                continue
            if stop_after and "observe" in part:
                # `observe` also follows an approval, when the calls are yet to run.
                steps += not unanswered(self.graph.get_state(config).values["messages"])
                if steps == stop_after:
                    control.request_drain()
            yield from (_step(m) for m in _added(part.get("think")) if isinstance(m, AIMessage))
            yield from (_result(m) for m in _added(part.get("act")) if isinstance(m, ToolMessage))


def _added(update: Any) -> Iterator[Any]:
    """A tool that returns a `Command` makes several updates."""
    for one in update if isinstance(update, list) else [update]:
        yield from (one or {}).get("messages", ())


def _step(message: AIMessage) -> Step:
    return steps_in([message])[0]


def _result(message: ToolMessage) -> CallRecord:
    call = {"id": message.tool_call_id, "name": message.name or "", "args": {}}
    return steps_in([AIMessage("", tool_calls=[call]), message])[0].calls[0]
