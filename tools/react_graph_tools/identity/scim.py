"""Users and groups from a SCIM 2.0 service (RFC 7643 and 7644)."""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any
from urllib.parse import quote

from react_graph_tools.errors import SetupError
from react_graph_tools.identity import remote
from react_graph_tools.identity.matching import Known, words
from react_graph_tools.identity.secrets import without_secrets
from react_graph_tools.identity.users import MAX_NEAR, User, full_name
from react_graph_tools.web import Service, ServiceError, required_key

_ENTERPRISE = "urn:ietf:params:scim:schemas:extension:enterprise:2.0:user"
_ID_SHAPE = re.compile(r"(?=.*[0-9])[A-Za-z0-9][A-Za-z0-9_.|-]{0,127}")
_HEX = re.compile(r"[0-9a-fA-F-]{32,36}")
_UNSUPPORTED = (400, 501)
_NAME = "The SCIM service"


class ScimUsers:
    ids = Known("SCIM ids", _ID_SHAPE.fullmatch)

    def __init__(self, url: str) -> None:
        parts = remote.split_url(url, "SCIM_TOKEN")
        if parts.scheme == "http" and not remote.is_loopback(parts.hostname):
            raise SetupError("A SCIM URL must start with https://, as http would expose the token.")
        self._service = Service(
            _NAME,
            url.rstrip("/").removesuffix("/Users"),
            key=required_key(_NAME, "SCIM_TOKEN"),
            headers={"Accept": "application/scim+json, application/json"},
            timeout=remote.TIMEOUT,
            verify=remote.tls_context("SCIM_CA_FILE"),
        )

    def get(self, user_id: str) -> User | None:
        # Text that a server could take for a path goes in a filter instead.
        if re.fullmatch(r"\w[\w.|@-]*", user_id):
            try:
                found = [_user(self._service.read(f"/Users/{quote(user_id, safe='')}"))]
            except ServiceError as error:
                if error.status not in (400, 404):
                    raise
                # A wrong base URL gives 404 too, and must not pass for an unknown user.
                next(self._list("/Users", _test("userName", "eq", user_id)), None)
                return None
        else:
            found = self._optional(_test("id", "eq", user_id))
        return next((user for user in found if user.id.lower() == user_id.lower()), None)

    def find(self, text: str) -> Sequence[User]:
        fields = ("userName", "emails.value", "displayName", "name.formatted")
        tests = [_test(field, "eq", text) for field in fields]
        tests += [
            f"({_test('name.givenName', 'eq', given)} and {_test('name.familyName', 'eq', family)})"
            for given, family in _splits(text)
        ]
        try:
            found = [*map(_user, self._list("/Users", " or ".join(tests)))]
        except ServiceError as error:
            if error.status not in _UNSUPPORTED:
                raise
            # Many services take only one comparison, and only on some attributes.
            found = [*map(_user, self._list("/Users", tests[0]))]
            found += [user for test in tests[1:] for user in self._optional(test)]
        # A SCIM id is case-exact, but a UUID may be written either way.
        ids = () if " " in text else {text, text.lower() if _HEX.fullmatch(text) else text}
        found += filter(None, map(self.get, ids))
        return [*{user.id: user for user in found}.values()]

    def near(self, text: str) -> Sequence[User]:
        fields = ("userName", "displayName", "name.formatted", "name.givenName", "name.familyName")
        start, end = remote.stems(text)
        searches = [("co", max(text.split(), key=len)), ("sw", start), ("ew", end)]
        filters = [" or ".join(_test(field, *search) for field in fields) for search in searches]
        found = (user for test in filters for user in self._optional(test, MAX_NEAR))
        return [*{user.id: user for user in found}.values()]

    def roles_of(self, user: User) -> Sequence[str]:
        try:
            return [*user.roles, *remote.enclosing_groups(user.id, self._groups_of)]
        except ServiceError as error:
            # Groups are optional in SCIM. Where they exist but cannot be searched, only a record
            # that lists its own groups is a whole answer.
            if error.status in (404, 501) or (error.status == 400 and "groups" in user.details):
                return user.roles
            raise

    def _groups_of(self, members: Sequence[str]) -> Iterator[tuple[str, str]]:
        for member in members:
            test = _test("members.value", "eq", member)
            for group in self._list("/Groups", test, attributes="displayName"):
                # A service that ignores parameters would otherwise put everyone in every group.
                listed = _field(group, "members")
                if listed is None or member in _values(listed):
                    yield _text(group, "id"), _text(group, "displayName") or _text(group, "id")

    def _optional(self, test: str, limit: int | None = None) -> list[User]:
        """The users that a filter finds, or none if the service does not support it."""
        try:
            return [*map(_user, islice(self._list("/Users", test), limit))]
        except ServiceError as error:
            if error.status not in _UNSUPPORTED:
                raise
            return []

    def _list(self, path: str, test: str, **params: str) -> Iterator[Any]:
        seen: set[str] = set()
        while len(seen) < remote.MAX_RESULTS:
            paging = {"startIndex": len(seen) + 1, "count": remote.PAGE_SIZE}
            page = self._service.read(path, params={"filter": test, **paging, **params})
            total, resources = _text(page, "totalResults"), _field(page, "Resources") or []
            if not total.isdecimal() or not isinstance(resources, list):
                raise ServiceError(f"{_NAME} did not reply with a SCIM list. Check its base URL.")
            fresh = {_text(item, "id"): item for item in resources if _text(item, "id") not in seen}
            yield from fresh.values()
            seen.update(fresh)
            if len(seen) >= int(total):
                return
            if not fresh:
                raise ServiceError(f"{_NAME} gave only {len(seen)} of its {total} results.")
        raise ServiceError(f"{_NAME} has more than {remote.MAX_RESULTS:,} results for this.")


