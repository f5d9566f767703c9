"""CPU time and stored bytes for a step, beside `create_agent` with its defaults.

    python -m benchmarks.cost

Every contender uses a stock `SqliteSaver`, a scripted model and a tool with side effects that
returns 1 KB. The floor is an empty three-node cycle that stores each step before the next.
"""

import itertools
import os
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypedDict

from langchain.agents import create_agent
from langchain_core.messages import AIMessage
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import END, START, StateGraph

from react_graph import Limits, create_react_graph
from react_graph.testing import ScriptedModel

ROUNDS = {10: 25, 300: 3}
TARGETS = {10: 1.25, 300: 0.6}
STORED_TARGET = 1 / 30

Run = Callable[[Any], object]


def fetch(page: int) -> str:
    """Fetch a page."""
    return f"{page:x<1024}"


def _script(steps: int, call: Callable[[int], Any], answer: Any) -> ScriptedModel:
    pages = itertools.cycle(range(steps + 1))
    usage = {"input_tokens": 1, "output_tokens": 1, "total_tokens": 2}

    def reply(prompt: Any) -> AIMessage:
        page = next(pages)
        return AIMessage(**(call(page) if page < steps else answer), usage_metadata=usage)

    return ScriptedModel(reply)


def ours(steps: int, saver: Any) -> Run:
    text = '{"thought": "Next.", "action": {"name": "fetch", "parameters": {"page": %d}}}'
    model = _script(steps, lambda n: {"content": text % n}, {"content": '{"final_answer": "ok"}'})
    graph = create_react_graph(
        model, [fetch], limits=Limits(max_steps=steps + 1), checkpointer=saver
    )
    return lambda config: graph.invoke({"messages": [("user", "Go.")]}, config)


def stock(steps: int, saver: Any) -> Run:
    def call(page: int) -> dict[str, Any]:
        calls = [{"name": "fetch", "args": {"page": page}, "id": f"call_{page}"}]
        return {"content": "Next.", "tool_calls": calls}

    graph = create_agent(_script(steps, call, {"content": "ok"}), [fetch], checkpointer=saver)
    return lambda config: graph.invoke({"messages": [("user", "Go.")]}, config)


class _Count(TypedDict):
    n: int


def floor(steps: int, saver: Any) -> Run:
    builder = StateGraph(_Count).add_edge(START, "a")
    builder.add_node("a", lambda state: {"n": state["n"] + 1})
    builder.add_sequence([("b", lambda state: None), ("c", lambda state: None)]).add_edge("c", "a")
    builder.add_conditional_edges("a", lambda state: "b" if state["n"] <= steps else END)
    graph = builder.compile(saver)
    return lambda config: graph.invoke({"n": 0}, config, durability="sync")


def once(build: Callable[[int, Any], Run], steps: int) -> tuple[float, int]:
    """Milliseconds of CPU a step, on all threads, and the bytes stored."""
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "runs.db")
        with SqliteSaver.from_conn_string(str(file)) as saver:
            saver.setup()
            run, started = build(steps, saver), time.process_time()
            run({"configurable": {"thread_id": "t"}})
            spent = time.process_time() - started
        return 1000 * spent / steps, file.stat().st_size


def main() -> int:
    os.environ["LANGSMITH_TRACING"] = "false"
    contenders = {"react-graph": ours, "`create_agent`": stock, "floor": floor}
    print(
        "| Steps | Agent | CPU ms a step | Ratio | Stored KB | Ratio |\n|---|---|---|---|---|---|"
    )
    met, stored = True, {}
    for steps, rounds in ROUNDS.items():
        # In turns, so that a change in the machine's load falls on all alike.
        samples = [[once(build, steps) for build in contenders.values()] for _ in range(rounds)]
        cpu = [statistics.median(one[i][0] for one in samples) for i in range(len(contenders))]
        sizes = [size for _, size in samples[0]]
        for name, ms, size in zip(contenders, cpu, sizes, strict=True):
            figures = f"{ms:.1f} | {ms / cpu[1]:.2f} | {size / 1000:,.0f} | {size / sizes[1]:.3f}"
            print(f"| {steps} | {name} | {figures} |", flush=True)
        met &= cpu[0] / cpu[1] <= TARGETS[steps]
        stored[steps] = sizes
    ms, size = once(ours, 3_000)
    print(f"| 3,000 | react-graph | {ms:.1f} | | {size / 1000:,.0f} | |")
    print(f"\nFrom 300 to 3,000 steps, stored bytes grow {size / stored[300][0]:.1f} times.")
    return int(not met or stored[300][0] / stored[300][1] > STORED_TARGET)


if __name__ == "__main__":
    raise SystemExit(main())
