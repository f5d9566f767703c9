import io
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len

from react_graph.runs.types import CallRecord, Run, RunSummary, Step, Waiting
from react_graph.views.terminal.report import show_run, show_runs
from react_graph.views.terminal.screen import Screen
from react_graph.views.terminal.trace import Trace, Words

HOSTILE = "[red]a[/] :smile: \x1b]0;b\x07 \x9b2J \u202ec\r \ud800 报销的上限是多少？"
WHEN = "2026-01-01T00:00:00+00:00"


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.fixture(autouse=True)
def _no_colour(monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", "60")


def hostile_run():
    call = CallRecord("1", HOSTILE, {HOSTILE: HOSTILE}, result=HOSTILE * 3)
    rejected = ({"raw": HOSTILE, "fault": HOSTILE},)
    step = Step(1, HOSTILE, HOSTILE, (call,), rejected=rejected)
    waiting = Waiting("interrupt", call, "i", HOSTILE, value={"ask": HOSTILE})
    return Run("t", "paused", HOSTILE, (step,), 1, WHEN, waiting=(waiting,), error=HOSTILE)


def printed(show, what):
    terminal = Terminal()
    show(Screen(terminal), what)
    return terminal.getvalue()


@pytest.mark.parametrize("width", [40, 44, 61, 200])
def test_any_text_stays_text_and_fits(monkeypatch, width):
    monkeypatch.setenv("COLUMNS", str(width))
    text = printed(show_run, hostile_run())
    text += printed(show_runs, [RunSummary("线程" * 3, "interrupted", HOSTILE, 1, 1, WHEN)])
    assert text.replace("\n", "").isprintable()
    assert "[red]a[/] :smile:" in text
    assert r"\u001b]0;b\u0007" in text
    assert max(map(cell_len, text.splitlines())) <= width


def test_colour_is_the_only_escape_and_no_color_removes_it(monkeypatch):
    without = printed(show_run, hostile_run())
    monkeypatch.delenv("NO_COLOR")
    coloured = printed(show_run, hostile_run())
    assert coloured != without == re.sub("\x1b\\[[0-9;]*m", "", coloured)


def test_a_call_that_waits_is_shown_whole():
    call = CallRecord("1", "pay", {"note": "x" * 2000, "to": "e\u200bve"})
    run = Run("t", "paused", "q", (), 0, WHEN, waiting=(Waiting("approval", call, "i", "Ok?"),))
    text = "".join(printed(show_run, run).split())
    assert f'pay(note="{"x" * 2000}",to="e\\u200bve")' in text


@given(st.lists(st.text("ab 中，", max_size=9), max_size=30))
def test_streamed_text_is_wrapped_like_whole_text(chunks):
    def shown(pieces):
        terminal = Terminal()
        screen = Screen(terminal)
        screen.begin("thought")
        for piece in pieces:
            screen.flow(piece)
        screen.end()
        return terminal.getvalue()

    assert shown(chunks) == shown(["".join(chunks)])
    assert "".join(shown(chunks).split()) == "thought" + "".join(chunks).replace(" ", "")


def test_thoughts_and_answers_appear_as_they_arrive_and_once():
    steps, answers = io.StringIO(), Terminal()
    trace = Trace(Screen(steps), answers)
    trace.show(Words("1", thought="I know "))
    assert steps.getvalue().endswith("I know")
    trace.show(Words("1", answer="It is"))
    assert answers.getvalue() == "It is"
    trace.show(Words("1", answer=" 4\x1b."))
    trace.show(Step(1, thought="I know", answer="It is 4\x1b."))
    trace.stop()
    trace.answer("It is 4\x1b.")
    assert answers.getvalue() == "It is 4\\u001b.\n"
    assert steps.getvalue().count("I know") == 1


@pytest.mark.parametrize(("kind", "shown"), [(Terminal, "It is 5\n4\n"), (io.StringIO, "4\n")])
def test_only_a_terminal_sees_an_answer_that_broke_off(kind, shown):
    steps, answers = io.StringIO(), kind()
    trace = Trace(Screen(steps), answers)
    for event in (Words("1", answer="It is 5"), Words("2", answer="4"), Step(1, answer="4")):
        trace.show(event)
    trace.answer("4")
    assert answers.getvalue() == shown
    assert ("not the final answer" in steps.getvalue()) == (kind is Terminal)
