"""`open_checkpointer`: from a path or a URL to a store."""

import os
import re

from react_graph.errors import ConfigError, MissingExtraError
from react_graph.graph.limits import check_positive
from react_graph.runs.store import Store


def open_checkpointer(
    target: str | os.PathLike[str],
    *,
    create: bool = True,
    lease_seconds: float = 30,
    pool_size: int = 10,
) -> Store:
    """Open a SQLite file or a `postgresql://` URL, for both `invoke` and `ainvoke`.

    With `create=False`, a database that does not exist yet is an error. The other options are for
    Postgres: how long a stalled process keeps its threads, and the most connections in the pool.
    """
    text = os.fspath(target) if isinstance(target, str | os.PathLike) else None
    if not isinstance(text, str) or not text.strip() or "\0" in text or text == ":memory:":
        raise ConfigError("The database must be a file's path or a postgresql:// URL.")
    check_positive("lease_seconds", lease_seconds or 0)
    if type(pool_size) is not int or pool_size < 1:
        raise ConfigError(f"pool_size must be a whole number, 1 or more, not {pool_size!r}.")
    if text.startswith(("postgresql://", "postgres://")):
        try:
            from react_graph.runs.postgres import PostgresStore
        except ImportError:
            raise MissingExtraError("A postgresql:// database", "postgres") from None
        return PostgresStore(text, create=create, lease_seconds=lease_seconds, pool_size=pool_size)
    # Taken for a path, a mistyped URL would put its password in messages and in a file's name.
    if re.search(r"^\s*[A-Za-z][\w+]+:/|://|:[^/\\]*@|\bpassword\s*=", text):
        raise ConfigError("A database URL must start with postgresql://. For SQLite, give a path.")
    if os.name != "posix":
        raise ConfigError("A SQLite store needs POSIX file locks. On Windows, use WSL or Postgres.")
    from react_graph.runs.sqlite import SqliteStore

    return SqliteStore(text, create=create)
