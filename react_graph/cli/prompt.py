"""`prompt`: run the real graph up to its first request, and print that request."""

import sys
from argparse import Namespace
from contextlib import suppress
from typing import Any

from react_graph.cli import exits
from react_graph.cli.assemble import graph_for
from react_graph.cli.settings import Settings
from react_graph.cli.toolbox import SAMPLES, open_toolbox
from react_graph.models.code_like import CodeLikeChatModel
from react_graph.models.load import default_dialect
from react_graph.testing import ScriptedModel
from react_graph.views.terminal.screen import Screen
from react_graph.views.terminal.text import as_json, plain


class _Asked(Exception):
    """The model has its prompt, so the run has done its job."""


def prompt(args: Namespace, settings: Settings) -> int:
    default, thoughts = default_dialect(settings.model)
    dialect: Any = settings.dialect or default
    listener = ScriptedModel([_Asked()] * settings.deepthink)
    toolbox = open_toolbox(settings, will_run=False)
    model = CodeLikeChatModel(model=listener, dialect=dialect, thoughts=thoughts)
    graph: Any = graph_for(settings, model, toolbox)
    with suppress(_Asked):
        graph.invoke(
            {"messages": [("user", args.question or "?")]}, context=toolbox.context_of(settings.as_)
        )
    *system, question = listener.prompts[0]
    parts = [("system", str(message.text)) for message in system]
    if dialect == "native":
        parts.append(
            ("tools", as_json(graph.agent.visible(toolbox.context_of(settings.as_)), indent=2))
        )
    if args.question:
        parts.append(("user", question.text))
    if toolbox.samples:
        Screen(sys.stderr).line(SAMPLES, "dim")
    headed = [f"──── {role} ────\n{text}" if len(parts) > 1 else text for role, text in parts]
    print(plain("\n\n".join(headed)))
    return exits.DONE
