"""The budgets of one user turn."""

import math
from dataclasses import dataclass

from react_graph.errors import ConfigError


@dataclass(frozen=True, kw_only=True)
class Limits:
    """When a budget is spent, the model is asked once more, and may only answer."""

    max_steps: int = 25
    """Steps that call tools."""
    tool_timeout: float | None = 120
    """Seconds for one call, unless its tool declares a `timeout`."""
    max_tokens: int | None = None
    """Tokens read and written, those of rejected attempts too."""
    max_seconds: float | None = None
    """Time spent in the model and the tools. A pause does not count."""
    max_repeats: int = 3
    """This many identical calls with an identical result end the run with `loop`."""
    max_result_chars: int = 16_000
    """A longer result is cut before it is stored or shown."""

    def __post_init__(self) -> None:
        for name, least in {"max_steps": 1, "max_repeats": 2, "max_result_chars": 100}.items():
            value = getattr(self, name)
            if type(value) is not int or value < least:
                raise ConfigError(f"{name} must be a whole number, {least} or more, not {value!r}.")
        for name in ("tool_timeout", "max_tokens", "max_seconds"):
            check_positive(name, getattr(self, name))


def check_positive(name: str, value: object) -> None:
    if value is not None and not (isinstance(value, int | float) and 0 < value < math.inf):
        raise ConfigError(f"{name} must be a number above zero, or None, not {value!r}.")
