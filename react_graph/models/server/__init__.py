"""One client for every server that speaks OpenAI's chat API."""

from react_graph.models.server.model import ServerModel

__all__ = ["ServerModel"]
