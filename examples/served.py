"""The graph that `langgraph dev` serves."""

import os

from react_graph import create_react_graph, load_model
from react_graph_tools import calculator, identity_tools, search_tool

model = load_model(
    os.environ.get("REACT_GRAPH_MODEL", "local"), base_url=os.environ.get("REACT_GRAPH_BASE_URL")
)
graph = create_react_graph(model, [*identity_tools(), search_tool(), calculator])
