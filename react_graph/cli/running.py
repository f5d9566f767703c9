"""`run`, `chat` and `resume`."""

import logging
import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from typing import Any

from react_graph.cli import decisions, exits, hints, store
from react_graph.cli.assemble import graph_for, model_for
from react_graph.cli.follow import InProcess, Runner
from react_graph.cli.settings import Settings
from react_graph.cli.toolbox import SAMPLES, open_toolbox
from react_graph.cli.turn import Turn, is_paused
from react_graph.errors import ConfigError, ThreadBusyError, UnknownThreadError
from react_graph.graph.state import Setup
from react_graph.runs import Run, Store
from react_graph.views.terminal.screen import Screen

_log = logging.getLogger("react_graph")


def run(args: Namespace, settings: Settings) -> int:
    screen, thread_id = Screen(sys.stderr), args.thread or store.new_thread_id()
    with _ready(settings, screen) as (saver, runner):
        turn = Turn(settings, saver, thread_id, screen, args.json, args.stop_after)
        _warn_if_unfinished(turn.run)
        return turn.ask(runner, args.question)


def chat(args: Namespace, settings: Settings) -> int:
    screen, thread_id = Screen(sys.stderr), args.thread or store.new_thread_id()
    code, turn = exits.DONE, None
    with _ready(settings, screen) as (saver, runner):
        if decisions.can_ask():
            screen.line(f"Thread {thread_id}. Ctrl-D or /exit leaves.", "dim")
        for question in _questions(screen):
            turn = Turn(settings, saver, thread_id, screen)
            _warn_if_unfinished(turn.run)
            if (code := turn.ask(runner, question)) == exits.PAUSED:
                return code
    if turn:
        hints.suggest(screen, settings, "To continue:", "chat", "--thread", thread_id)
    return code


def resume(args: Namespace, settings: Settings) -> int:
    screen = Screen(sys.stderr)
    given = [decisions.Decision(*one) for one in args.decisions]
    with store.opened(settings) as saver:
        turn = Turn(settings, saver, args.thread, screen, args.json, args.stop_after)
        if (run := turn.run) is None:
            raise UnknownThreadError(f"There is no thread {args.thread!r}. See react-graph runs.")
        if run.status == "running":
            raise ThreadBusyError(f"Thread {args.thread!r} is running in another process.")
        if given and not run.waiting:
            _log.warning("Nothing waits for a decision, so --%s is not used.", given[0].kind)
        if run.status == "done":
            return turn.report()
        if is_paused(run) and not given and not decisions.can_ask():
            code = turn.report()
            hints.remind_of_setup(screen, settings, run)
            return code
        decided = decisions.matched(run.waiting, given) if given and run.waiting else []
        with _ready(settings, screen, saver, run) as (_, runner):
            return turn.resume(runner, decided)


@contextmanager
def _ready(
    settings: Settings,
    screen: Screen,
    saver: Store | None = None,
    resuming: Run | None = None,
) -> Iterator[tuple[Store, Runner]]:
    """Build everything before a database is made, so that a mistake leaves none behind."""
    model, toolbox = model_for(settings), open_toolbox(settings)
    if resuming:
        _check_tools(resuming, toolbox.names)
        settings = _still_asking(settings, resuming, toolbox.names)
    graph: Any = graph_for(settings, model, toolbox)
    with nullcontext(saver) if saver else store.opened(settings, create=True) as graph.checkpointer:
        if resuming and resuming.setup:
            _warn_of_changes(resuming.setup, graph.agent.setup)
        if toolbox.samples:
            screen.line(SAMPLES, "dim")
        yield graph.checkpointer, InProcess(graph, toolbox.context)


def _questions(screen: Screen) -> Iterator[str]:
    while True:
        if decisions.can_ask():
            screen.line()
        try:
            line = decisions.read_line("> ").strip()
        except EOFError:
            screen.line()
            return
        if line in ("/exit", "/quit"):
            return
        if line:
            yield line


def _still_asking(settings: Settings, run: Run, tools: list[str]) -> Settings:
    """A turn that was started with --ask-before goes on asking, even if the flag is forgotten."""
    before = [name for name in run.setup["approve"] if name in tools] if run.setup else []
    return replace(settings, ask_before=(*dict.fromkeys([*settings.ask_before, *before]),))


def _check_tools(run: Run, names: list[str]) -> None:
    """Going on would spend a call that only lacks a flag."""
    for call in run.steps[-1].calls if run.steps else ():
        if call.result is None and call.name not in names:
            raise ConfigError(
                f"The run has an open call to {call.name}, and today's tools differ: they are "
                f"{', '.join(names)}. Give the tool settings that it ran with, such as --tools."
            )


def _warn_of_changes(then: Setup, now: Setup) -> None:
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


def _warn_if_unfinished(run: Run | None) -> None:
    if run and run.status not in ("done", "running"):
        _log.warning("The thread's last question is unfinished, and this one takes its place.")
