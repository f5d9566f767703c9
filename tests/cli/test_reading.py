"""The commands that need no model."""

import json
from pathlib import Path

import pytest

from tests.cli.script import OWN, answer, call, offered, together


@pytest.fixture
def server(cli, serve):
    """It has served thread t: two calls at once, one more, and an answer."""
    both = together(("echo", {"text": "first"}), ("echo", {"text": "second"}))
    server = serve(both, call("echo", text="x" * 900), answer("Said."), repeat_last=True)
    assert cli("run", "你好 [bold]?", *OWN, "--thread", "t").code == 0
    return server


def test_runs_lists_threads(cli, server):
    heading, row = cli("runs").out.splitlines()
    assert "TOOL STEPS" in heading
    assert row.split()[:4] == ["t", "done", "2", "75"]
    (listed,) = json.loads(cli("runs", "--json").out)
    assert (listed["thread_id"], listed["question"]) == ("t", "你好 [bold]?")


def test_no_runs_yet_is_no_error_and_makes_no_database(cli, tmp_path):
    assert json.loads(cli("runs", "--json").out) == []
    assert cli("prune", "--older-than", "1d").code == cli("runs").code == 0
    assert not (tmp_path / "data").exists()


def test_show_prints_each_step_and_one_step_in_full(cli, server):
    shown = cli("show", "t").out
    assert "question 你好 [bold]?" in shown
    assert "result   [2] second" in shown
    assert "answer   Said." in shown
    assert "x" * 900 not in shown
    then = cli("show", "t", "--step", 2).out
    assert "result   " + "x" * 900 in then
    assert "Said." not in then
    assert len(json.loads(cli("show", "t", "--step", 1, "--json").out)["steps"]) == 1
    assert cli("show", "t", "--step", 9).code == cli("show", "u").code == 1


def test_a_fork_continues_from_an_edited_result(cli, server):
    before = cli("show", "t", "--json").out
    assert cli("fork", "t", "--step", 1, "--result", "other").code == 2
    fork = cli("fork", "t", "--step", 1, "--call", 2, "--result", "other", *OWN)
    assert offered(fork.err)[:2] == ["resume", fork.out.strip()]
    assert cli(*offered(fork.err)).out == "Said.\n"
    told = server.requests[-1]["messages"][-1]["content"]
    assert ("first" in told, "other" in told) == (True, True)
    assert cli("show", "t", "--json").out == before


def test_a_fork_takes_a_new_message(cli, server):
    fork = cli("fork", "t", "--step", 3, "--message", "And now?", "--thread", "u", *OWN)
    assert (fork.out, cli(*offered(fork.err)).code) == ("u\n", 0)
    assert "And now?" in server.requests[-1]["messages"][-1]["content"]


def test_prune_deletes_only_what_it_is_told_to(cli, server):
    assert cli("prune", "--older-than", "1h").out == ""
    assert cli("prune", "t", "--dry-run").out == "t\n"
    assert cli("show", "t").code == 0
    assert cli("prune", "t").out == "t\n"
    assert cli("show", "t").code == 1


def test_a_diagram_needs_no_key(cli):
    keyless = ("--model", "deepseek:x", "--images", "openai")
    assert "flowchart" in cli("diagram", *keyless).out
    assert "digraph" in cli("diagram", "--format", "dot").out
    assert cli("diagram", "-o", "loop.svg", *keyless).out == ""
    assert "image_gen" in Path("loop.svg").read_text()


def test_a_run_is_drawn_and_viewed(cli, server):
    assert "confirm" in cli("diagram", "t").out
    assert cli("view", "t", *OWN).code == 0
    assert "fork t --step 1 --model openai:x" in Path("t.html").read_text()


@pytest.mark.parametrize("command", [["view"], ["diagram", "--format", "dot"]])
def test_output_never_replaces_a_database(cli, server, tmp_path, command):
    (database,) = tmp_path.rglob("runs.db")
    result = cli(*command, "t", "-o", database)
    assert (result.code, cli("show", "t").code) == (1, 0)
    assert "it is a database" in result.err


@pytest.mark.parametrize("dialect", ["json", "python"])
def test_prompt_is_what_the_server_is_sent(cli, serve, dialect):
    server = serve(answer("a"))
    flags = ("--dialect", dialect, "--system-prompt", "Be brief.")
    cli("run", "Who?", *flags)
    system, user = (turn["content"] for turn in server.requests[0]["messages"])
    assert cli("prompt", *flags).out == system + "\n"
    assert cli("prompt", "Who?", *flags).out.endswith(f"user ────\n{user}\n")
