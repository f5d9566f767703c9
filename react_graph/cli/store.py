"""The database that the settings name."""

import secrets
from pathlib import Path

from platformdirs import user_data_path

from react_graph.cli.settings import Settings
from react_graph.errors import UnknownThreadError
from react_graph.runs import Store, open_checkpointer


def target(settings: Settings) -> str:
    return settings.db or str(user_data_path("react-graph", appauthor=False) / "runs.db")


def is_unused(settings: Settings) -> bool:
    """Whether no run has made the default database yet. One that was named must exist."""
    return not settings.db and not Path(target(settings)).exists()


def opened(settings: Settings, *, create: bool = False) -> Store:
    if not create and is_unused(settings):
        raise UnknownThreadError("There is no such thread: no run is stored yet. Is --db missing?")
    return open_checkpointer(target(settings), create=create)


def new_thread_id() -> str:
    return secrets.token_hex(6)
