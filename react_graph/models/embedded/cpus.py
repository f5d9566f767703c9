"""How many threads the embedded model gets. More than there are CPUs makes it crawl."""

import os
from contextlib import suppress
from pathlib import Path

from react_graph.errors import ConfigError

MAX_THREADS = 512


def thread_count(system: Path = Path("/")) -> int:
    """REACT_GRAPH_THREADS, or else the cores that affinity and container quotas leave us."""
    if not (text := os.environ.get("REACT_GRAPH_THREADS", "").strip()):
        return max(1, min([_cores(system), *_quotas(system), MAX_THREADS]))
    if not text.isdecimal() or not 1 <= int(text) <= MAX_THREADS:
        raise ConfigError(f"REACT_GRAPH_THREADS must be from 1 to {MAX_THREADS}, not {text!r}.")
    return int(text)


def _cores(system: Path) -> int:
    if not hasattr(os, "sched_getaffinity"):
        # The other half are usually hyperthreads or efficiency cores, which only slow it down.
        return (os.cpu_count() or 2) // 2
    allowed = os.sched_getaffinity(0)
    topology = system / "sys/devices/system/cpu"
    cores = {_read(topology / f"cpu{cpu}/topology/thread_siblings_list") or cpu for cpu in allowed}
    # A virtual machine's few CPUs may be shown as one core's threads, and still all help.
    return max(len(cores), min(len(allowed), 4))


def _quotas(system: Path) -> list[int]:
    root = system / "sys/fs/cgroup"
    own = Path(_read(system / "proc/self/cgroup").rpartition("0::/")[2])
    limits = [_read(root / group / "cpu.max").split() for group in (own, *own.parents)]
    limits.append([_read(root / f"cpu/cpu.cfs_{name}_us") for name in ("quota", "period")])
    return [int(pair[0]) // int(pair[1]) for pair in limits if pair and "".join(pair).isdecimal()]


def _read(path: Path) -> str:
    with suppress(OSError):
        return path.read_text().strip()
    return ""
