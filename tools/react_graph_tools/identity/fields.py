"""What spreadsheets and admin consoles call each field, and how they write its values."""

import re
from collections.abc import Container, Mapping
from functools import lru_cache
from typing import Any

from react_graph_tools.errors import SetupError
from react_graph_tools.identity.matching import fold


class Vocabulary:
    """Maps headings to fields. Each field's spellings are given best first."""

    def __init__(self, **spellings: str) -> None:
        self._meanings = {
            spelling: (field, rank)
            for field, text in spellings.items()
            for rank, spelling in enumerate(text.split())
        }

    def meaning(self, heading: str) -> tuple[str, int] | None:
        """The heading's field, and the rank of this spelling."""
        return self._meanings.get(_squash(heading))

    def __contains__(self, heading: str) -> bool:
        return _squash(heading) in self._meanings


@lru_cache(maxsize=4096)
def _squash(heading: str) -> str:
    # Consoles write "Email Address [Required]" and "user.email"; people, "Role(s)" and "Role 2".
    bare = re.sub(r"\[.*?\]|\(.*?\)|^(user|profile)\.", "", fold(heading[:100]))
    return re.sub(r"^(roles?|groups?|角色)\d+$", r"\1", re.sub(r"[\W_]", "", bare))


USER_FIELDS = Vocabulary(
    id="id userid objectid accountid employeeid employeenumber employeeno staffid empid "
    "用户id 用户编号 工号 员工编号 编号",
    username="username login loginname samaccountname userprincipalname upn uid accountname "
    "user account 用户名 登录名 账号 帐号",
    name="name fullname displayname employeename realname cn 姓名 显示名 名字",
    first="firstname givenname 名",
    last="lastname surname familyname sn 姓",
    email="email emailaddress mail primaryemail workemail emails 邮箱 电子邮箱 电子邮件",
    roles="roles role rolename rolenames assignedroles assignedrole userrole userroles "
    "realmroles 角色 角色名称",
    groups="groups group memberof groupmembership groupname securitygroups 用户组",
    enabled="active enabled isactive isenabled accountenabled 启用 是否启用",
    disabled="disabled isdisabled accountdisabled suspended locked lockedout blocked inactive "
    "deactivated deleted archived blockcredential 禁用 停用 是否禁用",
    status="status accountstatus userstatus employmentstatus state 状态 账号状态",
)
ROLE_FIELDS = Vocabulary(
    role="role rolename name roles group 角色 角色名称",
    privileges="privileges privilege permissions permission entitlements 权限",
    inherits="inherits inherit inheritsfrom extends parent parents includes 继承",
)

_SEPARATOR = re.compile(r"[;,|\n、，；]")
_GROUP_DN = re.compile(r"(?:^|[;|\n])\s*cn=((?:\\.|[^,;|\\])+)", re.IGNORECASE)


def as_text(value: Any, what: str) -> str:
    """A single value as text. A number counts, as long as it is whole."""
    if isinstance(value, str):
        return value.strip()
    if type(value) is int or (type(value) is float and value.is_integer() and abs(value) < 2**53):
        return str(int(value))
    if value is None:
        return ""
    raise SetupError(f"{what} must be text or a whole number")


def as_list(value: Any, what: str, whole: Container[str] = ()) -> list[str]:
    """Names from a list or from one cell. A name in `whole` is not split at its commas."""
    if isinstance(value, list):
        names = [as_text(_named(item), f"each of {what}") for item in value]
    elif (text := as_text(value, what)) in whole:
        names = [text]
    elif groups := _GROUP_DN.findall(text):
        names = [re.sub(r"\\(.)", r"\1", group) for group in groups]
    elif text.startswith("[") and text.endswith("]"):
        names = [part.strip(" '\"") for part in text[1:-1].split(",")]
    else:
        pieces = (piece.strip() for piece in re.split(r"[;|\n]", text))
        names = [n.strip() for p in pieces for n in ([p] if p in whole else _SEPARATOR.split(p))]
    return [name for name in names if name]


def _named(item: Any) -> Any:
    return item.get("name", item.get("value", item)) if isinstance(item, Mapping) else item
