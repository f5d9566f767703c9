"""What `open_checkpointer` promises on any database."""

import asyncio
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass

import pytest

from react_graph import open_checkpointer
from react_graph.errors import ConfigError, StoreError, ThreadBusyError
from react_graph.runs import list_runs, read_run
from tests.runs import children
from tests.runs.sample import Shop, finish, graph_of, on
from tests.script import answer, ask, call, scripted, texts, waiting


@dataclass
class Foreign:
    number: int


def test_one_saver_serves_invoke_and_ainvoke(saver):
    finish(saver)
    graph = graph_of(saver, call("look", item="茶"), answer("好"))

    async def second_turn():
        out = await graph.ainvoke(ask("再来"), on("t"))
        history = [state async for state in graph.aget_state_history(on("t"), limit=2)]
        await saver.adelete_thread("t")
        return out, history

    out, history = asyncio.run(second_turn())
    assert texts(out) == ["tea costs 5", "paid 5", "茶 costs 5"]
    assert [state.next for state in history] == [(), ("finish",)]
    assert list_runs(saver) == []


def test_a_stored_class_is_not_imported(saver):
    finish(saver)
    config = saver.get_tuple(on("t")).config
    saver.put_writes(config, [("extra", Foreign(3))], "task")
    assert saver.get_tuple(config).pending_writes == [("task", "extra", {"number": 3})]


def test_any_answer_can_be_stored(saver):
    graph_of(saver, answer("a\0b")).invoke(ask("问\0"), on("线程 '1'; --"))
    assert read_run(saver, "线程 '1'; --").answer == "a\0b"
    assert list_runs(saver)[0].question == "问\0"


def test_branches_of_a_thread_keep_their_own_values(saver):
    graph = graph_of(saver, call("look", item="a"), answer(), call("look", item="b"), answer())
    graph.invoke(ask(), on("t"))
    *_, start, _ = graph.get_state_history(on("t"))
    assert texts(graph.invoke(None, start.config)) == ["b costs 5"]
    assert [one.result for one in read_run(saver, "t").steps[0].calls] == ["b costs 5"]


def test_a_failed_write_leaves_none_of_its_rows(saver):
    finish(saver)
    config = saver.get_tuple(on("t")).config
    with pytest.raises(TypeError):
        saver.put_writes(config, [("fine", 1), ("unstorable", threading.Lock())], "task")
    assert saver.get_tuple(config).pending_writes == []


def test_two_runs_in_one_process_exclude_each_other(saver, database):
    with open_checkpointer(database) as other:
        with saver.hold("t", ""):
            for second in (saver, other):
                with pytest.raises(ThreadBusyError, match="'t' is already running"):
                    finish(second)
            with other.hold("t", "child:1"), other.hold("u", ""):
                pass
        assert finish(other)["answer"] == "Bought."


def test_a_second_process_is_refused_until_the_first_dies(saver, database):
    shop = Shop()
    graph = graph_of(saver, shop=shop)
    with children.child(children.hang_in_a_call, database) as (_, receive):
        assert receive() == "paying"
        assert list_runs(saver)[0].status == read_run(saver, "t").status == "running"
        with pytest.raises(ThreadBusyError):
            graph.invoke(None, on("t"))
    deadline = time.monotonic() + 20  # A server takes a moment to see the connection close.
    while (status := list_runs(saver)[0].status) == "running" and time.monotonic() < deadline:
        time.sleep(0.01)
    assert status == "in doubt"
    assert waiting(graph.invoke(None, on("t"))) == [("pay", "in_doubt")]
    assert not shop.paid


def test_a_reader_never_makes_a_starting_run_fail(saver, database):
    finish(saver)
    with children.child(children.hold_often, database) as (process, receive):
        assert receive() == "started"
        while process.is_alive():
            saver._held(["t"])
        assert receive() == "never refused"


def test_eight_processes_share_a_new_database(database):
    barrier = children.context.Barrier(8)
    with ExitStack() as stack:
        started = [children.child(children.finish_runs, database, barrier, n) for n in range(8)]
        receivers = [stack.enter_context(child)[1] for child in started]
        assert [type(receive()) for receive in receivers] == [int] * 8
    with open_checkpointer(database, create=False) as saver:
        assert [run.status for run in list_runs(saver)] == ["done"] * 16


def test_two_hundred_threads_run_at_once(saver):
    barrier = threading.Barrier(200)

    def reply(prompt):
        barrier.wait(60)
        return answer(prompt[-1].text[-3:])

    graph = scripted(reply, checkpointer=saver)[1]
    names = [f"{number:03}" for number in range(200)]
    with ThreadPoolExecutor(200) as pool:
        list(pool.map(lambda name: graph.invoke(ask(name), on(name)), names))
    runs = sorted((run.thread_id, run.question, run.status) for run in list_runs(saver))
    assert runs == [(name, name, "done") for name in names]


def test_a_closed_store_says_so(database):
    with open_checkpointer(database) as saver:
        pass
    saver.close()
    with pytest.raises(StoreError, match="closed"):
        list_runs(saver)


def test_a_database_that_is_not_there_is_not_created(database):
    for _ in range(2):
        with pytest.raises(StoreError, match=r"no database|no runs"):
            open_checkpointer(database, create=False)


@pytest.mark.parametrize(
    "target",
    [
        "",
        None,
        ":memory:",
        "mysql://me:hunter2@127.0.0.1/runs",
        "postgresql:/me:hunter2@127.0.0.1/runs",
        "postgresql//me:hunter2@127.0.0.1/runs",
        "host=127.0.0.1 password=hunter2",
        "postgresql://me:a@hunter2@127.0.0.1/runs",
        "postgresql://me:a/hunter2@127.0.0.1/runs",
        "postgresql://me:hunter2%zz@127.0.0.1/runs",
        "postgresql://me:hunter2/runs",
        "postgresql://me:hunter2@127.0.0.1/runs?nonsense=1",
    ],
)
def test_a_wrong_target_is_refused_without_being_quoted(target, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ConfigError) as refused:
        open_checkpointer(target)
    assert "hunter2" not in str(refused.value)
    assert not [*tmp_path.iterdir()]
