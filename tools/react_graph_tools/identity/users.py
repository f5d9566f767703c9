"""A user, and the one interface that every back end offers."""

from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

MAX_NEAR = 50


@dataclass(frozen=True, slots=True, eq=False)
class User:
    id: str
    username: str = ""
    name: str = ""
    email: str = ""
    active: bool = True
    roles: tuple[str, ...] = ()
    """The roles on the user's own record. `Users.roles_of` adds those that groups give."""
    details: Mapping[str, Any] = field(default_factory=dict)
    """Other fields, already free of secrets."""
    other_logins: tuple[str, ...] = ()
    other_names: tuple[str, ...] = ()
    location: str = ""
    """Where the back end keeps the record, such as its DN."""

    @property
    def logins(self) -> tuple[str, ...]:
        """What should point to this user alone."""
        return (self.id, self.username, self.email, *self.other_logins)

    @property
    def names(self) -> tuple[str, ...]:
        return (self.name, *self.other_names)


class Users(Protocol):
    """A back end. One that cannot give a whole answer raises a ToolException."""

    @property
    def ids(self) -> Container[object]:
        """What may be an id, judged with no network call."""

    def get(self, user_id: str) -> User | None:
        """The user with this id."""

    def find(self, text: str) -> Sequence[User]:
        """At least every user with this login or full name, in any case."""

    def near(self, text: str) -> Sequence[User]:
        """A bounded number of users whose login or name may be like this text."""

    def roles_of(self, user: User) -> Sequence[str]:
        """Every role that the user holds, directly or through a group."""


def full_name(given: str, family: str) -> str:
    """A Chinese name has the family name first, and no space."""
    if given and family and all("\u3400" <= char <= "\u9fff" for char in given + family):
        return family + given
    return f"{given} {family}".strip()
