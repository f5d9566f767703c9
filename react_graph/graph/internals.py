"""Every private LangGraph name that we rely on, so that an upgrade has one place to check."""

from collections.abc import Callable, Sequence
from typing import Any

from langchain_core.messages import ToolCall
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool
from langchain_core.tools.base import _get_runnable_config_param as config_parameter
from langgraph._internal import _constants as constants
from langgraph._internal._config import ensure_config
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.constants import START
from langgraph.errors import is_invalid_resume
from langgraph.graph.state import CompiledStateGraph
from langgraph.prebuilt import ToolNode, ToolRuntime
from langgraph.pregel._messages import _messages_delta_reducer as reduce_messages
from langgraph.pregel._write import ChannelWrite, ChannelWriteTupleEntry
from langgraph.types import Command

__all__ = ["config_parameter", "ensure_config", "is_invalid_resume", "reduce_messages"]

ERROR = constants.ERROR
INTERRUPT = constants.INTERRUPT
NULL_TASK_ID = constants.NULL_TASK_ID
RESUME = constants.RESUME
TASKS = constants.TASKS

Saver = BaseCheckpointSaver[Any]
Graph = CompiledStateGraph[Any, Any, Any, Any]


def task_saver(config: RunnableConfig) -> Saver | None:
    """The checkpointer that a running node's graph uses, its own or inherited."""
    saver = config["configurable"].get(constants.CONFIG_KEY_CHECKPOINTER)
    return saver if isinstance(saver, BaseCheckpointSaver) else None


def graph_saver(graph: Graph, config: RunnableConfig) -> Saver | None:
    """The checkpointer that a graph is about to use."""
    return graph._resolve_checkpointer(config)


def namespace(graph: Graph, config: RunnableConfig) -> str:
    """Where a graph is about to keep its checkpoints: "" unless it runs inside another."""
    if constants.CONFIG_KEY_TASK_ID not in config["configurable"]:
        return ""
    return str(graph._own_checkpoint_config(config)["configurable"].get("checkpoint_ns", ""))


def inherited_durability(config: RunnableConfig) -> str | None:
    durability: str | None = config["configurable"].get(constants.CONFIG_KEY_DURABILITY)
    return durability


def task_state(config: RunnableConfig) -> Any:
    """The graph's state, for a node whose input is a `Send`'s payload."""
    return config["configurable"][constants.CONFIG_KEY_READ_STATE]()


def write_on_input(graph: Graph, writes: Callable[[Any], Sequence[tuple[str, Any]]]) -> None:
    """Have each new input write more than it holds, without a node to do so."""
    graph.nodes[START].writers.append(ChannelWrite((ChannelWriteTupleEntry(mapper=writes),)))


def injector(tool: BaseTool) -> Callable[[ToolCall, ToolRuntime[Any, Any]], ToolCall]:
    """Adds a call's injected arguments as `ToolNode` does, without its pool of threads."""
    return ToolNode([tool])._inject_tool_args


def updates_of(command: Command[Any]) -> dict[str, Any]:
    return dict(command._update_as_tuples())
