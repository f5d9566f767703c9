"""A store in one SQLite file, which the processes of one machine can share."""

from react_graph.runs.sqlite.store import SqliteStore

__all__ = ["SqliteStore"]
