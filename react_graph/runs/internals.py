"""The private LangGraph names that only reading a store needs. See also `graph.internals`."""

from langgraph._internal._constants import NS_END, NS_SEP, PUSH
from langgraph.checkpoint.base import CheckpointTuple
from langgraph.pregel._algo import _xxhash_str
from langgraph.pregel._task_status import CONTROL_WRITES, read_task_statuses

__all__ = ["CONTROL_WRITES", "NS_END", "read_task_statuses"]

TRIGGER = "branch:to:"
"""With a node's name, the channel that holds a value when the node is to run next."""


def send_task_id(saved: CheckpointTuple, node: str, index: int) -> str:
    """The id under which one of a checkpoint's `Send`s stores its writes."""
    namespace = saved.config["configurable"].get("checkpoint_ns")
    return _xxhash_str(
        bytes.fromhex(saved.checkpoint["id"].replace("-", "")),
        f"{namespace}{NS_SEP}{node}" if namespace else node,
        str(saved.metadata["step"] + 1),
        node,
        PUSH,
        str(index),
    )
