"""Runs on many machines: Temporal hands them to workers, and Postgres holds their state."""

from react_graph.errors import MissingExtraError

try:
    import temporalio  # noqa: F401
except ImportError:
    raise MissingExtraError("Running on workers", "temporal") from None

from react_graph.distributed.client import cancel_run, start_run, wait_for_run
from react_graph.distributed.connection import TemporalError, connect
from react_graph.distributed.worker import serve

__all__ = ["TemporalError", "cancel_run", "connect", "serve", "start_run", "wait_for_run"]
