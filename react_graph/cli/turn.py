"""Take one question as far as it goes: follow the run, put its pauses to a person, and report."""

import os
import sys
from collections.abc import Iterator
from contextlib import redirect_stdout, suppress
from dataclasses import asdict, dataclass, replace
from typing import Any, NoReturn

from pydantic import ValidationError

from react_graph.cli import decisions, exits, hints
from react_graph.cli.decisions import Decided
from react_graph.cli.follow import Runner
from react_graph.cli.output import print_json
from react_graph.cli.settings import Settings
from react_graph.errors import ModelError, ThreadBusyError, UnknownThreadError
from react_graph.protocol.toolset import faults
from react_graph.runs import Run, Store, StoreUnavailableError, read_run
from react_graph.views.terminal.report import STOPS, show_totals
from react_graph.views.terminal.rows import Rows
from react_graph.views.terminal.screen import Screen
from react_graph.views.terminal.trace import Event, Trace


@dataclass
class Turn:
    settings: Settings
    saver: Store
    thread_id: str
    screen: Screen
    json: bool = False
    stop_after: int | None = None

    def __post_init__(self) -> None:
        self.run = self._read()
        """As it was last read. None for a new thread."""
        self._trace = Trace(self.screen, None if self.json else sys.stdout)
        self._steps_before = _steps_done(self.run)
        self._is_on_a_worker = False
        self._edits: Decided = []
        """Decisions with an edit, which are shown only once the run has accepted them."""

    def ask(self, runner: Runner, question: str) -> int:
        return self._go(runner, {"messages": [("user", question)]}, [])

    def resume(self, runner: Runner, decided: Decided) -> int:
        if any(decision.kind == "edit" for _, decision in decided):
            self._edits = decided
        elif self.run and (decided or not self.run.waiting):
            self._recap(self.run, decided)
        return self._go(runner, None, decided)

    def join(self, runner: Runner, events: Iterator[Event]) -> int:
        """Follow a run that a worker has already."""
        if self.run:
            self._recap(self.run, [])
        return self._go(runner, None, [], events)

    def report(self) -> int:
        """Print how the run stands, and return the exit code."""
        run = self.run
        assert run
        if self.json:
            print_json(asdict(run))
        if run.status != "done":
            self._paused(run, "Paused" if run.waiting else "Stopped")
            return exits.PAUSED
        self._trace.answer(run.answer or "")
        limit = STOPS.get(run.stop_reason or "")
        show_totals(self.screen, run, limit or "Done", "yellow" if limit else "green")
        return exits.FAILED if limit else exits.DONE

    def _go(
        self, runner: Runner, input: Any, decided: Decided, joined: Iterator[Event] | None = None
    ) -> int:
        before = self.run
        try:
            if joined:
                self._show(joined)
            # A call in doubt becomes a pause only once the graph has put the question.
            elif input or not before or not is_paused(before):
                decided = decisions.still_waiting(decided, self._follow(runner, input).waiting)
            self._settle(runner, decided)
        except KeyboardInterrupt:
            self._abandon()
        except Exception as error:
            self._failed(error, before)
            raise
        return self.report()

    def _settle(self, runner: Runner, decided: Decided) -> None:
        while self.run and self.run.waiting:
            is_typed = not decided
            if is_typed and decisions.can_ask():
                decided = decisions.ask(self.screen, self.run.waiting)
            if not decided:
                return
            try:
                self._follow(runner, decisions.as_command(decided))
            except ValidationError as error:
                if not is_typed:
                    fault = faults(error).rstrip(".")
                    raise exits.UsageError(f"{fault}. The run still waits.") from None
                Rows(self.screen).row("error", faults(error), "red")
                self.run, self._is_on_a_worker = self._read(), False
            decided = self._edits = []

    def _recap(self, run: Run, decided: Decided) -> None:
        """Show the calls whose results are about to appear."""
        if not run.steps or all(call.result is not None for call in run.steps[-1].calls):
            return
        calls = {call.id: call for call in run.steps[-1].calls}
        for one, (kind, value) in decided:
            if one.call and one.reason != "interrupt":
                args = value if kind == "edit" and isinstance(value, dict) else one.call.args
                calls[one.call.id] = replace(one.call, args=args, decision=kind)
        rows = Rows(self.screen)
        rows.number = run.steps[-1].number
        self.screen.line()
        rows.calls([*calls.values()])

    def _follow(self, runner: Runner, input: Any) -> Run:
        done = _steps_done(self.run) - self._steps_before
        left = self.stop_after and max(self.stop_after - done, 1)
        return self._show(runner.follow(self.thread_id, input, left), isinstance(input, dict))

    def _show(self, events: Iterator[Event], is_question: bool = False) -> Run:
        last = self.run.steps[-1] if self.run and self.run.steps else None
        if last and is_question:  # A new question closes the calls that were open.
            last = replace(last, calls=())
        self._is_on_a_worker = bool(self.settings.temporal)
        with redirect_stdout(sys.stderr):  # What a tool prints is no part of the answer.
            try:
                self._trace.start(last)
                for event in events:
                    if self._edits and self.run:
                        self._recap(self.run, self._edits)
                        self._edits = []
                    self._trace.show(event)
            finally:
                self._trace.stop()
        self._is_on_a_worker = False
        self.run = read_run(self.saver, self.thread_id)
        return self.run

    def _read(self) -> Run | None:
        try:
            return read_run(self.saver, self.thread_id)
        except UnknownThreadError:
            return None

    def _paused(self, run: Run, word: str) -> None:
        if run.waiting and not decisions.can_ask():
            self.screen.line()
            Rows(self.screen).all_waiting(run.waiting)
        show_totals(self.screen, run, word, "yellow")
        hints.how_to_resume(self.screen, self.settings, run)

    def _failed(self, error: Exception, before: Run | None) -> None:
        """`main` prints the error. If there are steps to keep, the way to go on comes first."""
        if isinstance(error, ThreadBusyError | exits.UsageError | BrokenPipeError):
            return
        with suppress(Exception):  # The store itself may be what failed.
            run = self._read()
            if run and run.status != "done":
                if self.json:
                    print_json(asdict(run))
                may_pass = isinstance(error, ModelError | StoreUnavailableError)
                if run.status == "running" and self._is_on_a_worker:
                    hints.how_to_follow(self.screen, self.settings, self.thread_id)
                elif run.steps and (may_pass or run.steps != (before.steps if before else ())):
                    self._paused(run, "Failed")

    def _abandon(self) -> NoReturn:
        """Python would wait for a thread that is stuck in a tool. The store is safe as it is."""
        try:
            self.screen.line()
            run = self._read()
            if run and run.status == "running" and not self._is_on_a_worker:
                run = replace(run, status="interrupted")
            if run and self.json:
                print_json(asdict(run))
            if self._is_on_a_worker:
                hints.how_to_follow(self.screen, self.settings, self.thread_id)
            elif run and run.status != "done":
                self._paused(run, "Interrupted")
            sys.stdout.flush()
        finally:
            os._exit(exits.INTERRUPTED)


def is_paused(run: Run) -> bool:
    """Whether every open question has been put, so that only decisions can move the run on."""
    return bool(run.waiting) and all(one.interrupt_id for one in run.waiting)


def _steps_done(run: Run | None) -> int:
    acting = [step for step in run.steps if step.calls] if run else []
    return sum(all(call.result is not None for call in step.calls) for step in acting)
