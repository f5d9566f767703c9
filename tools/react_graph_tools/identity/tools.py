"""The three LangChain tools. Their docstrings are what the model reads."""

import os
from collections.abc import Callable
from copy import deepcopy
from typing import Annotated, Any, NotRequired, cast

from langchain_core.tools import BaseTool, StructuredTool
from pydantic import BeforeValidator, ConfigDict, with_config
from typing_extensions import TypedDict

from react_graph_tools.errors import SetupError
from react_graph_tools.identity.directory import Directory, open_directory
from react_graph_tools.identity.fields import as_text
from react_graph_tools.identity.matching import Known

# Models often send an id as a number. The schema that they see still says string.
_Text = Annotated[str, BeforeValidator(lambda value: as_text(value, "it"))]


@with_config(ConfigDict(extra="allow"))
class UserResult(TypedDict):
    user_id: str
    username: NotRequired[str]
    name: NotRequired[str]
    email: NotRequired[str]
    active: NotRequired[bool]


class RoleResult(TypedDict):
    roles: list[str]
    active: NotRequired[bool]


class PrivilegeResult(TypedDict):
    role: str
    privileges: dict[str, str]


def identity_tools(
    source: str | os.PathLike[str] | Directory | None = None,
    *,
    roles: str | os.PathLike[str] | None = None,
) -> tuple[BaseTool, BaseTool, BaseTool]:
    """getUser, GetRole and GetPrivilege. The arguments are those of `open_directory`."""
    if isinstance(source, Directory) and roles is not None:
        raise SetupError("An open directory already has its roles. Pass roles to open_directory.")
    directory = source if isinstance(source, Directory) else open_directory(source, roles=roles)

    def get_user(user: _Text) -> UserResult:
        """Find a user by username, id, email or full name. Gives details such as department."""
        found = directory.user(user)
        own = {"user_id": found.id, "username": found.username, "name": found.name}
        result: dict[str, Any] = {k: v for k, v in (own | {"email": found.email}).items() if v}
        result |= {k: deepcopy(v) for k, v in found.details.items() if k not in result}
        return cast(UserResult, result if found.active else result | {"active": False})

    def get_role(user_id: _Text) -> RoleResult:
        """List a user's roles."""
        found = directory.user_with_id(user_id)
        held = directory.roles_of(found)
        return {"roles": held} if found.active else {"roles": held, "active": False}

    def get_privilege(role: _Text) -> PrivilegeResult:
        """List a role's privileges, each with the role that grants it."""
        name, privileges = directory.grants(role)
        return {"role": name, "privileges": privileges}

    role_names = Known("role names", (directory.roles or ()).__contains__)
    return (
        _tool("getUser", get_user),
        _tool(
            "GetRole",
            get_role,
            comes_from={"user_id": "getUser.user_id"},
            known_values={"user_id": directory.users.ids},
        ),
        _tool(
            "GetPrivilege",
            get_privilege,
            comes_from={"role": "GetRole.roles"},
            known_values={"role": role_names},
        ),
    )


def _tool(name: str, function: Callable[..., object], **metadata: object) -> BaseTool:
    return StructuredTool.from_function(
        function, name=name, handle_tool_error=True, metadata={"readOnlyHint": True, **metadata}
    )
