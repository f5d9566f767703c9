import sys
from contextlib import ExitStack
from dataclasses import dataclass

import pytest

from react_graph.cli import main
from tests.cli.script import TOOLS
from tests.models.loopback import ChatServer


@dataclass
class Result:
    code: int
    out: str
    err: str


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    """A user's folder, with a tools.py of their own."""
    folder = tmp_path / "project"
    folder.mkdir()
    (folder / "tools.py").write_text(TOOLS)
    monkeypatch.chdir(folder)
    monkeypatch.setattr(sys, "path", [*sys.path])
    for name in ("NO_COLOR", "FORCE_COLOR", "OPENAI_BASE_URL"):
        monkeypatch.delenv(name, raising=False)
    yield folder
    sys.modules.pop("tools", None)


@pytest.fixture
def cli(capsys):
    def run(*words):
        code = main([*map(str, words)])
        return Result(code, *capsys.readouterr())

    return run


@pytest.fixture
def serve(monkeypatch):
    """Start a model with this script, and name it in the environment."""
    with ExitStack() as stack:

        def start(*script, **options):
            server = stack.enter_context(ChatServer(*script, **options))
            monkeypatch.setenv("REACT_GRAPH_MODEL", "openai:x")
            monkeypatch.setenv("REACT_GRAPH_BASE_URL", server.url)
            return server

        yield start
