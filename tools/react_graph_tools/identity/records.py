"""Turns a file's entries into checked users."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from typing import Any

from react_graph_tools.errors import SetupError
from react_graph_tools.identity.fields import USER_FIELDS, as_list, as_text
from react_graph_tools.identity.matching import fold
from react_graph_tools.identity.roles import Roles
from react_graph_tools.identity.secrets import without_secrets
from react_graph_tools.identity.tables import Row
from react_graph_tools.identity.users import User, full_name

_YES = re.compile(r"true|t|yes|y|1|on|x|active|enabled|wahr|ja|vrai|oui|是|启用|正常")
_NO = re.compile(r"false|f|no|n|0|off|falsch|nein|faux|non|否")
_CLOSED = re.compile(
    r"(?<!\bnot )(?<!\bun )\b(disabled|(in|not|non) ?active|suspended|(de|un) ?activated"
    r"|de ?provisioned|locked|blocked|terminated|deleted|archived|expired|off ?boarded|left|closed"
    r"|revoked|false)|禁用|停用|离职|锁定|冻结|注销|未激活"
)
_WORD_BREAK = re.compile(r"[_-]|(?<=[a-z])(?=[A-Z])")
_ROUNDED = re.compile(r"\d[.,]\d+E\+?\d+|\dE\+\d+", re.IGNORECASE)


def read_users(entries: Any, roles: Roles | None) -> list[User]:
    if isinstance(entries, dict):
        entries = [_keyed(key, entry) for key, entry in entries.items()]
    if not isinstance(entries, list) or not entries:
        raise SetupError("it has no users; give a row for each, or a list under 'users'")
    users: dict[str, User] = {}
    places: dict[str, str] = {}
    for number, entry in enumerate(entries, 1):
        where = f"line {entry.line}" if isinstance(entry, Row) else f"user {number}"
        try:
            user = _user(entry, roles)
        except SetupError as error:
            raise SetupError(f"{where}: {error}") from None
        if (first := users.get(user.id)) is not None:
            if not (isinstance(entry, Row) and _adds_a_role(first, user)):
                raise SetupError(
                    f"duplicate id {user.id!r}: {places[user.id]} ({_called(first)!r}) "
                    f"and {where} ({_called(user)!r}) both have it"
                )
            user = replace(first, roles=first.roles + user.roles)
        users[user.id] = user
        places.setdefault(user.id, where)
    return list(users.values())


def lists_roles(entries: Any) -> bool:
    """False for a table with no heading that we know for roles. "No roles" would mislead there."""
    first = next(iter(entries))
    return not isinstance(first, Row) or bool(_layout(tuple(first))[0]["roles"])


def _keyed(key: str, entry: Any) -> Any:
    """In a mapping of users, the key is whichever of id and username the entry lacks."""
    if not isinstance(entry, dict):
        return entry
    return {"username" if "id" in _layout(tuple(entry))[0] else "id": key} | entry


def _adds_a_role(first: User, again: User) -> bool:
    """Some exports repeat a user's row for each role."""
    same = all(
        getattr(first, name) == getattr(again, name)
        for name in ("logins", "names", "active", "details")
    )
    return same and not {*again.roles} <= {*first.roles}


def _called(user: User) -> str:
    return user.username or user.name or user.email or user.id


@lru_cache(maxsize=256)
def _layout(keys: tuple[str, ...]) -> tuple[dict[str, list[str]], list[str]]:
    """Each field's keys, best first, and the keys that pass through as they are."""
    fields: dict[str, list[str]] = {}
    for (field, _), key in sorted((m, key) for key in keys if (m := USER_FIELDS.meaning(key))):
        fields.setdefault(field, []).append(key)
    if "roles" not in fields:
        fields["roles"] = fields.get("groups", [])
    used = {*fields["roles"], *fields.get("enabled", ())}
    used.update(
        fields[field][0] for field in ("id", "username", "name", "email") if field in fields
    )
    return fields, [key for key in keys if key not in used]


def _user(entry: Any, roles: Roles | None) -> User:
    if not isinstance(entry, dict):
        raise SetupError("it must have fields, such as id, username and roles")
    fields, others = _layout(tuple(entry))

    def texts(field: str) -> list[str]:
        return [text for key in fields.get(field, ()) for text in _texts(entry[key], field)]

    usernames, emails, names = texts("username"), texts("email"), texts("name")
    if whole := full_name("".join(texts("first")[:1]), "".join(texts("last")[:1])):
        names.append(whole)
    # Many exports have no id column. There, a login stands in.
    ids = [as_text(entry[fields["id"][0]], "the id")] if "id" in fields else usernames + emails
    held = [name for key in fields["roles"] for name in as_list(entry[key], "roles", roles or ())]
    if not ids or not ids[0]:
        called = next(iter(usernames + names + emails), "")
        raise SetupError(f"{called!r} has no id" if called else "it has no id, username or email")
    if _ROUNDED.fullmatch(ids[0]):
        raise SetupError(f"a spreadsheet has rounded the id to {ids[0]}; export it as text")
    if len(entry) > 1 and not (usernames or emails or names or held):
        raise SetupError(
            "it has an id but no username, name, email or role; remove it if it is no user"
        )
    user = User(
        id=ids[0],
        username=next(iter(usernames), ""),
        name=next(iter(names), ""),
        email=next(iter(emails), ""),
        active=_is_active(entry, fields),
        roles=tuple(held),
        details=without_secrets({key: entry[key] for key in others}) or {},
        other_logins=(*texts("id")[1:], *usernames[1:], *emails[1:]),
        other_names=tuple(names[1:]),
    )
    for name in held:
        if roles is not None and name not in roles:
            raise SetupError(f"{_called(user)!r} has the unknown role {name!r}{roles.hint(name)}")
    return user


def _texts(value: Any, field: str) -> list[str]:
    """The texts in a field, which may also be a list or SCIM's object for a name."""
    if isinstance(value, list):
        return [
            text for item in value if not isinstance(item, list) for text in _texts(item, field)
        ]
    if isinstance(value, dict):
        parts = {m[0]: v for k, v in value.items() if (m := USER_FIELDS.meaning(k))}
        given, family = (parts.get(part) or value.get(part) for part in ("first", "last"))
        whole = full_name(as_text(given, "a name"), as_text(family, "a name"))
        value = value.get("formatted") or value.get("value") or whole
    text = as_text(value, f"the {field}")
    return [text] if text else []


def _is_active(entry: dict[str, Any], fields: dict[str, list[str]]) -> bool:
    """A flag with a value that we do not know counts against the account."""

    def values(field: str, spaced: Callable[[str], str] = str) -> list[str]:
        given = (entry[key] for key in fields.get(field, ()) if entry[key] is not None)
        return [text for value in given if (text := fold(spaced(str(value))))]

    return (
        all(map(_YES.fullmatch, values("enabled")))
        and all(map(_NO.fullmatch, values("disabled")))
        and not any(map(_CLOSED.search, values("status", _as_words)))
    )


def _as_words(status: str) -> str:
    """Consoles write ACCOUNT_DISABLED, AccountDisabled and not-active."""
    return _WORD_BREAK.sub(" ", status)
