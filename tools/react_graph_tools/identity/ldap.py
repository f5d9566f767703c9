"""Users and groups from an LDAP server, under OpenLDAP's or Active Directory's attribute names."""

import re
import uuid
from collections.abc import Iterable, Sequence
from functools import partial

from langchain_core.tools import ToolException

from react_graph_tools.errors import SetupError
from react_graph_tools.identity import remote
from react_graph_tools.identity.matching import Known
from react_graph_tools.identity.secrets import without_secrets
from react_graph_tools.identity.users import MAX_NEAR, User

_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
_PERSON = "(|(objectClass=person)(objectClass=posixAccount))"
_GROUP_CLASSES = ("groupOfNames", "groupOfUniqueNames", "posixGroup", "group")
_USERNAMES = ("sAMAccountName", "uid", "userPrincipalName")
_LOGINS = (*_USERNAMES, "mail", "employeeNumber")
_NAMES = ("displayName", "cn")
_DETAILS = {
    "title": ("title",),
    "department": ("department", "departmentNumber", "ou"),
    "employee_number": ("employeeNumber",),
}
_LOCKS = ("userAccountControl", "nsAccountLock", "pwdAccountLockedTime")
# Only these are asked for, so a password never leaves the server.
_ATTRIBUTES = (
    *("objectClass", "entryUUID", "objectGUID", *_LOGINS, *_NAMES, *_LOCKS),
    *(name for names in _DETAILS.values() for name in names),
)


class LdapUsers:
    ids = Known("LDAP ids", _UUID.fullmatch)

    def __init__(self, url: str) -> None:
        try:
            from react_graph_tools.identity.ldap_client import LdapClient
        except ImportError:
            raise SetupError(
                "LDAP needs the 'ldap' extra: "
                'run pip install ".[ldap]" in a clone of react-graph.'
            ) from None
        self._client = LdapClient(url)

    def get(self, user_id: str) -> User | None:
        found = self._people(_id_tests(user_id)) if user_id in self.ids else []
        return found[0] if found else None

    def find(self, text: str) -> Sequence[User]:
        tests = [f"({name}={_escape(text)})" for name in _LOGINS + _NAMES]
        return self._people(tests + (_id_tests(text) if text in self.ids else []))

    def near(self, text: str) -> Sequence[User]:
        start, end = map(_escape, remote.stems(text))
        patterns = (f"*{_escape(max(text.split(), key=len))}*", f"{start}*", f"*{end}")
        filters = ([f"({name}={p})" for name in (*_USERNAMES, *_NAMES)] for p in patterns)
        found = (user for tests in filters for user in self._people(tests, MAX_NEAR))
        return [*{user.id: user for user in found}.values()]

    def roles_of(self, user: User) -> Sequence[str]:
        def groups_of(members: Sequence[str]) -> Iterable[tuple[str, str]]:
            tests = [f"({k}={_escape(dn)})" for dn in members for k in ("member", "uniqueMember")]
            if user.username and user.location in members:
                tests.append(f"(memberUid={_escape(user.username)})")
            classes = _any(f"(objectClass={name})" for name in _GROUP_CLASSES)
            entries = self._client.search(f"(&{classes}{_any(tests)})", ["cn"])
            return [(dn, next(iter(_texts(entry, "cn")), dn)) for dn, entry in entries]

        return remote.enclosing_groups(user.location, groups_of)

    def _people(self, tests: Iterable[str], limit: int | None = None) -> list[User]:
        entries = self._client.search(f"(&{_PERSON}{_any(tests)})", _ATTRIBUTES, limit)
        # Active Directory's computers are persons. A filter cannot leave them out: where the
        # class is unknown, its negation matches nothing.
        return [_user(dn, e) for dn, e in entries if "computer" not in _texts(e, "objectClass")]


def _any(tests: Iterable[str]) -> str:
    return f"(|{''.join(tests)})"


def _escape(value: str | bytes) -> str:
    """RFC 4515 lets any byte be escaped, so all but letters and digits are."""
    data = value.encode() if isinstance(value, str) else value
    return re.sub(rb"[^A-Za-z0-9]", lambda byte: b"\\%02x" % byte[0][0], data).decode()


def _id_tests(user_id: str) -> list[str]:
    return [f"(entryUUID={user_id})", f"(objectGUID={_escape(uuid.UUID(user_id).bytes_le)})"]


def _texts(entry: dict[str, list[bytes]], *names: str) -> list[str]:
    values = (value for name in names for value in entry.get(name.lower(), ()))
    return [value.decode(errors="replace") for value in values]


def _user(dn: str, entry: dict[str, list[bytes]]) -> User:
    texts = partial(_texts, entry)

    def first(*names: str) -> str:
        return next(iter(texts(*names)), "")

    guids = (str(uuid.UUID(bytes_le=g)) for g in entry.get("objectguid", ()) if len(g) == 16)
    user_id = first("entryUUID") or next(guids, "")
    if not user_id:
        raise ToolException("The LDAP account may not read entryUUID or objectGUID, the user's id.")
    control = first("userAccountControl")
    disabled = (
        (control.isdecimal() and int(control) & 2)
        or first("nsAccountLock").lower() == "true"
        or first("pwdAccountLockedTime")
    )
    return User(
        id=user_id,
        username=first(*_USERNAMES),
        name=first(*_NAMES),
        email=first("mail"),
        active=not disabled,
        details=without_secrets({key: first(*names) for key, names in _DETAILS.items()}) or {},
        other_logins=tuple(texts(*_LOGINS)),
        other_names=tuple(texts(*_NAMES)),
        location=dn,
    )
