"""Changes of type that lose nothing. Each gives the converted value, or NO."""

import re
from collections.abc import Callable
from decimal import Decimal
from typing import Any

from react_graph.protocol.check.data import INTEGERS, loads, require_plain

NO: Any = object()

# JSON's own numbers, so not "007", "+5", "1_000" or "1,000".
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,40})(\.[0-9]{1,40})?([eE][+-]?[0-9]{1,3})?")
_PYTHON_LIST = re.compile(r"\[(?:'[^'\\]*+'(?:, ?|(?=\])))++\]")
_MAYBE_SEVERAL = re.compile(r"[,;，；、\n]|^\s*(?:[\[(［]|(?:null|none)?\s*$)", re.I)


def type_of(value: Any) -> str:
    if isinstance(value, int) and not isinstance(value, bool):
        return "integer"
    names = {bool: "boolean", float: "number", str: "string", list: "array", dict: "object"}
    return next((name for kind, name in names.items() if isinstance(value, kind)), "null")


def _number(value: Any) -> Any:
    if type_of(value) == "integer":
        value = str(value)
    if not isinstance(value, str) or not (match := _NUMBER.fullmatch(value.strip())):
        return NO
    if not match.lastindex and int(value) in INTEGERS:
        return int(value)
    return float(value) if Decimal(repr(float(value))) == Decimal(match[0]) else NO


def _integer(value: Any) -> Any:
    number = _number(value) if isinstance(value, str) else value
    if isinstance(number, float):
        # From 2**53 up, a float may already be a rounding of what was written.
        return int(number) if number.is_integer() and abs(number) < 2**53 else NO
    return number if type_of(number) == "integer" else NO


def _string(value: Any) -> Any:
    # Not floats: version 1.10 has already become 1.1.
    return str(value) if type_of(value) == "integer" else NO


def _word(meanings: dict[str, Any]) -> Callable[[Any], Any]:
    return lambda value: meanings.get(value.strip().lower(), NO) if isinstance(value, str) else NO


def _decoded(value: Any, kind: type) -> Any:
    try:
        data = loads(value) if isinstance(value, str) else NO
    except ValueError:
        return NO
    if not isinstance(data, kind):
        return NO
    require_plain(data, any_integer=True)
    return data


def _array(value: Any) -> Any:
    if (data := _decoded(value, list)) is not NO:
        return data
    if isinstance(value, str) and _PYTHON_LIST.fullmatch(value):
        return value.split("'")[1::2]
    if isinstance(value, str) and _decoded(value, dict) is NO:
        # "a, b" could be one item or two.
        return NO if value.count("@") > 1 or _MAYBE_SEVERAL.search(value) else [value]
    return NO if value is None else [value]


CONVERSIONS: dict[str, Callable[[Any], Any]] = {
    "integer": _integer,
    "number": _number,
    "string": _string,
    "boolean": _word({"true": True, "false": False}),
    "null": _word({"null": None, "none": None}),
    "object": lambda value: _decoded(value, dict),
    "array": _array,
}
