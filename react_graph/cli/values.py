"""Readers of typed values. Each takes a flag's text or a TOML value, or raises ValueError."""

import json
import math
import os
import re
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from typing import Any

_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}


def text(value: object) -> str:
    if not isinstance(value, str):
        raise ValueError(f"must be text, not {_kind(value)}")
    if not value.strip():
        raise ValueError("is empty")
    if "\0" in value or value.encode(errors="replace").decode() != value:
        raise ValueError("holds bytes that are not text: check its encoding")
    return value


def word(value: object) -> str:
    """A name, a path or an address."""
    if re.search("[\x00-\x1f\x7f]", found := text(value).strip()):
        raise ValueError("holds a control character (in TOML, put a path in single quotes)")
    return found


def address(value: object) -> str:
    """It is not repeated, since a URL in its place may hold a password."""
    if not re.fullmatch(r"[^\s/@]+:\d+", found := word(value)):
        raise ValueError("must look like HOST:PORT, such as localhost:7233")
    return found


def local_path(name: str) -> Path:
    return Path(os.path.expanduser(name))  # noqa: PTH111 (Path.expanduser raises for "~nobody")


def new_thread(value: object) -> str:
    found = text(value)
    if found.startswith("-") or not found.isprintable() or len(found) > 200:
        raise ValueError("must be at most 200 printable characters, and not start with '-'")
    return found


def whole(least: int) -> Callable[[object], int]:
    def read(value: object) -> int:
        if isinstance(value, str) or type(value) is int:
            with suppress(ValueError):
                if (found := int(value)) >= least:
                    return found
        raise ValueError(f"must be a whole number, {least} or more, not {_shown(value)}")

    return read


def number(*, zero: bool = False) -> Callable[[object], float]:
    def read(value: object) -> float:
        if isinstance(value, str | int | float) and not isinstance(value, bool):
            with suppress(ValueError, OverflowError):
                if 0 < (found := float(value)) < math.inf or (zero and found == 0):
                    return found
        wanted = "0 or more" if zero else "above 0"
        raise ValueError(f"must be a number, {wanted}, not {_shown(value)}")

    return read


def one_of(*choices: str) -> Callable[[object], str]:
    def read(value: object) -> str:
        if (found := word(value).lower()) not in choices:
            raise ValueError(f"must be one of {', '.join(choices)}, not {_shown(value)}")
        return found

    return read


def age(value: object) -> timedelta:
    if match := re.fullmatch(r"(\d{1,9}(?:\.\d+)?) ?([smhdw])", word(value)):
        with suppress(OverflowError):
            if (found := timedelta(**{_UNITS[match[2]]: float(match[1])})).days <= 36_500:
                return found
    raise ValueError(
        f"must be an age such as 30d, 12h or 90m, up to 100 years, not {_shown(value)}"
    )


def json_value(value: object) -> Any:
    try:
        return json.loads(text(value))
    except (json.JSONDecodeError, RecursionError) as error:
        raise ValueError(f"is not JSON: {error}") from None


def _shown(value: object) -> str:
    return _kind(value) if isinstance(value, list | dict | bool) else f"{value!r:.40}"


def _kind(value: object) -> str:
    kinds = {bool: "true or false", int: "a number", float: "a number", list: "a list"}
    return {**kinds, dict: "a table"}.get(type(value), "a date or a time")
