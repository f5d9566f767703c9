"""Temporal's development server, on loopback. `.ci/install-services` installs it."""

import os
import select
import shutil
import socket
import subprocess
from pathlib import Path

import pytest

_OWN = Path(__file__).parents[2] / ".services/bin"


def program():
    return shutil.which("temporal", path=_OWN) or shutil.which("temporal")


class Temporal:
    """As a context manager, a running server. It keeps its state in memory."""

    def __enter__(self):
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.address = f"127.0.0.1:{self.port}"
        options = f"server start-dev --headless --ip 127.0.0.1 --port {self.port} --log-level never"
        no_telemetry = ["--dynamic-config-value", "frontend.enableServerVersionCheck=false"]
        self.process = subprocess.Popen(
            [program(), *options.split(), *no_telemetry],
            env={**os.environ, "TEMPORAL_VERSION_CHECK_DISABLED": "1"},
            stdout=subprocess.PIPE,
            text=True,
        )
        # It prints nothing until it serves.
        if not select.select([self.process.stdout], [], [], 90)[0] or not self.process.stdout.read(
            1
        ):
            self.__exit__()
            raise RuntimeError("Temporal's server did not start.")
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.communicate()


@pytest.fixture(scope="module")
def temporal(missing):
    if program() is None:
        missing("The temporal command is not installed: run .ci/install-services")
    with Temporal() as server:
        yield server


@pytest.fixture(autouse=True)
def no_temporal_settings(monkeypatch, tmp_path):
    for name in [name for name in os.environ if name.startswith("TEMPORAL_")]:
        monkeypatch.delenv(name)
    (tmp_path / "temporal.toml").touch()
    monkeypatch.setenv("TEMPORAL_CONFIG_FILE", str(tmp_path / "temporal.toml"))
