"""Every setting, once. A flag beats REACT_GRAPH_NAME, which beats react-graph.toml."""

import os
import tomllib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from difflib import get_close_matches
from pathlib import Path
from typing import Any, Literal

from react_graph.cli import values
from react_graph.cli.exits import UsageError
from react_graph_tools.errors import SetupError

FILE = "react-graph.toml"
MAX_FILE_BYTES = 1_000_000
_PASTED = {
    "```": "a Markdown fence",
    "\xa0": "a no-break space",
    "\u3000": "a full-width space",
    "“": "curly quotes",
}

Group = Literal["storage", "model", "tools", "agent", "limits", "temporal", "worker"]


@dataclass(frozen=True)
class Option:
    name: str
    group: Group
    metavar: str
    help: str
    read: Callable[[object], Any]
    many: bool

    @property
    def key(self) -> str:
        return self.name.rstrip("_").replace("_", "-")

    @property
    def flag(self) -> str:
        return f"--{self.key}"

    @property
    def variable(self) -> str:
        return f"REACT_GRAPH_{self.key.replace('-', '_').upper()}"

    @property
    def is_the_workers(self) -> bool:
        """Whether, with --temporal, only a worker's value counts."""
        return self.group not in ("storage", "temporal") and self.name not in ("as_", "ask_before")


def option(
    group: Group,
    metavar: str,
    help: str,
    read: Callable[[object], Any] = values.word,
    default: Any = None,
) -> Any:
    """A default of `()` makes a setting that can be given several times."""
    return field(default=default, metadata={"option": (group, metavar, help, read, default == ())})


_COUNT, _SECONDS = values.whole(1), values.number()


# fmt: off
@dataclass(frozen=True, repr=False)
class Settings:
    db: str | None = option(
        "storage", "FILE|URL", "SQLite file or postgresql:// URL (default: in your data folder)")

    model: str = option(
        "model", "SPEC", "local (the default), local:FILE.gguf or PROVIDER:NAME", default="local")
    base_url: str | None = option(
        "model", "URL", "the server's address, in place of the provider's")
    dialect: Literal["json", "python", "native"] | None = option(
        "model", "NAME", "json, python or native", values.one_of("json", "python", "native"))
    guide: Literal["on", "off"] | None = option(
        "model", "on|off", "offer only the likely tools (on for local)", values.one_of("on", "off"))
    temperature: float | None = option(
        "model", "T", "sampling temperature", values.number(zero=True))
    context_window: int | None = option(
        "model", "TOKENS", "shorten old results to fit this window", _COUNT)

    tools: tuple[str, ...] = option(
        "tools", "MODULE:NAME", "a tool, a function or a list of them (repeatable)", default=())
    directory: str | None = option(
        "tools", "FILE|URL", "users and roles: JSON, YAML, CSV, SCIM or LDAP")
    roles: str | None = option(
        "tools", "FILE", "maps the directory's roles to privileges")
    as_: str | None = option(
        "tools", "USER", "run with this user's privileges from the directory")
    docs: str | None = option(
        "tools", "FOLDER", "search these documents")
    web_search: str | None = option(
        "tools", "SERVICE", "search online: wikipedia[:LANGUAGE] or quark[:ENGINE]")
    images: str | None = option(
        "tools", "SERVICE", "make images: openai[:MODEL] or dashscope[:MODEL]")

    ask_before: tuple[str, ...] = option(
        "agent", "TOOL", "wait for a person before this tool runs (repeatable)", default=())
    system_prompt: str | None = option(
        "agent", "TEXT", "your own instructions to the model", values.text)
    deepthink: int = option(
        "agent", "N", "sample N candidates for each step, and vote", _COUNT, default=1)

    max_steps: int | None = option(
        "limits", "N", "steps that call tools, for each question", _COUNT)
    max_tokens: int | None = option(
        "limits", "N", "tokens read and written, for each question", _COUNT)
    max_seconds: float | None = option(
        "limits", "SECONDS", "time in the model and tools, for each question", _SECONDS)
    tool_timeout: float | None = option(
        "limits", "SECONDS", "time for one call", _SECONDS)
    max_repeats: int | None = option(
        "limits", "N", "identical calls and results that count as a loop", values.whole(2))
    max_result_chars: int | None = option(
        "limits", "N", "cut a longer result", values.whole(100))

    temporal: str | None = option(
        "temporal", "ADDRESS", "run on workers, through the Temporal server at HOST:PORT",
        values.address)
    temporal_namespace: str | None = option(
        "temporal", "NAME", "its namespace (default: TEMPORAL_NAMESPACE, or default)")
    task_queue: str = option(
        "temporal", "NAME", "names a set of like workers (default: react-graph)",
        default="react-graph")

    concurrency: int = option(
        "worker", "N", "runs at once (default: 32)", _COUNT, default=32)
    drain_seconds: float = option(
        "worker", "SECONDS", "a call's time to finish, on SIGTERM or cancel (default: 25)",
        _SECONDS, default=25)

    origins: Mapping[str, Literal["flag", "variable", "file"]] = field(default_factory=dict)
    """Where each setting that is not at its default came from."""
# fmt: on


OPTIONS = [Option(one.name, *one.metadata["option"]) for one in fields(Settings) if one.metadata]


def load_settings(flags: Mapping[str, Any]) -> Settings:
    found = _from_file(Path(FILE))
    origins: dict[str, Any] = dict.fromkeys(found, "file")
    for one in OPTIONS:
        if (given := flags.get(one.name)) is not None:
            found[one.name], origins[one.name] = _read(one, given, one.flag), "flag"
        elif given := os.environ.get(one.variable, "").strip():
            found[one.name], origins[one.name] = _read(one, given, one.variable), "variable"
    return Settings(**found, origins=origins)


def _read(one: Option, given: object, where: str) -> Any:
    try:
        if not one.many:
            return one.read(given)
        items = map(one.read, given if isinstance(given, list) else [given])
        names = (name.strip() for item in items for name in item.split(","))
        return (*dict.fromkeys(filter(None, names)),)
    except ValueError as error:
        raise UsageError(f"{where} {error}.") from None


def _from_file(path: Path) -> dict[str, Any]:
    if not os.path.lexists(path):
        return {}
    from react_graph_tools.files import read_text

    text = ""
    try:
        table = tomllib.loads(text := read_text(path, max_bytes=MAX_FILE_BYTES))
    except SetupError as error:
        raise UsageError(error) from None
    except RecursionError:
        raise UsageError(f"{FILE} is nested too deeply.") from None
    except ValueError as error:
        cause = next((f" It holds {name}." for mark, name in _PASTED.items() if mark in text), "")
        raise UsageError(f"{FILE} is not valid TOML: {error}.{cause}") from None
    by_key, found = {one.key: one for one in OPTIONS}, {}
    for key, given in table.items():
        one = by_key.get(key.lower().replace("_", "-"))
        if one is None:
            raise UsageError(f"{FILE} has an unknown key {key!r:.60}. {_advice(key, given)}")
        if one.name in found:
            raise UsageError(f"{FILE} sets {one.key} twice.")
        if given != "":  # As with a variable, empty means unset.
            found[one.name] = _read(one, given, f"In {FILE}, {key}")
    return found


def _advice(key: str, given: object) -> str:
    if isinstance(given, dict):
        return "Settings go at the top of the file, under no [table]."
    if key.lower().endswith(("key", "token", "password")):
        return "Keys come only from the environment, such as OPENAI_API_KEY."
    near = get_close_matches(key.lower(), [one.key for one in OPTIONS], 1)
    return f"Did you mean {near[0]}?" if near else "The keys are the flags of react-graph run."
