"""Commands for a person to copy. They carry today's settings, and never a key or a password."""

import re
import shlex
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from react_graph.cli.settings import OPTIONS, Option, Settings
from react_graph.runs.types import Run
from react_graph.views.terminal.screen import Screen

_NAME = "react-graph"
_RUNS_THE_AGENT = ("run", "resume", "chat", "fork")
_ADDRESSES = ("db", "base_url", "directory")
_SECRET = re.compile("pass|pwd|secret|token|key", re.IGNORECASE)


def command(settings: Settings, *words: str) -> str:
    """A shell command line. What react-graph.toml sets is left to the file."""
    flags: list[str] = []
    for one, value in _given(settings):
        if not _bears_on(words[0], one, settings):
            continue
        safe = _without_secrets(one, value)
        if safe == value or settings.origins[one.name] == "flag":  # Else its variable still has it.
            flags += [f"{one.flag}={safe}"] if safe.startswith("-") else [one.flag, safe]
    end = words.index("--") if "--" in words else len(words)
    return shlex.join([*_program(), *words[:end], *flags, *words[end:]])


def suggest(screen: Screen, settings: Settings, lead: str, *words: str) -> None:
    screen.line(lead)
    screen.verbatim(("  " + command(settings, *words), "bold"))
    for one, value in _given(settings):
        is_needed = settings.origins[one.name] == "flag" and _bears_on(words[0], one, settings)
        if is_needed and _without_secrets(one, value) != value:
            screen.line(f"Add the credentials that were left out of {one.flag}.", "dim")


def how_to_resume(screen: Screen, settings: Settings, run: Run) -> None:
    def resume(lead: str, *decision: str) -> None:
        thread = run.thread_id
        words = [*decision, "--", thread] if thread.startswith("-") else [thread, *decision]
        suggest(screen, settings, lead, "resume", *words)

    if not run.waiting:
        resume("To continue:")
    elif all(one.reason == "interrupt" for one in run.waiting):
        resume("To answer:", "--respond", "TEXT")
    else:
        reasons = {one.reason for one in run.waiting}
        resume("To run it again:" if "in_doubt" in reasons else "To approve:", "--approve")
        others = "--reject REASON or --respond TEXT"
        others = others if "in_doubt" in reasons else f"--edit JSON, {others}"
        each = " Give one decision for all the calls, or one for each." * (len(run.waiting) > 1)
        screen.line(f"In place of --approve: {others}.{each}", "dim")


def how_to_follow(screen: Screen, settings: Settings, thread_id: str) -> None:
    words = ["--", thread_id] if thread_id.startswith("-") else [thread_id]
    suggest(screen, settings, "The workers keep the run. To follow it:", "resume", *words)
    suggest(screen, settings, "To stop it:", "cancel", *words)


def remind_of_setup(screen: Screen, settings: Settings, run: Run) -> None:
    """A stored run's own settings are never used, so a person must give them again."""
    if run.setup and "model" not in settings.origins and not settings.temporal:
        screen.line("Add the model and tool flags that it ran with, if any.", "dim")


def _bears_on(command: str, one: Option, settings: Settings) -> bool:
    if command == "cancel":
        return one.group == "temporal"
    if command not in _RUNS_THE_AGENT:
        return one.group == "storage"
    return one.group != "worker" and not (settings.temporal and one.is_the_workers)


def _given(settings: Settings) -> Iterator[tuple[Option, str]]:
    for one in OPTIONS:
        if settings.origins.get(one.name) in ("flag", "variable"):
            value = getattr(settings, one.name)
            yield from ((one, str(item)) for item in (value if one.many else [value]))


def _without_secrets(one: Option, value: str) -> str:
    """Not `urlsplit`, which misreads a password that holds `/`, `?` or `#`."""
    scheme, is_url, rest = value.partition("://")
    if one.name not in _ADDRESSES or not is_url:
        return value
    if one.name != "db":  # Over HTTP, a user name or any parameter may be a key.
        return f"{scheme}://{rest.rpartition('@')[2].partition('?')[0]}"
    rest = re.sub(rf"(?i)(?<=[?&])\w*({_SECRET.pattern})\w*=[^&]*&?", "", rest).rstrip("?&")
    login, at, address = rest.rpartition("@")
    return f"{scheme}://{login.partition(':')[0]}{at}{address}"


def _program() -> list[str]:
    """As it was started, since a virtual environment's commands may not be on the path."""
    started = Path(sys.argv[0])
    if started.parts[-2:] == ("react_graph", "__main__.py"):
        return [sys.executable, "-m", "react_graph"]
    on_path = shutil.which(_NAME)
    if started.stem != _NAME or (on_path and Path(on_path).resolve() == started.resolve()):
        return [_NAME]
    return [sys.argv[0]]
