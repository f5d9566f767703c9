"""The published models that we can run, and the cache of their converted weights."""

import os
import shutil
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout
from platformdirs import user_cache_path

from react_graph.errors import ConfigError
from react_graph.models.embedded.convert import SIZE_RATIOS, convert
from react_graph.models.embedded.download import RemoteFile, bytes_held, download
from react_graph.models.urls import checked_url, without_credentials

Say = Callable[[str], None]


@dataclass(frozen=True)
class Release:
    """One revision of a model on Hugging Face."""

    repository: str
    revision: str
    files: tuple[RemoteFile, ...]

    @property
    def name(self) -> str:
        return self.repository.rpartition("/")[2]

    @property
    def size(self) -> int:
        return sum(file.size for file in self.files)


def _smollm2(
    scale: str, revision: str, config: tuple[int, str], tensors: tuple[int, str]
) -> Release:
    tokenizer = "9ca9acddb6525a194ec8ac7a87f24fbba7232a9a15ffa1af0c1224fcd888e47c"
    template = "4ec77d44f62efeb38d7e044a1db318f6a939438425312dfa333b8382dbad98df"
    files = (
        RemoteFile("config.json", *config),
        RemoteFile("tokenizer.json", 2_104_556, tokenizer),
        RemoteFile("tokenizer_config.json", 3_764, template),
        RemoteFile("model.safetensors", *tensors),
    )
    return Release(f"HuggingFaceTB/SmolLM2-{scale}-Instruct", revision, files)


RELEASES = {
    "1.7B": _smollm2(
        "1.7B",
        "31b70e2e869a7173562077fd711b654946d38674",
        (908, "994f50b16abb4ae00880baefe03c10260b5bd608d2bf586f7056ca05a534feea"),
        (3_422_777_952, "f55217be716b6a997b97b9d8d7eb6fad02e00858f5010ec24f64603c3a98a0e8"),
    ),
    "360M": _smollm2(
        "360M",
        "a10cc1512eabd3dde888204e902eca88bddb4951",
        (846, "224f72354f10d617a359cc82ad15a3c96e866b9b2ffadb81997eeea9e88e22ee"),
        (723_674_912, "e6bffe7435d7ddc10fd3b9a9efd429dafbacb1cb17015fb5562664e7532bf86e"),
    ),
    "135M": _smollm2(
        "135M",
        "12fd25f77366fa6b3b4b768ec3050bf629380bac",
        (861, "8eb740e8bbe4cff95ea7b4588d17a2432deb16e8075bc5828ff7ba9be94d982a"),
        (269_060_552, "5af571cbf074e6d21a03528d2330792e532ca608f24ac70a143f6b369968ab8c"),
    ),
}


def ensure_weights(
    release: Release = RELEASES["1.7B"], quantisation: str = "Q8_0", *, say: Say
) -> Path:
    """Return the cached GGUF file, downloading and converting it first if need be."""
    if quantisation not in SIZE_RATIOS:
        raise ConfigError(f"Unknown quantisation {quantisation!r}: use {', '.join(SIZE_RATIOS)}.")
    cache = Path(os.environ.get("REACT_GRAPH_CACHE") or user_cache_path("react-graph")).expanduser()
    target = cache / f"{release.name}-{quantisation}.gguf"
    try:
        if not target.exists():
            cache.mkdir(parents=True, exist_ok=True)
            with _acquire(FileLock(cache / f"{release.name}.lock"), say):
                if not target.exists():
                    _build(release, quantisation, target, say)
    except OSError as error:
        raise ConfigError(
            f"Cannot write the model to {cache}: {error.strerror or error}. "
            "REACT_GRAPH_CACHE can name another folder."
        ) from error
    return target


def _acquire(lock: FileLock, say: Say) -> AbstractContextManager[object]:
    try:
        return lock.acquire(blocking=False)
    except Timeout:
        say("Waiting for another process that is preparing the model.")
        return lock.acquire()


def _build(release: Release, quantisation: str, target: Path, say: Say) -> None:
    hub = checked_url(os.environ.get("HF_ENDPOINT") or "https://huggingface.co", "HF_ENDPOINT")
    folder = target.with_name(f"{release.name}.download")
    folder.mkdir(exist_ok=True)
    partial = folder / "converted.part"
    partial.unlink(missing_ok=True)

    def held() -> int:
        return sum(bytes_held(file, folder) for file in release.files)

    converted_size = int(release.size * SIZE_RATIOS[quantisation])
    _check_space(folder, release.size - held() + converted_size)
    say(
        f"First use of the local model: downloading {release.repository} "
        f"({_amount(release.size)}, Apache-2.0) from {without_credentials(hub)}."
    )
    say(f"It is converted once, and about {_amount(converted_size)} stay in {target.parent}.")
    if held():
        say(f"Continuing after the {_amount(held())} already here.")
    url, report = f"{hub}/{release.repository}/resolve/{release.revision}", _Progress(say)
    for file in release.files:
        download(url, file, folder, lambda: report("Downloading", held(), release.size))
    report("Downloading", held(), release.size)
    convert(folder, partial, quantisation, lambda done, total: report("Converting", done, total))
    with partial.open("r+b") as stream:
        os.fsync(stream.fileno())  # Or a power cut could leave half a file under the final name.
    partial.replace(target)
    shutil.rmtree(folder)


def _check_space(folder: Path, needed: int) -> None:
    if (free := shutil.disk_usage(folder).free) < needed:
        raise ConfigError(
            f"The local model needs {_amount(needed)} of disk space, and {folder.parent} has "
            f"{_amount(free)}. Free some, or set REACT_GRAPH_CACHE to a folder on another disk."
        )


def _amount(size: int) -> str:
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{size / 1e6:.0f} MB"


class _Progress:
    """Says a line for each tenth done, and every 15 seconds when that is slow."""

    def __init__(self, say: Say) -> None:
        self._say = say
        self._last = ("", 0)
        self._due = 0.0

    def __call__(self, label: str, done: int, total: int) -> None:
        stage = (label, 10 * done // total)
        if stage != self._last or time.monotonic() > self._due:
            self._last, self._due = stage, time.monotonic() + 15
            self._say(f"{label}: {100 * done // total}%")
