"""`diagram` and `view`. Neither loads a model."""

import re
import sys
from argparse import Namespace
from functools import partial

from react_graph import views
from react_graph.cli import exits, hints, store
from react_graph.cli.assemble import graph_for
from react_graph.cli.output import print_bytes, writing
from react_graph.cli.settings import Settings
from react_graph.cli.toolbox import open_toolbox
from react_graph.runs import read_run
from react_graph.runs.types import Run
from react_graph.testing import ScriptedModel


def diagram(args: Namespace, settings: Settings) -> int:
    output = None if args.output == "-" else args.output
    if args.format == "png" and not output and sys.stdout.isatty():
        raise exits.UsageError("A PNG cannot be shown in a terminal. Name a file with -o.")
    if args.thread:
        drawn = views.draw_run(_read(settings, args.thread))
    else:
        toolbox = open_toolbox(settings, will_run=False)
        drawn = views.draw(graph_for(settings, ScriptedModel([]), toolbox))
    if output and not args.format:
        with writing(output) as path:
            drawn.save(path)
    else:
        _deliver(getattr(drawn, args.format or "mermaid")(), output)
    return exits.DONE


def view(args: Namespace, settings: Settings) -> int:
    html = views.page(_read(settings, args.thread), command=partial(hints.command, settings))
    # A thread's id is anyone's text, so it must not choose the folder.
    default = re.sub(r"[^\w-]", "_", args.thread)[:60] + ".html"
    _deliver(html, None if args.output == "-" else args.output or default)
    return exits.DONE


def _read(settings: Settings, thread_id: str) -> Run:
    with store.opened(settings) as saver:
        return read_run(saver, thread_id)


def _deliver(document: str | bytes, output: str | None) -> None:
    data = document.encode(errors="replace") if isinstance(document, str) else document
    if output is None:
        print_bytes(data)
        return
    with writing(output) as path:
        path.write_bytes(data)
