from datetime import UTC, datetime, timedelta

import pytest
from langgraph.graph import START, MessagesState, StateGraph

from react_graph.errors import ConfigError, StoreError, UnknownThreadError
from react_graph.runs import fork_run, list_runs, prune_runs, read_run
from tests.runs import sample
from tests.runs.sample import finish, graph_of, on, stored
from tests.script import answer, ask, texts

ANY_AGE = timedelta(0)


def thread_ids(saver):
    return {run.thread_id for run in list_runs(saver)}


def test_only_finished_runs_that_nobody_holds_are_removed(saver):
    finish(saver, "done")
    finish(saver, "held")
    sample.pause(saver, "paused")
    sample.leave_in_doubt(saver, "crashed")
    sample.from_the_future(saver, "newer")
    other = StateGraph(MessagesState).add_node("echo", lambda state: {}).add_edge(START, "echo")
    other.compile(saver).invoke(ask(), on("foreign"))
    with saver.hold("held", ""):
        planned = prune_runs(saver, older_than=ANY_AGE, dry_run=True)
        assert len(thread_ids(saver)) == 6
        pruned = prune_runs(saver, older_than=ANY_AGE)
    assert pruned.thread_ids == planned.thread_ids == ("done",)
    assert min(pruned.bytes_freed, planned.bytes_freed) > 4000
    assert pruned.kept == {
        "held": "running",
        "paused": "paused",
        "crashed": "in doubt",
        "newer": "stored in a newer format",
        "foreign": "made by another graph",
    }
    assert (thread_ids(saver), saver._stored_bytes(["done"])) == ({*pruned.kept}, 0)


def test_age_and_ids_both_narrow_the_choice(saver, monkeypatch):
    class LastWeek(datetime):
        @classmethod
        def now(cls, zone):
            return datetime.now(UTC) - timedelta(days=7)

    with monkeypatch.context() as patch:
        patch.setattr("langgraph.pregel._checkpoint.datetime", LastWeek)
        finish(saver, "old")
        finish(saver, "older")
    finish(saver, "new")
    day = timedelta(days=1)
    assert prune_runs(saver, older_than=day, thread_ids=["old", "new"]).thread_ids == ("old",)
    assert prune_runs(saver, older_than=day).thread_ids == ("older",)
    assert prune_runs(saver, thread_ids="new").thread_ids == ("new",)


def test_a_run_that_starts_after_it_was_chosen_is_kept(saver, monkeypatch):
    finish(saver)
    hold = saver.hold

    def late(*args):
        monkeypatch.setattr(saver, "hold", hold)
        sample.pause(saver)
        return hold(*args)

    monkeypatch.setattr(saver, "hold", late)
    assert prune_runs(saver, older_than=ANY_AGE).thread_ids == ()
    assert read_run(saver, "t").status == "paused"


def test_a_fork_outlives_its_original(saver):
    finish(saver)
    fork = fork_run(saver, "t", step=1)
    prune_runs(saver, thread_ids=["t"])
    assert texts(graph_of(saver, answer()).invoke(None, on(fork))) == ["tea costs 5"]


@pytest.mark.parametrize(
    ("options", "error", "cause"),
    [
        ({}, ConfigError, "Say which"),
        ({"older_than": timedelta(seconds=-1)}, ConfigError, "zero or more"),
        ({"older_than": 30}, ConfigError, "timedelta"),
        ({"thread_ids": ["t", "nope"]}, UnknownThreadError, "'nope'"),
        ({"thread_ids": ["t", "newer"]}, StoreError, "Upgrade"),
    ],
)
def test_a_wrong_prune_removes_nothing(saver, options, error, cause):
    finish(saver)
    sample.from_the_future(saver, "newer")
    before = stored(saver)
    with pytest.raises(error, match=cause):
        prune_runs(saver, **options)
    assert stored(saver) == before
