"""Send runs through Temporal to 4 workers that keep being killed, and to 4, 2 and 1 in peace.

    python -m benchmarks.workers [--runs 1000]

It starts its own Temporal and PostgreSQL on loopback (.ci/install-services), and needs Linux. A run
is five calls and an answer, from a model that takes 200 ms. Each call appends to a ledger file, and
no call in doubt is approved, so a line that is there twice was repeated silently.
"""

import argparse
import asyncio
import itertools
import multiprocessing
import os
import statistics
import sys
import tempfile
import time
import uuid
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from langchain_core.messages import BaseMessage

from react_graph import create_react_graph, open_checkpointer
from react_graph.distributed import connect, serve, start_run, wait_for_run
from react_graph.distributed.worker import CONCURRENCY
from react_graph.errors import ReactGraphError
from react_graph.runs import Run, Store
from react_graph.testing import ScriptedModel
from tests.integration.postgres import Postgres
from tests.integration.temporal import Temporal

STEPS, MODEL_SECONDS, KILL_SECONDS, LONE_RUNS = 5, 0.2, 5, 10

# A fresh interpreter would spend seconds on imports after each kill.
_PROCESSES = multiprocessing.get_context("forkserver")
_PROCESSES.set_forkserver_preload(
    ["react_graph.distributed", "react_graph.graph.build", "react_graph.runs.postgres", "pytest"]
)


@dataclass(frozen=True)
class Site:
    address: str
    database: str
    ledger: Path
    queue: str

    def graph(self, saver: Store) -> Any:
        def pay(invoice: str) -> str:
            """Pay an invoice."""
            with self.ledger.open("a") as ledger:
                ledger.write(f"{invoice}\n")
            return f"paid {invoice}"

        return create_react_graph(ScriptedModel(_model), [pay], checkpointer=saver)

    async def run(self, client: Any, saver: Store) -> Run:
        thread = uuid.uuid4().hex
        await start_run(client, saver, thread, _question(thread), task_queue=self.queue)
        return await wait_for_run(client, saver, thread)


def _question(thread: str) -> dict[str, Any]:
    return {"messages": [("user", f"Pay {thread}")]}


def _model(prompt: list[BaseMessage]) -> dict[str, Any]:
    time.sleep(MODEL_SECONDS)
    step = sum(message.type == "ai" for message in prompt)
    if step == STEPS:
        return {"final_answer": "done"}
    thread = prompt[1].text.partition("Pay ")[2][:32]
    return {"action": {"name": "pay", "parameters": {"invoice": f"{thread}-{step}"}}}


def _work(site: Site) -> None:
    async def work() -> None:
        with open_checkpointer(site.database) as saver:
            await serve(await connect(site.address), site.graph(saver), task_queue=site.queue)

    asyncio.run(work())


class Fleet:
    def __init__(self, site: Site, size: int) -> None:
        self.site, self.kills, self._spent = site, 0, 0.0
        self.workers = [self._spawn() for _ in range(size)]

    def _spawn(self) -> Any:
        (worker := _PROCESSES.Process(target=_work, args=(self.site,), daemon=True)).start()
        return worker

    async def kill_in_turn(self) -> None:
        for index in itertools.cycle(range(len(self.workers))):
            await asyncio.sleep(KILL_SECONDS)
            self._spent += _cpu(self.workers[index].pid)
            self.workers[index].kill()
            self.workers[index] = self._spawn()
            self.kills += 1

    def cpu(self) -> float:
        return self._spent + sum(_cpu(worker.pid) for worker in self.workers)

    def megabytes(self) -> int:
        pages = (Path(f"/proc/{one.pid}/statm").read_text().split()[1] for one in self.workers)
        return round(max(map(int, pages)) * os.sysconf("SC_PAGE_SIZE") / 1e6)


def _cpu(pid: int) -> float:
    """The seconds that a process and its children, living or not, have used."""
    total = 0
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            fields = stat.read_text().rpartition(")")[2].split()
            if str(pid) in (stat.parent.name, fields[1]):
                total += sum(map(int, fields[11:15]))
    return total / os.sysconf("SC_CLK_TCK")


@contextmanager
def _deployed(postgres: Postgres, size: int) -> Iterator[tuple[Fleet, Store, Temporal]]:
    with (
        Temporal() as temporal,
        postgres.new_database() as url,
        open_checkpointer(url) as saver,
        tempfile.NamedTemporaryFile() as ledger,
    ):
        fleet = Fleet(Site(temporal.address, url, Path(ledger.name), "benchmark"), size)
        try:
            yield fleet, saver, temporal
        finally:
            for worker in fleet.workers:
                worker.kill()
                worker.join()


