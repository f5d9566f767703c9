"""Fetch one large file, so that an interruption loses nothing."""

import hashlib
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import httpx

from react_graph.errors import ModelError
from react_graph.models.urls import is_loopback, without_credentials

PAUSES = (1.0, 2.0, 4.0)
"""Seconds between attempts that gain nothing. An attempt that gains bytes starts them afresh."""


@dataclass(frozen=True)
class RemoteFile:
    name: str
    size: int
    sha256: str


def bytes_held(file: RemoteFile, folder: Path) -> int:
    """How much of `file` earlier attempts left in `folder`."""
    paths = (folder / file.name, _partial(file, folder))
    return next((path.stat().st_size for path in paths if path.exists()), 0)


def download(base_url: str, file: RemoteFile, folder: Path, progress: Callable[[], None]) -> None:
    """Put `file` in `folder`. It gets its name only when its checksum is right."""
    if (folder / file.name).exists():
        return
    url, partial = f"{base_url}/{file.name}", _partial(file, folder)
    pauses, most = iter(PAUSES), bytes_held(file, folder)
    while bytes_held(file, folder) < file.size:
        fault = _fetch_rest(url, file, folder, progress)
        if (held := bytes_held(file, folder)) > most:
            pauses, most = iter(PAUSES), held
        elif (pause := next(pauses, None)) is not None:
            time.sleep(pause)
        else:
            raise _failure(url, f"{fault}. Run again to continue from where it stopped")
    with partial.open("rb") as stream:
        digest = hashlib.file_digest(stream, "sha256").hexdigest()
    if digest != file.sha256:
        partial.unlink()
        raise _failure(url, "its checksum is wrong. Run again to fetch it afresh")
    partial.replace(folder / file.name)


def _partial(file: RemoteFile, folder: Path) -> Path:
    return folder / f"{file.name}.part"


def _fetch_rest(url: str, file: RemoteFile, folder: Path, progress: Callable[[], None]) -> str:
    """Add to the partial file. Returns why it stopped, in case that was too early."""
    # A range counts bytes as sent, so they must not be compressed.
    headers = {"Range": f"bytes={bytes_held(file, folder)}-", "Accept-Encoding": "identity"}
    try:
        with httpx.stream(
            "GET",
            url,
            headers=headers,
            follow_redirects=True,
            timeout=httpx.Timeout(120, connect=10),
            trust_env=not is_loopback(url),
        ) as response:
            status = response.status_code
            if status == 429 or status >= 500:
                return f"HTTP {status}"
            if not response.is_success:
                raise _failure(url, f"HTTP {status}. HF_ENDPOINT can name a mirror")
            # A server that ignores the range sends the whole file.
            with _partial(file, folder).open("ab" if status == 206 else "wb") as stream:
                for block in response.iter_bytes():
                    stream.write(block)
                    progress()
                    if stream.tell() > file.size:
                        break
    except httpx.RequestError as error:
        return str(error).rstrip(".") or type(error).__name__
    return "the file ended early"


def _failure(url: str, reason: str) -> ModelError:
    return ModelError(f"Cannot download {without_credentials(url)}: {reason}.")
