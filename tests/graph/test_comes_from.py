from typing import Annotated, Literal

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from pydantic import Field

from react_graph import create_react_graph, declare, load_model
from react_graph_tools import identity_tools
from tests.models.loopback import ChatServer
from tests.script import THREAD, answer, ask, call, faults, scripted, texts, together


def find(name: str) -> dict:
    if name == "nobody":
        raise LookupError('{"id": 5}')
    return {"matches": [{"id": 9031, "age": 40}]}


def taking(kind, **declared):
    def use(id: kind) -> str:
        return f"used {id}"

    return declare(use, comes_from={"id": "find.id"}, **declared)


def reaches_the_tool(value, question="Go.", kind=int, name="x"):
    replies = [call("find", name=name), call("use", id=value), answer()]
    _, graph = scripted(replies, [find, taking(kind)])
    return len(texts(graph.invoke(ask(question)))) == 2


def test_an_invented_id_is_refused_with_the_reason_and_its_batch_does_not_run(run):
    replies = [together(call("find", name="x"), call("use", id=1)), answer()]
    model, graph = scripted(replies, [find, taking(int)])
    out = run(graph, ask())
    (fault,) = faults(out["messages"][-1])
    assert "id=1 is not a value that find.id returned" in fault
    assert (texts(out), fault in model.prompts[1][-1].text) == ([], True)


def test_only_whole_values_of_the_named_field_count():
    assert [reaches_the_tool(v) for v in (9031, "9031", 903, 40)] == [True, True, False, False]
    assert reaches_the_tool("9031", kind=str)
    assert [reaches_the_tool(v, kind=list[int]) for v in ([9031], [9031, 1])] == [True, False]
    assert not reaches_the_tool(5, name="nobody")


@pytest.mark.parametrize(
    ("question", "value", "allowed"),
    [
        ("What of user 77?", "77", True),
        ("Users 76,77.", "77", True),
        ("订单77。", "77", True),
        ("订单７７呢", "77", True),
        ("What can an Auditor do?", "auditor", True),
        ("管理员有什么权限", "管理员", True),
        ("Show A-17.", "A-17", True),
        ("Show 771.", "77", False),
        ("It costs 77.5", "77", False),
        ("Show A-17.", "17", False),
        ("The auditors", "auditor", False),
        ("Go.", "", False),
    ],
)
def test_a_value_that_the_user_wrote_whole_is_allowed(question, value, allowed):
    assert reaches_the_tool(value, question, kind=str) == allowed


def test_values_hold_across_turns_but_not_across_threads():
    replies = [call("find", name="x"), answer(), *[call("use", id=9031), answer()] * 2]
    _, graph = scripted(replies, [find, taking(int)], checkpointer=InMemorySaver())
    graph.invoke(ask(), THREAD)
    assert texts(graph.invoke(ask(), THREAD))[-1] == "used 9031"
    assert texts(graph.invoke(ask(), {"configurable": {"thread_id": "other"}})) == []


def grammars(tools, question, *replies):
    with ChatServer(*replies, 'final_answer(text="x")') as server:
        model = load_model("llamacpp:any", base_url=server.url, dialect="python")
        create_react_graph(model, tools).invoke(ask(question))
    return [request["grammar"] for request in server.requests]


def test_a_constraint_offers_a_tool_only_once_it_has_a_real_value():
    steps = ['getUser(user="alice")', 'GetRole(user_id="101")']
    first, second, third = grammars(identity_tools(), "What privileges does alice have?", *steps)
    assert ["GetRole" in first, "GetPrivilege" in first, "final_answer" in first] == [0, 0, 1]
    assert ["101" in second, "GetPrivilege" in second] == [True, False]
    assert ["accountant" in third, "alice" in third] == [True, False]


@pytest.mark.parametrize(
    ("use", "offered"),
    [
        (taking(int), {"4417"}),
        (taking(str), {"4417", "QX-9"}),
        (taking(Annotated[str, Field(pattern=r"^QX-\d$")]), {"QX-9"}),
        (taking(Literal["night nurse", "porter"]), {"night nurse"}),
        (taking(str, known_values={"id": {"night nurse", "管理员"}}), {"night nurse", "管理员"}),
    ],
)
def test_a_constraint_offers_only_the_users_words_that_fit(use, offered):
    (grammar,) = grammars([find, use], "Is alice, 4417 or QX-9 a night nurse, 还是管理员呢?")
    words = {"alice", "4417", "QX-9", "night nurse", "管理员", "porter"}
    assert {word for word in words if word in grammar} == offered