async def latency(postgres: Postgres) -> str:
    """One run at a time, in this process and on a worker by turns. The first pair warms up."""
    with _deployed(postgres, 1) as (fleet, saver, temporal):
        client, graph, pairs = await connect(temporal.address), fleet.site.graph(saver), []
        for thread in map(str, range(LONE_RUNS + 1)):
            started = time.monotonic()
            await graph.ainvoke(_question(thread), {"configurable": {"thread_id": thread}})
            between = time.monotonic()
            await fleet.site.run(client, saver)
            pairs.append((between - started, time.monotonic() - between))
    here, there = (statistics.median(one) * 1000 for one in zip(*pairs[1:], strict=True))
    return (
        f"A lone run: {here:.0f} ms in process, {there:.0f} ms on a worker (+{there - here:.0f})."
    )


async def load(postgres: Postgres, size: int, runs: int, *, kills: bool) -> dict[str, Any]:
    with _deployed(postgres, size) as (fleet, saver, temporal):
        client, site = await connect(temporal.address), fleet.site
        await site.run(client, saver)
        site.ledger.write_text("")
        ended: list[Run | None] = []
        memory, left = [], iter(range(runs))

        def cpu() -> list[float]:
            servers = (_cpu(_postgres_pid(postgres)), _cpu(temporal.process.pid))
            return [fleet.cpu(), *servers, time.process_time()]

        async def send() -> None:
            for _ in left:
                try:
                    ended.append(await site.run(client, saver))
                except ReactGraphError as error:
                    print(error, file=sys.stderr)
                    ended.append(None)
                if len(ended) % (runs // 4) == 0:
                    memory.append(fleet.megabytes())
                if len(ended) % 50 == 0:
                    print(f"  {size} workers: {len(ended)} of {runs}", file=sys.stderr)

        killing = asyncio.create_task(fleet.kill_in_turn() if kills else asyncio.sleep(0))
        before, started = cpu(), time.monotonic()
        # More are open than the workers have room for, so that the queue is never empty.
        await asyncio.gather(*(send() for _ in range((size + 1) * CONCURRENCY)))
        seconds, used = (
            time.monotonic() - started,
            [b - a for a, b in zip(before, cpu(), strict=True)],
        )
        killing.cancel()
        paid = Counter(site.ledger.read_text().split())
    outcomes = Counter(_outcome(run, paid) for run in ended)
    return {
        "Workers": size,
        "Kills": fleet.kills,
        **{name: outcomes[name] for name in ("Answered", "In doubt", "Lost")},
        "Silent repeats": paid.total() - len(paid),
        "Runs a second": f"{runs / seconds:.1f}",
        "Cores used": f"{sum(used) / seconds:.2f}",
        "CPU ms a run: workers / Postgres / Temporal / client": " / ".join(
            f"{one / runs * 1000:.0f}" for one in used
        ),
        "Largest worker after each quarter, MB": ", ".join(map(str, memory)),
    }


def _postgres_pid(postgres: Postgres) -> int:
    return int((postgres._home / "data/postmaster.pid").read_text().split()[0])


def _outcome(run: Run | None, paid: Counter[str]) -> str:
    if run and run.answer == "done" and all(paid[f"{run.thread_id}-{n}"] for n in range(STEPS)):
        return "Answered"
    return "In doubt" if run and [one.reason for one in run.waiting] == ["in_doubt"] else "Lost"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1000, help="for each row")
    if (runs := parser.parse_args().runs) < 4 or runs % 4:
        parser.error("--runs must be a multiple of 4, as memory is read after each quarter")
    os.environ["LANGSMITH_TRACING"] = "false"
    for name in [name for name in os.environ if name.startswith("TEMPORAL_")]:
        del os.environ[name]
    os.environ["TEMPORAL_CONFIG_FILE"] = os.devnull
    rows = []
    with Postgres() as postgres:
        print(asyncio.run(latency(postgres)), end="\n\n", flush=True)
        for size, kills in [(4, True), (4, False), (2, False), (1, False)]:
            rows.append(row := asyncio.run(load(postgres, size, runs, kills=kills)))
            if len(rows) == 1:
                print(f"| {' | '.join(row)} |\n{'|---' * len(row)}|")
            print(f"| {' | '.join(map(str, row.values()))} |", flush=True)
    return int(any(row["Lost"] or row["Silent repeats"] for row in rows))


if __name__ == "__main__":
    raise SystemExit(main())
