"""A task's tools, wrapped so that every contender's calls are recorded in the same way."""

import functools
import inspect
import json
from collections.abc import Callable
from typing import Any, TypedDict, cast

from langchain_core.tools import BaseTool, ToolException

from benchmarks.agents.task import Task

OUTAGE = "The service is temporarily unavailable. Please try again."


class Ran(TypedDict):
    name: str
    args: dict[str, Any]
    result: str
    failed: bool


class Played(TypedDict):
    """What a contender did in one turn."""

    calls: list[Ran]
    answer: str


class Bench:
    def __init__(self, task: Task) -> None:
        self._outages = [task.fails_once]
        self._ran: list[Ran] = []
        self.tools = [self._watched(tool) for tool in task.tool_set.tools()]

    def take(self) -> list[Ran]:
        """The calls since the last `take`."""
        ran, self._ran = self._ran, []
        return ran

    def _watched(self, tool: Any) -> BaseTool:
        function: Callable[..., Any] = tool.func

        @functools.wraps(function)
        def watched(*args: Any, **kwargs: Any) -> Any:
            given = dict(inspect.signature(function).bind(*args, **kwargs).arguments)
            ran = Ran(name=tool.name, args=given, result="", failed=True)
            self._ran.append(ran)
            try:
                if tool.name in self._outages:
                    self._outages.clear()
                    raise ToolException(OUTAGE)
                result = function(*args, **kwargs)
            except Exception as error:
                ran["result"] = str(error)
                raise
            ran["result"], ran["failed"] = as_text(result), False
            return result

        # Each peer can be told to show errors to its model, so all of them are.
        return cast(BaseTool, tool.model_copy(update={"func": watched, "handle_tool_error": True}))


def as_text(result: object) -> str:
    return result if isinstance(result, str) else json.dumps(result, ensure_ascii=False)


@functools.cache
def reference(task: Task) -> list[Played]:
    """The task, played by its own reference calls and answers."""
    bench = Bench(task)
    tools = {tool.name: tool for tool in bench.tools}
    played = []
    for turn in task.turns:
        for call in turn.calls:
            if tools[call.name].invoke(dict(call.args)) == OUTAGE:
                tools[call.name].invoke(dict(call.args))
        played.append(Played(calls=bench.take(), answer=turn.answer))
    return played
