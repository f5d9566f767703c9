"""Kill runs at random instants, resume them, and count what happened twice or never.

    python -m benchmarks.kills [--kills 500]

A job is four steps of three parallel calls. Each call appends its number to a ledger file. Whoever
resumes answers a call in doubt as a careful person would, by looking in the ledger. So a number
that is there twice was repeated silently.
"""

import argparse
import asyncio
import contextlib
import gc
import itertools
import multiprocessing
import os
import random
import tempfile
import time
import uuid
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from langchain.agents import create_agent
from langchain_core.messages import AIMessage, BaseMessage
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command

from react_graph import create_react_graph, open_checkpointer
from react_graph.testing import ScriptedModel

STEPS, WIDTH = 4, 3
AGAIN = 0.3
"""The chance that a resumed run is killed too."""

# A fresh interpreter would spend seconds on imports for each kill.
_FORK = multiprocessing.get_context("fork")


@dataclass(frozen=True)
class Job:
    ours: bool = True
    is_async: bool = False
    nested: bool = False
    database: str | None = None
    """For `open_checkpointer`. With None, a stock SQLite saver is used."""
    ledger: Path = Path()
    thread: str = ""

    def entries(self) -> list[str]:
        return self.ledger.read_text().split()


def _model(prompt: list[BaseMessage]) -> AIMessage:
    step = sum(message.type == "ai" for message in prompt)
    if step == STEPS:
        return AIMessage("done")
    numbers = range(step * WIDTH, (step + 1) * WIDTH)
    calls = [{"name": "pay", "args": {"number": n}, "id": uuid.uuid4().hex} for n in numbers]
    return AIMessage("", tool_calls=calls)


def _graph(job: Job, saver: Any) -> Any:
    def pay(number: int) -> str:
        """Pay an invoice."""
        time.sleep(random.uniform(0, 0.006))
        with job.ledger.open("a") as ledger:
            ledger.write(f"{number}\n")
        time.sleep(random.uniform(0, 0.006))
        return "paid"

    model, own = ScriptedModel(_model), None if job.nested else saver
    if job.ours:
        agent = create_react_graph(model, [pay], dialect="native", checkpointer=own)
    else:
        agent = create_agent(model, [pay], checkpointer=own)
    if not job.nested:
        return agent
    return (
        StateGraph(MessagesState).add_node("agent", agent).add_edge(START, "agent").compile(saver)
    )


async def _work(job: Job, report: Connection) -> None:
    """Start the job or resume it, and see it to its end."""
    async with contextlib.AsyncExitStack() as stack:
        file, saver = f"{job.ledger}.db", None
        if job.database:
            saver = stack.enter_context(open_checkpointer(job.database))
        elif job.is_async:
            saver = await stack.enter_async_context(AsyncSqliteSaver.from_conn_string(file))
        else:
            saver = stack.enter_context(SqliteSaver.from_conn_string(file))
        graph, config = _graph(job, saver), {"configurable": {"thread_id": job.thread}}
        stored = await saver.aget(config) if job.is_async else saver.get(config)
        input: Any = None if stored else {"messages": [("user", "Pay them all.")]}
        report.send("started")
        while True:
            out = (
                await graph.ainvoke(input, config) if job.is_async else graph.invoke(input, config)
            )
            if not (pauses := out.get("__interrupt__")):
                break
            answers = {pause.id: _decide(job, pause.value) for pause in pauses}
            input = Command(resume=answers if len(answers) > 1 else answers[pauses[0].id])
            for _ in pauses:
                report.send("in doubt")
        report.send(out["messages"][-1].text)


def _decide(job: Job, pause: dict[str, Any]) -> dict[str, Any]:
    (request,) = pause["action_requests"]
    was_paid = str(request["args"]["number"]) in job.entries()
    return {
        "decisions": [{"type": "respond", "message": "paid"} if was_paid else {"type": "approve"}]
    }


def _child(job: Job, report: Connection) -> None:
    random.seed()
    asyncio.run(_work(job, report))


def _run(job: Job, kill_after: float | None, processes: Any) -> tuple[list[str], float]:
    """What the process reported, and how long it worked."""
    reports, report = processes.Pipe(duplex=False)
    process = processes.Process(target=_child, args=(job, report))
    process.start()
    report.close()
    said = [reports.recv()]
    started = time.monotonic()
    process.join(60 if kill_after is None else kill_after)
    process.kill()
    process.join()
    seconds = time.monotonic() - started
    with contextlib.suppress(EOFError):
        while True:
            said.append(reports.recv())
    return said + ["failed"] * (process.exitcode > 0), seconds


@contextlib.contextmanager
def _fresh(job: Job) -> Iterator[Job]:
    with tempfile.TemporaryDirectory() as folder:
        (ledger := Path(folder, "ledger")).touch()
        yield replace(job, ledger=ledger, thread=uuid.uuid4().hex)


def measure(kind: Job, kills: int, chance: random.Random, processes: Any = _FORK) -> Counter[str]:
    """Only a kill that lands before the job's end counts. A job that raises is lost."""
    with _fresh(kind) as job:
        _, duration = _run(job, None, processes)
    counts: Counter[str] = Counter()
    while counts["kills"] < kills:
        with _fresh(kind) as job:
            for round_ in itertools.count():
                is_killed = counts["kills"] < kills and (not round_ or chance.random() < AGAIN)
                said, _ = _run(job, chance.uniform(0, duration) if is_killed else None, processes)
                counts["in doubt"] += said.count("in doubt")
                if "done" in said or "failed" in said or not is_killed:
                    break
                counts["kills"] += 1
            entries = job.entries()
            counts["repeats"] += len(entries) - len({*entries})
            counts["lost"] += "done" not in said or len({*entries}) != STEPS * WIDTH
    return counts


def _warm_up(kind: Job) -> None:
    """Do the first run's imports and caching here, or most kills would land in them."""
    reports, report = _FORK.Pipe(duplex=False)
    with reports, report, _fresh(kind) as job:
        _child(job, report)
    gc.collect()
    gc.freeze()  # Or each child's collector would copy every page.


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=500, help="for each agent")
    kills, chance, faults = parser.parse_args().kills, random.Random(0), 0
    if kills < 4 or kills % 4:
        parser.error("--kills must be a multiple of 4, as there are four ways to call an agent")
    os.environ["LANGSMITH_TRACING"] = "false"
    print("| Agent | Called as | Kills | Silent repeats | Runs lost | Calls put to a person |")
    print("|---|---|---|---|---|---|")
    for ours, nested, is_async in itertools.product([True, False], [False, True], [False, True]):
        _warm_up(kind := Job(ours, is_async, nested))
        counts = measure(kind, kills // 4, chance)
        how = ("`ainvoke`" if is_async else "`invoke`") + (", subgraph" if nested else "")
        figures = (counts[name] for name in ("kills", "repeats", "lost", "in doubt"))
        row = ["react-graph" if ours else "`create_agent`", how, *map(str, figures)]
        print(f"| {' | '.join(row)} |", flush=True)
        faults += ours * (counts["repeats"] + counts["lost"])
    return int(faults > 0)


if __name__ == "__main__":
    raise SystemExit(main())
