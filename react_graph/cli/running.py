"""`run`, `chat` and `resume`."""

import logging
import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from react_graph.cli import decisions, exits, hints, resuming, store
from react_graph.cli.assemble import graph_for, model_for
from react_graph.cli.follow import InProcess, Runner
from react_graph.cli.settings import Settings
from react_graph.cli.toolbox import SAMPLES, open_toolbox
from react_graph.cli.turn import Turn, is_paused
from react_graph.errors import ThreadBusyError, UnknownThreadError
from react_graph.runs import Run, Store
from react_graph.runs.store import busy
from react_graph.views.terminal.screen import Screen

if TYPE_CHECKING:
    from react_graph.cli.remote import OnWorkers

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
    with ExitStack() as stack:
        if settings.temporal:
            saver, workers = stack.enter_context(_on_workers(settings, create=False))
        else:
            saver, workers = stack.enter_context(store.opened(settings)), None
        is_on_a_worker = workers and workers.is_running(args.thread)
        turn = Turn(settings, saver, args.thread, screen, args.json, args.stop_after)
        if workers and is_on_a_worker:
            if given or args.stop_after:
                raise busy(args.thread)
            return turn.join(workers, workers.watch(args.thread, turn.run))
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
        if workers:
            return turn.resume(workers, decided)
        with _ready(settings, screen, saver, run) as (_, runner):
            return turn.resume(runner, decided)


@contextmanager
def _ready(
    settings: Settings,
    screen: Screen,
    saver: Store | None = None,
    run: Run | None = None,
) -> Iterator[tuple[Store, Runner]]:
    """Build everything before a database is made, so that a mistake leaves none behind."""
    if settings.temporal:
        with _on_workers(settings, create=True) as ready:
            yield ready
        return
    model, toolbox = model_for(settings), open_toolbox(settings)
    if run:
        resuming.check_tools(run, toolbox.names)
        before = [*settings.ask_before, *resuming.asked_before(run, toolbox.names)]
        settings = replace(settings, ask_before=(*dict.fromkeys(before),))
    graph: Any = graph_for(settings, model, toolbox)
    context = toolbox.context_of(settings.as_)
    with nullcontext(saver) if saver else store.opened(settings, create=True) as graph.checkpointer:
        if run and run.setup:
            resuming.warn_of_changes(run.setup, graph.agent.setup)
        if toolbox.samples:
            screen.line(SAMPLES, "dim")
        yield graph.checkpointer, InProcess(graph, context)


@contextmanager
def _on_workers(settings: Settings, *, create: bool) -> Iterator[tuple[Store, "OnWorkers"]]:
    from react_graph.cli.remote import check_database, on_workers

    check_database(settings)
    with store.opened(settings, create=create) as saver, on_workers(settings, saver) as workers:
        yield saver, workers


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


def _warn_if_unfinished(run: Run | None) -> None:
    if run and run.status not in ("done", "running"):
        _log.warning("The thread's last question is unfinished, and this one takes its place.")
