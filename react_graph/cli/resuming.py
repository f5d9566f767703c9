"""Compare the setup that a run stored with today's settings."""

import logging

from react_graph.errors import ConfigError
from react_graph.graph.state import Setup
from react_graph.runs import Run

_log = logging.getLogger("react_graph")


def asked_before(run: Run, tools: list[str]) -> list[str]:
    """A turn that was started with --ask-before goes on asking, even if the flag is forgotten."""
    return [name for name in run.setup["approve"] if name in tools] if run.setup else []


def check_tools(run: Run, names: list[str]) -> None:
    """Going on would spend a call that only lacks a flag."""
    for call in run.steps[-1].calls if run.steps else ():
        if call.result is None and call.name not in names:
            raise ConfigError(
                f"The run has an open call to {call.name}, and today's tools differ: they are "
                f"{', '.join(names)}. Give the tool settings that it ran with, such as --tools."
            )


def warn_of_changes(then: Setup, now: Setup) -> None:
    if then["model"] != now["model"]:
        _log.warning("The model differs: it was %s, and is now %s.", then["model"], now["model"])
    elif then["dialect"] != now["dialect"]:
        _log.warning(
            "The dialect differs: it was %s, and is now %s.", then["dialect"], now["dialect"]
        )
    gone = [name for name in then["tools"] if name not in now["tools"]]
    new = [name for name in now["tools"] if name not in then["tools"]]
    changes = [
        f"{how} {', '.join(names)}" for how, names in (("gone:", gone), ("new:", new)) if names
    ]
    if changes:
        _log.warning("The tools differ (%s).", "; ".join(changes))
