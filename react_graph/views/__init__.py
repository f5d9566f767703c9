"""Ways to see a graph and its runs, all offline. Names load on first use."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from react_graph.views.diagram import Diagram, draw, draw_run
    from react_graph.views.web import page

__all__ = ["Diagram", "draw", "draw_run", "page"]

_HOMES = {"Diagram": "diagram", "draw": "diagram", "draw_run": "diagram", "page": "web"}


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
