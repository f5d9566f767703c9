"""Starts and stops the embedded server.

It runs in a child process: llama.cpp cannot be interrupted, logs to the terminal, and takes its
process with it when it fails.
"""

import atexit
import json
import os
import secrets
import signal
import subprocess
import sys
import tempfile
import threading
from concurrent.futures import Future
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import IO

from react_graph.errors import ConfigError, MissingExtraError, ModelError
from react_graph.models.embedded.cpus import thread_count

# The package's folder goes last on the path, so that nothing beside it hides a library.
_BOOT = (
    f"import sys; sys.path.append({str(Path(__file__).parents[3])!r}); "
    "from react_graph.models.embedded.worker import main; main()"
)
_ENGINES: dict[tuple[Path | None, int], "Engine"] = {}


def engine_for(file: str | None, context_window: int) -> "Engine":
    """This process's one engine for a GGUF file, or for the default model. Nothing starts yet."""
    path = None if file is None else _gguf_path(file)
    modules = ("xllamacpp",) if path else ("xllamacpp", "gguf", "ml_dtypes", "safetensors")
    if not all(map(find_spec, modules)):
        raise MissingExtraError("The local model", "local")
    engine = Engine(path, context_window, thread_count())
    return _ENGINES.setdefault((path, context_window), engine)


def _gguf_path(file: str) -> Path:
    path = Path(os.path.realpath(os.path.expanduser(file)))  # noqa: PTH111  Path's may raise.
    try:
        if not path.is_file():
            raise ConfigError(f"There is no model file {file!r}.")
        with path.open("rb") as stream:
            if stream.read(4) != b"GGUF":
                raise ConfigError(f"The model file {file!r} is not in GGUF format.")
    except OSError as error:
        raise ConfigError(f"Cannot read the model file {file!r}: {error.strerror}.") from error
    return path


class Engine:
    """A server that starts when it is first wanted, and again if it has died."""

    def __init__(self, path: Path | None, context_window: int, threads: int) -> None:
        self.key = secrets.token_urlsafe(32)
        self._settings = {
            "path": path and str(path),
            "context_window": context_window,
            "threads": threads,
            "key": self.key,
        }
        self._lock = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None
        self._url: Future[str] = Future()

    def start(self) -> Future[str]:
        """Returns at once. The future gives the base URL when the server is ready."""
        with self._lock:
            if self._process is None or self._process.poll() is not None:
                self._spawn()
            return self._url

    def stop(self) -> None:
        if process := self._process:
            process.kill()
            process.wait()

    def interrupted(self) -> bool:
        """Whether Ctrl-C ended the server, in which case a request must not be tried again."""
        with suppress(subprocess.TimeoutExpired):
            return self._process is not None and self._process.wait(0.5) == -signal.SIGINT
        return False

    def _spawn(self) -> None:
        log = tempfile.TemporaryFile()  # noqa: SIM115  `_follow` closes it.
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", _BOOT],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
        )
        self._url = Future()
        self._url.set_running_or_notify_cancel()  # One waiter's cancellation must not reach others.
        arguments = (self._process, log, self._url)
        threading.Thread(target=self._follow, args=arguments, daemon=True).start()

    def _follow(self, process: subprocess.Popen[bytes], log: IO[bytes], url: Future[str]) -> None:
        with process, log:
            try:
                url.set_result(self._await_ready(process, log))
            except Exception as error:
                process.kill()
                process.wait()
                url.set_exception(error)
            process.wait()

    def _await_ready(self, process: subprocess.Popen[bytes], log: IO[bytes]) -> str:
        assert process.stdin and process.stdout
        # The key goes through a pipe, since other users can read a command line.
        with suppress(BrokenPipeError):
            os.write(process.stdin.fileno(), json.dumps(self._settings).encode() + b"\n")
        for line in process.stdout:
            kind, text = json.loads(line)
            if kind == "ready":
                return f"{text}/v1"
            if kind != "say":
                raise (ConfigError if kind == "config_error" else ModelError)(text)
            with suppress(OSError):
                print(text, file=sys.stderr, flush=True)
        if (status := process.wait()) == -signal.SIGINT:
            raise ModelError("The local model was interrupted while starting.")
        log.seek(0)
        last_words = log.read().decode(errors="replace").strip().rpartition("\n")[2]
        raise ModelError(f"The local model ended with status {status} while starting. {last_words}")


@atexit.register
def stop_engines() -> None:
    for engine in list(_ENGINES.values()):
        engine.stop()
