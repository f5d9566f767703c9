"""LangChain's own conformance suites, on every tool and back end."""

import pytest
from langchain_core.documents import Document
from langchain_core.runnables import RunnableLambda
from langchain_tests.integration_tests import ToolsIntegrationTests
from langchain_tests.unit_tests import ToolsUnitTests

from react_graph_tools import calculator, image_tool, search_tool
from tests.tools.services.loopback import OPENAI_IMAGE, QUARK_PAGES, WIKIPEDIA_PAGES

TOOLS = {
    "calculator": (None, lambda _: calculator),
    "folder": (None, lambda _: search_tool()),
    "retriever": (None, lambda _: search_tool(RunnableLambda(lambda q: [Document(q)]))),
    "quark": (QUARK_PAGES, lambda web: search_tool("web:quark", **web)),
    "wikipedia": (WIKIPEDIA_PAGES, lambda web: search_tool("web:wikipedia", **web)),
    "image_gen": (OPENAI_IMAGE, lambda web: image_tool("openai", **web)),
}


class EachTool:
    @pytest.fixture(autouse=True, params=TOOLS)
    def _build(self, request, server):
        reply, build = TOOLS[request.param]
        server.play(reply)
        self.built = build({"base_url": server.url, "api_key": "k"})

    @property
    def tool_constructor(self):
        return self.built

    @property
    def tool_invoke_params_example(self):
        return dict.fromkeys(self.built.args, "25")


class TestUnit(EachTool, ToolsUnitTests):
    pass


class TestIntegration(EachTool, ToolsIntegrationTests):
    pass
