"""With --temporal: send a run to the workers and follow it through the database, or cancel it."""

import asyncio
import logging
import sys
import time
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from typing import Any

from react_graph.cli import exits
from react_graph.cli.settings import OPTIONS, Settings
from react_graph.distributed import TemporalError, cancel_run, connect, wait_for_run
from react_graph.distributed.client import holdup, open_workflow, submit
from react_graph.distributed.requests import new_request, stored_run
from react_graph.errors import UnknownThreadError
from react_graph.runs import Run, Store, StoreUnavailableError
from react_graph.views.terminal.screen import Screen
from react_graph.views.terminal.trace import Event

_POLL_SECONDS = 0.2
_HOLDUP_SECONDS = 3

_log = logging.getLogger("react_graph")


def cancel(args: Namespace, settings: Settings) -> int:
    async def ask() -> bool:
        return await cancel_run(await client_for(settings), args.thread)

    if not asyncio.run(ask()):
        raise UnknownThreadError(f"Thread {args.thread!r} is not running on a worker, or queued.")
    Screen(sys.stderr).line(f"Thread {args.thread} has stopped.")
    return exits.DONE


async def client_for(settings: Settings) -> Any:
    if not settings.temporal:
        raise exits.UsageError("This command needs --temporal ADDRESS, such as localhost:7233.")
    return await connect(settings.temporal, namespace=settings.temporal_namespace)


def check_database(settings: Settings) -> None:
    if not (settings.db or "").startswith(("postgresql://", "postgres://")):
        raise exits.UsageError("Workers need --db postgresql://..., the same for every process.")


@contextmanager
def on_workers(settings: Settings, saver: Store) -> Iterator["OnWorkers"]:
    flags = (one for one in OPTIONS if settings.origins.get(one.name) == "flag")
    unused = [one.flag for one in flags if one.is_the_workers]
    with asyncio.Runner() as loop:
        client = loop.run(client_for(settings))
        if unused:
            _log.warning("The workers' own settings are used, in place of %s.", ", ".join(unused))
        yield OnWorkers(settings, saver, loop, client)


@dataclass(frozen=True)
class OnWorkers:
    settings: Settings
    saver: Store
    loop: asyncio.Runner
    client: Any

    def is_running(self, thread_id: str) -> bool:
        return self.loop.run(open_workflow(self.client, thread_id)) is not None

    def follow(self, thread_id: str, input: Any, stop_after: int | None) -> Iterator[Event]:
        before = stored_run(self.saver, thread_id)
        request = new_request(
            self.saver,
            thread_id,
            input,
            user=self.settings.as_,
            approve=self.settings.ask_before,
            stop_after=stop_after,
        )
        self.loop.run(submit(self.client, request, self.settings.task_queue))
        yield from self.watch(thread_id, before)

    def watch(self, thread_id: str, shown: Run | None) -> Iterator[Event]:
        """What a run adds to `shown`, until its workflow ends."""
        ending = self.loop.get_loop().create_task(wait_for_run(self.client, self.saver, thread_id))
        pause, moved = _POLL_SECONDS, time.monotonic()
        while not ending.done():
            self.loop.run(asyncio.wait([ending], timeout=pause))
            started = time.monotonic()
            with suppress(StoreUnavailableError):  # The workers wait for it too.
                if run := stored_run(self.saver, thread_id):
                    for event in _news(shown, run):
                        moved = started
                        yield event
                    shown = run
            # A long thread takes longer to read, and is read less often.
            pause = max(_POLL_SECONDS, 5 * (time.monotonic() - started))
            if started - moved > _HOLDUP_SECONDS and not ending.done():
                moved = started
                with suppress(TemporalError):
                    if why := self.loop.run(holdup(self.client, thread_id)):
                        _log.warning("%s", why)
        ending.result()


def _news(shown: Run | None, run: Run) -> Iterator[Event]:
    old = shown.steps if shown else ()
    known = {call.id for step in old[-1:] for call in step.calls if call.result is not None}
    for step in run.steps[max(len(old) - 1, 0) :]:
        is_new = step.number > len(old)
        if is_new:
            yield replace(step, calls=tuple(replace(call, result=None) for call in step.calls))
        yield from (c for c in step.calls if c.result is not None and (is_new or c.id not in known))
