"""What commands write to standard output and to files."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from react_graph.cli.values import local_path
from react_graph.errors import ConfigError
from react_graph.views.terminal.text import as_json, one_line


def print_json(value: Any) -> None:
    is_unicode = (sys.stdout.encoding or "utf").lower().startswith("utf")
    indent = 2 if sys.stdout.isatty() else None
    print(as_json(value, indent=indent, ascii_only=not is_unicode), flush=True)


def print_bytes(data: bytes) -> None:
    """A document declares its own encoding, whatever the locale's is."""
    sys.stdout.flush()
    sys.stdout.buffer.write(data)


@contextmanager
def writing(name: str) -> Iterator[Path]:
    path = local_path(name)
    try:
        yield path
    except OSError as error:
        raise ConfigError(f"Cannot write {name}: {error.strerror or error}.") from None
    print(f"Wrote {one_line(str(path))}", file=sys.stderr)
