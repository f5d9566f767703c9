import json
from typing import get_type_hints

import pytest
from hypothesis import given
from hypothesis import strategies as st
from langchain_tests.integration_tests import ToolsIntegrationTests
from langchain_tests.unit_tests import ToolsUnitTests
from pydantic import TypeAdapter

from react_graph_tools.errors import SetupError
from react_graph_tools.identity import identity_tools, open_directory

TOOLS = get_user, get_role, get_privilege = identity_tools()
EXAMPLES = {
    "getUser": {"user": "alice"},
    "GetRole": {"user_id": "101"},
    "GetPrivilege": {"role": "accountant"},
}


class EachTool:
    @pytest.fixture(params=TOOLS, ids=EXAMPLES, autouse=True)
    def _choose(self, request):
        self.chosen = request.param

    @property
    def tool_constructor(self):
        return self.chosen

    @property
    def tool_invoke_params_example(self):
        return EXAMPLES[self.chosen.name]


class TestStandardUnitSuite(EachTool, ToolsUnitTests):
    pass


class TestStandardIntegrationSuite(EachTool, ToolsIntegrationTests):
    pass


def test_a_name_leads_to_every_privilege_and_the_role_that_grants_it():
    user = get_user.invoke({"user": "alice"})
    assert user == {
        "user_id": "101",
        "username": "alice",
        "name": "Alice Chen",
        "email": "alice@example.com",
        "department": "Finance",
    }
    assert get_role.invoke({"user_id": user["user_id"]}) == {"roles": ["accountant"]}
    assert get_privilege.invoke({"role": "ACCOUNTANT"}) == {
        "role": "accountant",
        "privileges": {"invoice:approve": "accountant", "wiki:read": "employee"},
    }


@pytest.mark.parametrize(
    "text", ["ALICE", " alice  chen ", "Alice@Example.COM", "101", 101, 101.0, "１０１"]
)
def test_a_user_is_found_by_any_identifier_in_any_case(text):
    assert get_user.invoke({"user": text})["user_id"] == "101"


def test_a_chinese_name_is_found_with_or_without_a_space():
    assert get_user.invoke("张三")["user_id"] == get_user.invoke("张　三")["user_id"] == "104"


def test_a_shared_first_name_lists_the_candidates():
    assert get_user.invoke("sam") == (
        "'sam' is ambiguous. Ask which one is meant: "
        "Sam Doe (sdoe, id 105); Sam Roe (sroe, id 106)."
    )


@pytest.mark.parametrize(
    ("text", "near"),
    [
        *(
            (text, "Alice Chen (alice, id 101)")
            for text in ("alcie", "xlice", "Chen", "Chen, Alice")
        ),
        ("张山", "张三 (zhangsan, id 104)"),
    ],
)
def test_a_miss_suggests_and_does_not_guess(text, near):
    assert get_user.invoke(text) == f"No user matches {text!r}. Similar: {near}."


def test_a_miss_is_an_error_message_for_any_agent():
    call = {"type": "tool_call", "id": "1", "name": "GetRole", "args": {"user_id": "alice"}}
    message = get_role.invoke(call)
    assert (message.status, message.text) == (
        "error",
        "No user has the id 'alice'. Get the id from getUser.",
    )
    assert "(similar: accountant)" in get_privilege.invoke("acountant")


def test_a_disabled_account_is_marked():
    assert get_user.invoke("erin")["active"] is False
    assert get_role.invoke({"user_id": 108}) == {"roles": ["developer"], "active": False}


def test_a_users_privileges_join_all_their_roles():
    assert open_directory().privileges_of("Carol") == {"log:read", "ticket:close", "wiki:read"}


@pytest.mark.parametrize(
    ("user", "cause"), [("nobody", "No user"), ("Sam", "ambiguous"), ("erin", "disabled")]
)
def test_nobody_acts_as_an_unknown_ambiguous_or_disabled_user(user, cause):
    with pytest.raises(SetupError, match=cause):
        open_directory().privileges_of(user)


def test_each_tool_has_one_string_parameter_and_a_typed_result():
    for tool in TOOLS:
        assert {k: v["type"] for k, v in tool.args.items()} == dict.fromkeys(
            EXAMPLES[tool.name], "string"
        )
        assert tool.metadata["readOnlyHint"] is True
        result = tool.invoke(EXAMPLES[tool.name])
        adapter = TypeAdapter(get_type_hints(tool.func)["return"])
        assert json.loads(adapter.dump_json(adapter.validate_python(result))) == result
    assert get_role.metadata["comes_from"] == {"user_id": "getUser.user_id"}
    assert get_privilege.metadata["comes_from"] == {"role": "GetRole.roles"}


def test_known_values_answer_without_showing_entries():
    ids = get_role.metadata["known_values"]["user_id"]
    roles = get_privilege.metadata["known_values"]["role"]
    values = ["101", 101, "Admin", "alice", "10", True, None, [], "\ud800", 10**5000]
    assert [value for value in values if value in ids] == ["101", 101]
    assert [value for value in values if value in roles] == ["Admin"]
    assert (repr(ids), repr(roles)) == ("<user ids>", "<role names>")


@given(st.text() | st.integers())
def test_any_text_gets_a_result_or_one_short_line(value):
    for tool in TOOLS:
        result = tool.invoke(dict.fromkeys(tool.args, value))
        assert isinstance(result, dict) or "\n" not in result


def test_an_overlong_argument_is_not_echoed():
    assert get_user.invoke("a" * 10_000).endswith("1 to 320 characters of plain text.")


def test_an_open_directory_is_shared_with_the_tools():
    directory = open_directory()
    assert identity_tools(directory)[0].invoke("bob")["user_id"] == "102"
    with pytest.raises(SetupError, match="already has its roles"):
        identity_tools(directory, roles="roles.yaml")
