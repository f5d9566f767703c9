"""Users from any back end, joined to roles. The rules for finding a user live here, once."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from langchain_core.tools import ToolException

from react_graph_tools.errors import SetupError
from react_graph_tools.identity.ldap import LdapUsers
from react_graph_tools.identity.local import load_directory, load_roles
from react_graph_tools.identity.matching import fold, likeness, loosen, words
from react_graph_tools.identity.roles import Roles
from react_graph_tools.identity.scim import ScimUsers
from react_graph_tools.identity.users import User, Users

MAX_TEXT = 320
_LISTED = 8
_SAMPLE = Path(__file__).with_name("sample.json")
_SERVERS: dict[str, Callable[[str], Users]] = {
    "http": ScimUsers,
    "https": ScimUsers,
    "ldap": LdapUsers,
    "ldaps": LdapUsers,
}
_NO_ROLES = "Privileges are unknown, because no roles file was given (--roles)."


@dataclass(frozen=True, repr=False)
class Directory:
    """What `open_directory` returns. Only `privileges_of` is public."""

    users: Users
    roles: Roles | None

    def privileges_of(self, user: str) -> frozenset[str]:
        """All that a user may do. An unknown, ambiguous or disabled user is a SetupError."""
        try:
            found = self.user(user)
            if not found.active:
                raise SetupError(f"The account of {_label(found)} is disabled.")
            if self.roles is None:
                raise SetupError(_NO_ROLES)
            held = [role for role in self.roles_of(found) if role in self.roles]
        except ToolException as error:
            raise SetupError(str(error)) from None
        return frozenset(privilege for role in held for privilege in self.roles.grants(role))

    def user(self, text: str) -> User:
        """The one user with this id, username or email, or else with this full name."""
        text = _checked(text, "username, id, email or name")
        key, found = fold(text), self.users.find(text)
        matches = [user for user in found if key in map(fold, user.logins)]
        matches = matches or [user for user in found if key in map(fold, user.names)]
        if len(matches) == 1:
            return matches[0]
        if matches:
            raise ToolException(_ambiguous(text, matches))
        raise ToolException(_miss(text, [*dict.fromkeys(self.users.near(text))]))

    def user_with_id(self, user_id: str) -> User:
        user = self.users.get(_checked(user_id, "user id"))
        if user is None:
            raise ToolException(f"No user has the id {user_id!r}. Get the id from getUser.")
        return user

    def roles_of(self, user: User) -> list[str]:
        held = {fold(name): name for name in self.users.roles_of(user)}.values()
        return [*(map(self.roles.spelling, held) if self.roles else held)]

    def grants(self, role: str) -> tuple[str, dict[str, str]]:
        """The role's own spelling, and each privilege with the role that grants it."""
        role = _checked(role, "role name")
        if self.roles is None:
            raise ToolException(_NO_ROLES)
        if role not in self.roles:
            raise ToolException(
                f"The role {role!r} is not defined{self.roles.hint(role)}, "
                "so its privileges are unknown. Give one role from GetRole."
            )
        return self.roles.spelling(role), self.roles.grants(role)


def open_directory(
    source: str | os.PathLike[str] | None = None, *, roles: str | os.PathLike[str] | None = None
) -> Directory:
    """Open a JSON, YAML or CSV file, a SCIM base URL, or `ldap(s)://host/base-dn`.

    With no source, open the sample. `roles` is a file that maps roles to privileges.
    """
    defined = None if roles is None else load_roles(_path(roles))
    if not (isinstance(source, str) and "://" in source):
        return Directory(*load_directory(_SAMPLE if source is None else _path(source), defined))
    server = _SERVERS.get(source.partition("://")[0].lower())
    if server is None:
        raise SetupError("A directory is a file, an https:// SCIM URL or an ldap(s):// URL.")
    return Directory(server(source), defined)


def _path(name: str | os.PathLike[str]) -> Path:
    return Path(os.path.expanduser(name))  # noqa: PTH111 (Path.expanduser raises for "~nobody")


def _checked(text: str, what: str) -> str:
    text = " ".join(text.split())
    if not 0 < len(text) <= MAX_TEXT or any(c < " " or "\ud800" <= c <= "\udfff" for c in text):
        raise ToolException(f"Give a {what}, as 1 to {MAX_TEXT} characters of plain text.")
    return text


def _ambiguous(text: str, users: Sequence[User]) -> str:
    return f"{text!r} is ambiguous. Ask which one is meant: {_listing(users)}."


def _miss(text: str, near: Sequence[User]) -> str:
    """Part of a name never picks a user, even the only one: the person meant may be absent."""
    parts = {*words(text)}
    partial = [u for u in near if parts and any(parts <= {*words(name)} for name in u.names)]
    if len(partial) > 1:
        return _ambiguous(text, partial)
    loose = loosen(text)
    scores = {user: _closeness(loose, user) for user in near}
    similar = partial or sorted(filter(scores.get, near), key=lambda user: -scores[user])[:3]
    return f"No user matches {text!r}." + (f" Similar: {_listing(similar)}." if similar else "")


def _closeness(text: str, user: User) -> float:
    terms = {loosen(term) for term in user.logins + user.names if term}
    if text.isascii():
        terms.update(words(user.name))
    return max(likeness(text, term) for term in terms)


def _listing(users: Sequence[User]) -> str:
    return "; ".join(map(_label, users[:_LISTED])) + ("; and more" if len(users) > _LISTED else "")


def _label(user: User) -> str:
    login = user.username or user.email
    facts = [login if user.name else "", f"id {user.id}"]
    return " ".join(f"{user.name or login} ({', '.join(filter(None, facts))})".split())
