import dataclasses
import datetime
import json
from typing import TypedDict

import pytest
from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver
from pydantic import BaseModel, field_validator

from tests.script import THREAD, answer, ask, call, faults, scripted, texts


class Model(BaseModel):
    total: int


class Typed(TypedDict):
    total: int


@dataclasses.dataclass
class Data:
    total: int


SCHEMA = {"type": "object", "properties": {"total": {"type": "integer"}}, "required": ["total"]}


def count() -> int:
    return 7


def native(name, **args):
    return AIMessage("", tool_calls=[{"name": name, "args": args, "id": f"id-{args}"}])


SCRIPTS = {
    "json": [call("count"), answer({"total": "many"}), answer({"total": "7"})],
    "python": ["count()", 'final_answer("seven")', 'final_answer(value={"total": 7})'],
    "native": [native("count"), native("final_answer", sum=7), native("final_answer", total=7)],
}


@pytest.mark.parametrize("dialect", SCRIPTS)
@pytest.mark.parametrize(
    ("kind", "expected"),
    [(Model, Model(total=7)), (Typed, {"total": 7}), (Data, Data(7)), (SCHEMA, {"total": 7})],
)
def test_a_typed_answer_follows_the_tools_and_a_wrong_shape_is_asked_again(dialect, kind, expected):
    saver = InMemorySaver()
    options = {"dialect": dialect, "response_format": kind, "checkpointer": saver}
    _, graph = scripted(SCRIPTS[dialect], [count], **options)

    out = graph.invoke(ask(), THREAD)

    assert (texts(out), len(faults(out["messages"][-1]))) == (["7"], 1)
    assert out["structured_response"] == expected
    assert graph.get_state(THREAD).values["structured_response"] == expected
    stored = saver.get(THREAD)["channel_values"]["structured_response"]
    assert stored == json.loads(out["answer"]) == {"total": 7}


def test_the_types_own_validators_are_asked_about():
    class Booking(BaseModel):
        day: datetime.date

        @field_validator("day")
        @classmethod
        def weekday(cls, day):
            assert day.weekday() < 5, "not at the weekend"
            return day

    replies = [answer({"day": "2027-01-02"}), answer({"day": "2027-01-04"})]
    out = scripted(replies, response_format=Booking)[1].invoke(ask())
    assert out["structured_response"].day == datetime.date(2027, 1, 4)
    assert "not at the weekend" in faults(out["messages"][-1])[0]


def test_a_list_can_be_a_native_answer():
    replies = [native("final_answer", value=[{"total": 1}])]
    _, graph = scripted(replies, dialect="native", response_format=list[Model])
    assert graph.invoke(ask())["structured_response"] == [Model(total=1)]


def test_a_turn_with_no_answer_has_no_typed_one_not_even_the_last_turns():
    replies = [answer({"total": 1}), *["No."] * 3]
    _, graph = scripted(replies, response_format=Model, checkpointer=InMemorySaver())
    graph.invoke(ask(), THREAD)
    out = graph.invoke(ask(), THREAD)
    assert (out["stop_reason"], out["structured_response"]) == ("bad_replies", None)
