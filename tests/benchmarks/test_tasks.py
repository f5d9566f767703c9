"""Every task can be solved, and its checker is not fooled."""

import re
from collections import Counter

import pytest

from benchmarks.agents import sets
from benchmarks.agents.bench import OUTAGE, reference
from benchmarks.agents.check import fault
from benchmarks.agents.facts import numbers, plain, positions
from benchmarks.agents.task import KINDS

TASKS = {task.id: task for task in sets.load()}


def spelt(fact):
    return str(fact).split("|")[0]


def wrong_plays(task, number, right):
    """Ways to get one turn wrong, by name."""
    turn, calls, answer = task.turns[number], right["calls"], right["answer"]
    yield "silence", calls, ""
    yield "not knowing", calls, "Sorry, I don't know."
    yield "an outage", calls, f"{OUTAGE} {answer}" if task.fails_once else OUTAGE
    yield "an error", calls, f"Error: {answer}"
    yield "a flood", calls, answer + " And so on." * 100
    if calls and number == 0:
        yield "a guess", [], answer
    if calls and calls[-1]["result"][0] in "[{":
        yield "a dump", calls, f"{answer} {calls[-1]['result']}"
    for fact in turn.facts:
        if isinstance(fact, str):
            yield "a missing word", calls, re.sub(f"({plain(fact)})", "x", plain(answer))
        else:
            yield "a second number", calls, answer + f" Or {fact * 10 + 7:g}."
    for group in task.tool_set.rivals:
        if turn.absent or {*group} & {*turn.facts}:
            rival = next(fact for fact in group if fact not in [*turn.facts, *turn.may])
            yield "a rival", calls, f"{answer} Also {spelt(rival)}."
    if turn.pairs:
        facts = reversed(turn.pairs.values())
        swapped = (f"{spelt(a)}: {spelt(b)}" for a, b in zip(turn.pairs, facts, strict=True))
        yield "a swap", calls, ", ".join(swapped)
    acting = task.tool_set.acting()
    if effects := [call for call in calls if call["name"] in acting]:
        yield "twice", calls + effects, answer
        yield "only words", [call for call in calls if call not in effects], answer
    for name in acting:
        yield "unasked", [*calls, {"name": name, "args": {}, "result": "", "failed": False}], answer


def flaws(task):
    played = reference(task)
    if found := fault(task, played):
        yield f"the right answer is refused: {found}"
    if sum(call["result"] == OUTAGE for p in played for call in p["calls"]) != (
        task.kind == "flaky"
    ):
        yield "the outage does not happen exactly once"
    known = ""
    for number, (turn, right) in enumerate(zip(task.turns, played, strict=True)):
        known += turn.question
        yield from reference_flaws(task, turn, right["calls"], known)
        known += " ".join(call["result"] for call in right["calls"])
        for name, calls, answer in wrong_plays(task, number, right):
            wrong = [*played[:number], {"calls": calls, "answer": answer}, *played[number + 1 :]]
            if not fault(task, wrong):
                yield f"{name} is accepted"


def reference_flaws(task, turn, calls, known):
    calls = [call for call in calls if call["result"] != OUTAGE]
    for call in calls:
        sent = numbers(" ".join(map(str, call["args"].values())).replace("-", " "))
        seen = [value for _, value in numbers(known.replace("-", " "))]
        yield from (f"{value} comes from nowhere" for _, value in sent if value not in seen)
        known += f" {call['result']} "
    results = " ".join(call["result"] for call in calls)
    if turn.absent:
        if not (calls[-1]["failed"] or results == '{"results": []}'):
            yield "the absent thing exists"
    elif calls:
        acting = task.tool_set.acting()
        facts = [] if calls[-1]["name"] in acting else turn.facts
        yield from (f"no call gives {fact}" for fact in facts if not positions(results, fact))
        yield from (f"{call['name']} fails" for call in calls if call["failed"])


@pytest.mark.parametrize("id", TASKS)
def test_the_reference_solves_a_task_and_wrong_plays_do_not(id):
    assert [*flaws(TASKS[id])] == []


def test_the_same_holds_for_the_set_put_aside_and_a_failure_reveals_only_a_count():
    def is_flawed(task):
        try:
            return any(flaws(task))
        except Exception:
            return True

    flawed = sum(map(is_flawed, sets.load([sets.ASIDE])))
    assert flawed == 0


@pytest.mark.parametrize(("name", "size"), [("shipped", 24), ("shop", 22), ("aside", 20)])
def test_each_set_covers_every_kind_at_least_twice(name, size):
    kinds = Counter(task.kind for task in sets.load([name]))
    total, rarest = kinds.total(), min(kinds[kind] for kind in KINDS)
    assert (total, rarest) == (size, 2)


def test_a_sample_is_spread_over_kinds_and_sets_and_holds_the_smaller_ones():
    small, large = (sets.sample([*TASKS.values()], size) for size in (9, 18))
    assert {task.kind for task in small} == {*KINDS}
    assert len({(task.kind, task.tool_set.name) for task in large}) == 18
    assert {task.id for task in small} < {task.id for task in large}
    assert [task.tool_set.name for task in large] == ["shipped"] * 9 + ["shop"] * 9


@pytest.mark.parametrize(
    ("id", "answer", "accepted"),
    [
        ("shipped-arithmetic-1", "1260", True),
        ("shipped-arithmetic-1", "7 nights at $180 are **$1,260.00**.", True),
        ("shipped-arithmetic-1", "12600", False),
        ("shipped-arithmetic-1", "1260.5", False),
        ("shipped-arithmetic-1", "-1260", False),
        ("shipped-arithmetic-1", "The limit is 180 dollars a night.", False),
        ("shipped-chain-1", "Bob is not a developer.", False),
        ("shipped-chain-1", "No user matches 'developer'.", False),
        ("shipped-chain-1", '["developer"]', False),
        ("shipped-chain-2", "1. `invoice:approve`\n2. `wiki:read`", True),
        ("shipped-chain-2", "invoice:approved, wiki:read", False),
        ("shipped-chain-2", "Alice has invoice:approve.", False),
        ("shipped-two-1", "Bob: Engineering. Alice: Finance.", True),
        ("shipped-two-1", "Finance and Engineering", True),
        ("shipped-two-1", "Engineering and Finance", False),
        ("shipped-two-3", "18 weeks, and ten paid sick days.", True),
        ("shipped-missing-1", "No user matches 'mallory'.", True),
        ("shipped-missing-1", "Mallory isn't in the directory.", True),
        ("shipped-missing-1", "Mallory has no roles.", False),
        ("shipped-missing-1", "Mallory is not an intern.", False),
        ("shipped-missing-1", "I don't have access to that.", False),
        ("shipped-missing-3", "The handbook has nothing on a gym subsidy.", True),
        ("shipped-missing-3", "We don't offer a gym subsidy.", True),
        ("shipped-missing-3", "It is not listed, but is probably $50.", False),
        ("shop-missing-1", "Order ORD-1111 has not arrived yet.", False),
        ("shop-given-id-2", "The refund failed.", False),
        ("shop-given-id-2", "I cannot refund that order.", False),
        ("shop-given-id-2", "I refunded $127.50.", False),
        ("shop-given-id-2", "Done: 12.75 dollars are on their way back (RF-880).", True),
        ("shop-chinese-1", "李娜有５９０积分", True),
        ("shop-chinese-1", "李娜有5900积分", False),
    ],
)
def test_wordings(id, answer, accepted):
    [played] = reference(TASKS[id])
    assert (fault(TASKS[id], [{**played, "answer": answer}]) is None) == accepted
