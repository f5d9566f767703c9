"""`worker`: serve the graph that the settings describe."""

import asyncio
import logging
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache
from typing import Any

from react_graph.cli import exits, resuming, store
from react_graph.cli.assemble import Graph, graph_for, model_for
from react_graph.cli.remote import check_database, client_for
from react_graph.cli.settings import Settings
from react_graph.cli.toolbox import SAMPLES, open_toolbox
from react_graph.distributed.worker import work
from react_graph.distributed.workflow import Request
from react_graph.errors import ConfigError
from react_graph.runs import read_run
from react_graph_tools.errors import SetupError

_log = logging.getLogger("react_graph")


def worker(args: Namespace, settings: Settings) -> int:
    check_database(settings)
    with asyncio.Runner() as loop:
        client = loop.run(client_for(settings))
        model, toolbox = model_for(settings), open_toolbox(settings)

        @lru_cache(maxsize=16)
        def graph_asking(before: tuple[str, ...]) -> Graph:
            return graph_for(replace(settings, ask_before=before), model, toolbox)

        def prepare(request: Request, input: Any) -> tuple[Graph, Any]:
            before = [*settings.ask_before, *request.approve]
            if not isinstance(input, dict):
                run = read_run(saver, request.thread_id)
                resuming.check_tools(run, toolbox.names)
                before += resuming.asked_before(run, toolbox.names)
            try:
                context = toolbox.context_of(request.user or settings.as_)
            except SetupError as error:
                raise ConfigError(str(error)) from None
            return graph_asking(tuple(sorted({*before}))), context

        # A mistake shows now, and not in each run.
        graph_asking(tuple(sorted(settings.ask_before)))
        toolbox.context_of(settings.as_)
        with store.opened(settings, create=True) as saver, _logging():
            if toolbox.samples:
                _log.info(SAMPLES)
            s = settings
            loop.run(work(client, saver, prepare, s.task_queue, s.concurrency, s.drain_seconds))
    return exits.DONE


@contextmanager
def _logging() -> Iterator[None]:
    """A service logs each line, with its time. The SDK would add a traceback to each of ours."""
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))
    logging.getLogger("temporalio.activity").setLevel(logging.ERROR)
    handlers, level, _log.handlers = _log.handlers, _log.level, [handler]
    _log.setLevel(logging.INFO)
    try:
        yield
    finally:
        _log.handlers = handlers
        _log.setLevel(level)
