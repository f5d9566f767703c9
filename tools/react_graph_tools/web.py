"""JSON over HTTP for the tools: timeouts, back-off, and short errors that hold no key."""

import json
import os
import ssl
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import cached_property
from typing import Any

import httpx
import tenacity
from langchain_core.tools import ToolException

from react_graph_tools.errors import SetupError

ATTEMPTS = 3
FIRST_WAIT = 0.5
LONGEST_WAIT = 15.0
MAX_REPLY_BYTES = 64 * 2**20

_BUSY = frozenset({408, 429, 500, 502, 503, 504})
_NEVER_SENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout, httpx.ProxyError)
_CODE_FIELDS = ("code", "errorCode", "scimType")
_MESSAGE_FIELDS = ("message", "errorMessage", "detail", "info")


class ServiceError(ToolException):
    """A request failed. The message is one line, fit to show to a model."""

    def __init__(
        self,
        message: str,
        *,
        status: int | None = None,
        transient: bool = False,
        retry_after: float = 0,
        unanswered: bool = False,
    ) -> None:
        super().__init__(message)
        self.status = status
        self.transient = transient
        self.retry_after = retry_after
        # The request may have arrived, but no whole reply came back.
        self.unanswered = unanswered


@dataclass(frozen=True)
class Service:
    """One HTTP service, safe to share between threads. Nothing connects until a request."""

    name: str
    base_url: str
    key: str | None = field(default=None, repr=False)  # sent as a bearer token
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    timeout: float = 15
    verify: ssl.SSLContext | bool = True
    final_codes: tuple[str, ...] = ()  # error codes that waiting will not cure
    busy_codes: tuple[str, ...] = ()  # error codes inside an HTTP 200 that waiting may cure

    def __post_init__(self) -> None:
        if not is_web_url(self.base_url):
            raise SetupError(f"The base URL of {self.name} must look like https://host/path.")
        # httpx would refuse such a header with an error that quotes it.
        if self.key and not (self.key.isascii() and self.key.isprintable() and self.key[-1] != " "):
            raise SetupError(f"The key for {self.name} holds characters that no key has.")

    def read(self, path: str, *, params: Mapping[str, Any] | None = None, body: Any = None) -> Any:
        """Send a request that changes nothing (a POST if it has a body), again if need be."""
        return retrying()(self.send_once, path, params=params, body=body)

    def send_once(
        self, path: str, *, params: Mapping[str, Any] | None = None, body: Any = None
    ) -> Any:
        """Send exactly one request and return its JSON reply."""
        content = self._exchange(self.base_url.rstrip("/") + path, params, body)
        try:
            reply = json.loads(content)
        except (ValueError, RecursionError):
            raise ServiceError(f"{self.name} did not reply in JSON. Check its base URL.") from None
        if pick(reply, "error"):
            busy = pick(reply, "error", "code") in self.busy_codes
            raise ServiceError(f"{self.name} failed: {self.explain(reply)}", transient=busy)
        return reply

    def download(self) -> bytes:
        """Fetch the file at the base URL itself, again if need be."""
        return retrying()(self._exchange, self.base_url, None, None)

    def explain(self, reply: Any) -> str:
        """The code and message of an error reply, as one short line."""
        error = pick(reply, "error") or reply
        fields = _CODE_FIELDS + _MESSAGE_FIELDS
        parts = [error] if isinstance(error, str) else [pick(error, name) for name in fields]
        return self._tidy(": ".join(str(part) for part in parts if part))

    @cached_property
    def _client(self) -> httpx.Client:
        bearer = {"Authorization": f"Bearer {self.key}"} if self.key else {}
        return httpx.Client(
            headers={**self.headers, **bearer},
            timeout=httpx.Timeout(self.timeout, connect=min(self.timeout, 10)),
            verify=self.verify,
            # An idle connection that the server has closed would look like a lost request.
            limits=httpx.Limits(max_keepalive_connections=20, keepalive_expiry=2),
        )

    def _exchange(self, url: str, params: Mapping[str, Any] | None, body: Any) -> bytes:
        method = "GET" if body is None else "POST"
        deadline = time.monotonic() + self.timeout
        try:
            with self._client.stream(method, url, params=params, json=body) as response:
                content = self._receive(response, deadline)
        except (httpx.InvalidURL, UnicodeEncodeError):
            raise ServiceError(f"The text for {self.name} is too long or not Unicode.") from None
        except _NEVER_SENT as error:
            cause = self._tidy(str(error))
            raise ServiceError(
                f"Could not connect to {self.name}: {cause}", transient="CERTIFICATE" not in cause
            ) from None
        except httpx.RequestError as error:
            late = isinstance(error, httpx.TimeoutException)
            what = f"did not answer in {self.timeout:g} seconds" if late else "broke off its reply"
            raise ServiceError(f"{self.name} {what}.", transient=True, unanswered=True) from None
        if not response.is_success:
            raise self._refusal(response, content)
        return content

    def _receive(self, response: httpx.Response, deadline: float) -> bytes:
        content = bytearray()
        for chunk in response.iter_bytes():
            content += chunk
            # httpx times each read, so a reply that trickles in would never time out.
            if time.monotonic() > deadline:
                raise httpx.ReadTimeout("")
            if len(content) > MAX_REPLY_BYTES:
                raise ServiceError(f"{self.name} sent more than {MAX_REPLY_BYTES >> 20} MB.")
        return bytes(content)

    def _refusal(self, response: httpx.Response, content: bytes) -> ServiceError:
        try:
            detail = self.explain(json.loads(content))
        except (ValueError, RecursionError):
            detail = ""
        status, wait = response.status_code, _retry_after(response)
        message = f"{self.name} replied HTTP {status}: {detail or response.reason_phrase}"
        if wait > LONGEST_WAIT:
            message += f" (try again in {wait:.0f} seconds)"
        final = wait > LONGEST_WAIT or any(code in detail for code in self.final_codes)
        return ServiceError(
            message, status=status, transient=status in _BUSY and not final, retry_after=wait
        )

    def _tidy(self, text: str) -> str:
        # Some services quote the key that they refuse.
        return " ".join((text.replace(self.key, "[key]") if self.key else text).split())[:200]


