import pytest

from react_graph_tools import web
from tests.tools.services.loopback import Loopback


@pytest.fixture(autouse=True)
def _quick_and_apart(monkeypatch):
    monkeypatch.setattr(web, "FIRST_WAIT", 0.001)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")


@pytest.fixture
def server():
    with Loopback() as server:
        yield server
        server.shutdown()
