"""A directory in a file, indexed so that no look-up reads every user."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from langchain_core.tools import ToolException

from react_graph_tools.errors import SetupError
from react_graph_tools.files import read_text
from react_graph_tools.identity.fields import ROLE_FIELDS, USER_FIELDS
from react_graph_tools.identity.formats import parse
from react_graph_tools.identity.matching import Known, Spellings, fold, words
from react_graph_tools.identity.records import lists_roles, read_users
from react_graph_tools.identity.roles import Roles, read_roles
from react_graph_tools.identity.users import MAX_NEAR, User


class FileUsers:
    def __init__(self, users: Sequence[User], *, lists_roles: bool) -> None:
        self._lists_roles = lists_roles
        self._by_id = {user.id: user for user in users}
        self._by_term: dict[str, list[User]] = {}
        self._by_word: dict[str, list[User]] = {}
        for user in users:
            for term in {fold(term) for term in user.logins + user.names if term}:
                self._by_term.setdefault(term, []).append(user)
            for word in {word for name in user.names for word in words(name)}:
                self._by_word.setdefault(word, []).append(user)
        self._spellings = Spellings(self._by_term.keys() | self._by_word.keys())
        self.ids = Known("user ids", self.get)

    def get(self, user_id: str) -> User | None:
        if user := self._by_id.get(user_id):
            return user
        found = [user for user in self.find(user_id) if fold(user.id) == fold(user_id)]
        return found[0] if len(found) == 1 else None

    def find(self, text: str) -> Sequence[User]:
        return self._by_term.get(fold(text), ())

    def near(self, text: str) -> Sequence[User]:
        groups = sorted((self._by_word.get(word, []) for word in words(text)), key=len)
        near = groups[0] if groups else []
        for group in map(set, groups[1:]):
            near = [user for user in near if user in group]
        near = near[:MAX_NEAR]
        for term in self._spellings.near(fold(text))[:10]:
            near += self._by_term.get(term, [])[:5] + self._by_word.get(term, [])[:5]
        return near

    def roles_of(self, user: User) -> Sequence[str]:
        if not self._lists_roles:
            raise ToolException("Roles are unknown: the directory has no column headed 'roles'.")
        return user.roles


def load_directory(path: Path, roles: Roles | None) -> tuple[FileUsers, Roles | None]:
    """Roles that are given take the place of the file's own."""
    text = read_text(path)
    with _blaming(path):
        data = parse(text, path, USER_FIELDS)
        if roles is None and (defined := _section(data, "roles")) is not None:
            roles = read_roles(defined)
        entries = data if isinstance(data, list) else _section(data, "users")
        return FileUsers(read_users(entries, roles), lists_roles=lists_roles(entries)), roles


def load_roles(path: Path) -> Roles:
    text = read_text(path)
    with _blaming(path):
        data = parse(text, path, ROLE_FIELDS)
        section = _section(data, "roles")
        if not (data if section is None else section):
            raise SetupError("it defines no roles")
        return read_roles(data if section is None else section)


def _section(data: Any, name: str) -> Any:
    pairs = data.items() if isinstance(data, dict) else ()
    return next((value for key, value in pairs if fold(key) == name), None)


@contextmanager
def _blaming(path: Path) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        cause = " ".join(str(error).split())
        raise SetupError(f"Cannot use {path}: {cause}.") from None
