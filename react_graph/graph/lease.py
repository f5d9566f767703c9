"""How a checkpointer keeps two runs off one thread. The stock ones do not."""

from contextlib import AbstractContextManager
from typing import Protocol, runtime_checkable


@runtime_checkable
class Lease(Protocol):
    def hold(self, thread_id: str, namespace: str) -> AbstractContextManager[object]:
        """Hold a thread while a graph runs on it, or raise ThreadBusyError.

        `namespace` is "" at the top level. Subgraphs that run side by side each have their own.
        The hold of a process that died must lapse.
        """