def _test(attribute: str, operator: str, value: str) -> str:
    return f"{attribute} {operator} {json.dumps(value, ensure_ascii=False)}"


def _splits(text: str) -> list[tuple[str, str]]:
    """The ways to read a full name as a given name and a family name."""
    parts = text.split()
    if len(parts) == 1 and 1 < len(words(text)) == len(text) <= 4:
        return [(text[cut:], text[:cut]) for cut in (1, 2) if text[cut:]]
    return [(" ".join(parts[:cut]), " ".join(parts[cut:])) for cut in range(1, min(len(parts), 4))]


def _user(resource: Any) -> User:
    if not _text(resource, "id"):
        raise ServiceError(f"{_NAME} did not reply with a SCIM user. Check its base URL.")
    name, work = _field(resource, "name"), _field(resource, _ENTERPRISE)
    whole = full_name(_text(name, "givenName"), _text(name, "familyName"))
    names = [*filter(None, (_text(resource, "displayName"), _text(name, "formatted"), whole)), ""]
    emails = [*_values(_field(resource, "emails")), ""]
    groups = _values(_field(resource, "groups"), "display")
    # Only attributes named here are kept, so a password cannot pass under any name.
    details = {
        "title": _text(resource, "title"),
        "department": _text(work, "department"),
        "employee_number": _text(work, "employeeNumber"),
        "manager": _text(_field(work, "manager"), "displayName"),
        "groups": groups,
        "entitlements": _values(_field(resource, "entitlements")),
    }
    return User(
        id=_text(resource, "id"),
        username=_text(resource, "userName"),
        name=names[0],
        email=emails[0],
        active=_text(resource, "active").lower() in ("", "true"),
        roles=(*_values(_field(resource, "roles")), *groups),
        details=without_secrets(details) or {},
        other_logins=tuple(emails[1:]),
        other_names=tuple(names[1:]),
    )


def _field(resource: Any, name: str) -> Any:
    """SCIM's attribute names have no fixed case."""
    pairs = resource.items() if isinstance(resource, dict) else ()
    return next((value for key, value in pairs if key.lower() == name.lower()), None)


def _text(resource: Any, name: str) -> str:
    value = _field(resource, name)
    return str(value) if isinstance(value, str | int) else ""


def _values(items: Any, name: str = "value") -> list[str]:
    """The values of a multi-valued attribute, the primary one first."""
    ordered = sorted(
        items if isinstance(items, list) else [], key=lambda i: not _field(i, "primary")
    )
    texts = (item if isinstance(item, str) else _text(item, name) for item in ordered)
    return [text for text in texts if text]
