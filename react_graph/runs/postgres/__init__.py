"""A store in PostgreSQL, which many machines can share. It needs the `postgres` extra."""

from react_graph.runs.postgres.store import PostgresStore

__all__ = ["PostgresStore"]
