"""A PostgreSQL server of the tests' own, on loopback. It needs `apt-get install postgresql`.

A test module that imports the `postgres` and `database` fixtures gets a new database for each test.
"""

import os
import shutil
import socket
import subprocess
import tempfile
import uuid
from contextlib import contextmanager
from pathlib import Path

import psycopg
import pytest

PASSWORD = "sample-secret"


def programs():
    """The directory that holds `initdb`, if there is one."""
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    found = debian[-1] if debian else shutil.which("initdb")
    return Path(found).parent if found else None


class Postgres:
    """As a context manager, a running server that is removed afterwards."""

    def __enter__(self):
        self._home = Path(tempfile.mkdtemp(prefix="react-graph-postgres-"))
        self._user = "nobody" if os.geteuid() == 0 else None  # It refuses to run as root.
        (self._home / "password").write_text(PASSWORD)
        if self._user:
            for path in (self._home, self._home / "password"):
                shutil.chown(path, self._user)
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        options = "--username=sample --pwfile=password --auth=md5 --no-sync --no-locale"
        self._run("initdb", *options.split(), "--encoding=UTF8")
        self.start()
        return self

    def __exit__(self, *_):
        self._run("pg_ctl", "stop", "--mode=immediate", check=False)
        shutil.rmtree(self._home)

    def start(self):
        options = f"-p {self.port} -h 127.0.0.1 -k '' -c fsync=off -c max_connections=200"
        self._run("pg_ctl", "start", "--wait", "--log=log", "-o", options)

    def stop(self):
        """As a crash would."""
        self._run("pg_ctl", "stop", "--wait", "--mode=immediate")

    def url(self, name="postgres"):
        return f"postgresql://sample:{PASSWORD}@127.0.0.1:{self.port}/{name}"

    @contextmanager
    def new_database(self):
        name = f"runs_{uuid.uuid4().hex[:8]}"
        self._execute(f"CREATE DATABASE {name}")
        yield self.url(name)
        self._execute(f"DROP DATABASE {name} WITH (FORCE)")

    def _execute(self, statement):
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(statement)

    def _run(self, program, *arguments, check=True):
        done = subprocess.run(
            [programs() / program, "--pgdata=data", *arguments],
            cwd=self._home,
            user=self._user,
            capture_output=True,
            text=True,
        )
        assert not check or done.returncode == 0, done.stdout + done.stderr


@pytest.fixture(scope="module")
def postgres(missing):
    if programs() is None:
        missing("PostgreSQL is not installed: apt-get install postgresql")
    with Postgres() as server:
        yield server


@pytest.fixture
def database(postgres):
    with postgres.new_database() as url:
        yield url
