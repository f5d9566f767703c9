"""From the settings to a graph."""

from typing import Any

from langchain_core.language_models import BaseChatModel
from langgraph.graph.state import CompiledStateGraph
from langgraph.types import Checkpointer

from react_graph.cli.exits import UsageError
from react_graph.cli.settings import OPTIONS, Settings
from react_graph.cli.toolbox import Toolbox
from react_graph.graph.build import create_react_graph
from react_graph.graph.limits import Limits
from react_graph.models.load import load_model

Graph = CompiledStateGraph[Any, Any, Any, Any]


def model_for(settings: Settings) -> BaseChatModel:
    return load_model(
        settings.model,
        base_url=settings.base_url,
        temperature=settings.temperature,
        context_window=settings.context_window,
        dialect=settings.dialect,
        guided=None if settings.guide is None else settings.guide == "on",
    )


def graph_for(
    settings: Settings, model: BaseChatModel, toolbox: Toolbox, saver: Checkpointer = None
) -> Graph:
    if unknown := [name for name in settings.ask_before if name not in toolbox.names]:
        tools = ", ".join(toolbox.names)
        raise UsageError(f"--ask-before names {unknown[0]!r}, but the tools are {tools}.")
    limits = {one.name: getattr(settings, one.name) for one in OPTIONS if one.group == "limits"}
    return create_react_graph(
        model,
        toolbox.tools,
        system_prompt=settings.system_prompt,
        deepthink=settings.deepthink,
        limits=Limits(**{name: value for name, value in limits.items() if value is not None}),
        approve=settings.ask_before,
        checkpointer=saver,
    )