def is_web_url(text: str) -> bool:
    try:
        url = httpx.URL(text)
    except httpx.InvalidURL:
        return False
    return url.scheme in ("http", "https") and bool(url.host)


def required_key(service: str, variable: str, given: str | None = None) -> str:
    """The key that was given, or else the one in an environment variable."""
    if key := (given or os.environ.get(variable, "")).strip():
        return key
    raise SetupError(f"{service} needs a key: set {variable}.")


def pick(reply: Any, *path: str | int) -> Any:
    """Follow keys and indexes into a JSON reply. None if any is absent or null."""
    try:
        for step in path:
            reply = reply[step]
    except (LookupError, TypeError):
        return None
    return reply


def retrying() -> tenacity.Retrying:
    """Calls a function again, with back-off, while it raises a transient ServiceError."""
    back_off = tenacity.wait_exponential(FIRST_WAIT) + tenacity.wait_random(0, FIRST_WAIT / 2)

    def wait(state: tenacity.RetryCallState) -> float:
        error = state.outcome and state.outcome.exception()
        return max(back_off(state), error.retry_after if isinstance(error, ServiceError) else 0)

    return tenacity.Retrying(
        retry=tenacity.retry_if_exception(lambda e: isinstance(e, ServiceError) and e.transient),
        stop=tenacity.stop_after_attempt(ATTEMPTS),
        wait=wait,
        reraise=True,
    )


def _retry_after(response: httpx.Response) -> float:
    """The wait that a reply asks for, which it may give in seconds or as a date."""
    value = response.headers.get("Retry-After", "0")
    try:
        return float(value)
    except ValueError:
        pass
    try:
        return (parsedate_to_datetime(value) - datetime.now(UTC)).total_seconds()
    except (ValueError, TypeError):
        return 0
