"""From the settings to tools and privileges. Sample data is never mixed with a user's own."""

import os
import sys
import traceback
from contextlib import redirect_stdout
from dataclasses import dataclass
from difflib import get_close_matches
from importlib import import_module, invalidate_caches
from pathlib import Path
from typing import Any

from langchain_core.tools import BaseTool

import react_graph_tools as shipped
from react_graph.cli.exits import UsageError
from react_graph.cli.settings import Settings
from react_graph.cli.values import local_path
from react_graph.errors import ConfigError

SAMPLES = "Using the sample directory and documents. For your own: --directory, --docs or --tools."
_NO_DIRECTORY = "--as needs --directory. Sample users hold no privileges over your tools."


@dataclass(frozen=True)
class Toolbox:
    tools: list[Any]
    directory: Any
    """None if the settings name none."""
    samples: bool

    def context_of(self, user: str | None) -> dict[str, Any] | None:
        if user and self.directory is None:
            raise UsageError(_NO_DIRECTORY)
        return {"privileges": sorted(self.directory.privileges_of(user))} if user else None

    @property
    def names(self) -> list[str]:
        named = ("name" if isinstance(tool, BaseTool) else "__name__" for tool in self.tools)
        return [getattr(*pair, "") for pair in zip(self.tools, named, strict=True)]


def open_toolbox(settings: Settings, *, will_run: bool = True) -> Toolbox:
    """Tools that will only be described need no key."""
    s = settings
    samples = not (s.tools or s.directory or s.docs or s.web_search or s.images)
    if s.roles and not s.directory:
        raise UsageError("--roles needs --directory, which says whose roles they are.")
    if s.as_ and not (s.directory or samples):
        raise UsageError(_NO_DIRECTORY)
    key = None if will_run else "unused"
    tools: list[Any] = []
    directory = None
    if samples or s.directory:
        # Every directory has the same three tools, so the sample can stand in for a server's.
        stand_in = not will_run and not s.as_ and "://" in (s.directory or "")
        directory = (
            shipped.open_directory()
            if stand_in
            else shipped.open_directory(s.directory, roles=s.roles)
        )
        tools += shipped.identity_tools(directory)
    if samples or s.docs:
        tools.append(shipped.search_tool(local_path(s.docs) if s.docs else None))
    if s.web_search:
        web = shipped.search_tool(f"web:{s.web_search.removeprefix('web:')}", api_key=key)
        clashes = s.docs and web.name == "search"
        tools.append(web.model_copy(update={"name": "web_search"}) if clashes else web)
    if s.images:
        tools.append(shipped.image_tool(s.images, api_key=key))
    if not s.tools:
        tools.append(shipped.calculator)
    return Toolbox(
        [*tools, *(tool for spec in s.tools for tool in _import(spec))], directory, samples
    )


def _import(spec: str) -> list[Any]:
    name, _, attribute = spec.rpartition(":")
    name = name.removeprefix("./").removesuffix(".py").replace("/", ".")
    if not (all(name.split(".")) and attribute):
        raise UsageError(f"--tools takes MODULE:NAME, such as tools:lookup, not {spec!r}.")
    if (here := str(Path.cwd())) not in sys.path:
        sys.path.insert(0, here)
    invalidate_caches()
    try:
        with redirect_stdout(sys.stderr):
            module = import_module(name)
    except (Exception, SystemExit) as error:
        if os.environ.get("REACT_GRAPH_DEBUG"):
            raise
        cause = f"{type(error).__name__}: {error}{_place(error, here)}"
        raise ConfigError(f"--tools cannot import {name}. {cause}") from None
    if not hasattr(module, attribute):
        near = get_close_matches(attribute, dir(module), 1)
        advice = f" Did you mean {near[0]}?" if near else ""
        raise ConfigError(f"--tools found no {attribute!r} in the module {name}.{advice}")
    found = getattr(module, attribute)
    tools = [*found] if isinstance(found, list | tuple) else [found]
    for tool in tools:
        if not (isinstance(tool, BaseTool) or callable(tool)):
            kind = type(tool).__name__
            raise ConfigError(f"--tools {spec} must give tools or functions, but gives a {kind}.")
    return tools


def _place(error: BaseException, folder: str) -> str:
    """The last line of the user's own code that the error passed through."""
    frames = traceback.extract_tb(error.__traceback__)[1:]
    own = [f for f in frames if f.filename.startswith(folder) and "site-packages" not in f.filename]
    return f" ({Path(own[-1].filename).name}, line {own[-1].lineno})" if own else ""
