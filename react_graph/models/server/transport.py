"""One HTTP attempt through OpenAI's client. It gives JSON documents, or raises FaultError."""

import json
import ssl
import time
from collections.abc import AsyncGenerator, Generator, Iterator, Mapping
from contextlib import contextmanager, suppress
from email.utils import parsedate_to_datetime
from functools import cache
from typing import Any
from urllib.parse import urlsplit

import httpx
import openai

from react_graph.models.faults import Fault
from react_graph.models.server.replies import FaultError
from react_graph.models.urls import is_loopback

CONNECT_TIMEOUT = 10


def client_settings(base_url: str, timeout: float) -> dict[str, Any]:
    """The fields of langchain-openai's model that decide how it connects."""
    options: dict[str, Any] = {"trust_env": not is_loopback(base_url), "verify": _certificates()}
    return {
        "http_client": openai.DefaultHttpxClient(**options),
        # A kept connection belongs to one event loop, and the next call may come from another.
        "http_async_client": openai.DefaultAsyncHttpxClient(
            **options, limits=type(openai.DEFAULT_CONNECTION_LIMITS)(max_keepalive_connections=0)
        ),
        "timeout": openai.Timeout(timeout, connect=min(timeout, CONNECT_TIMEOUT)),
        "max_retries": 0,
        "openai_proxy": None,
    }


def post(client: openai.OpenAI, base_url: str, body: dict[str, Any]) -> Generator[Any]:
    with _as_fault():
        events = client.post(**_call(base_url, body), stream=True, stream_cls=openai.Stream[object])
        with events:
            if _is_stream(events.response.headers, body):
                yield from events
            else:
                yield json.loads(events.response.read())


async def apost(
    client: openai.AsyncOpenAI, base_url: str, body: dict[str, Any]
) -> AsyncGenerator[Any]:
    with _as_fault():
        events = await client.post(
            **_call(base_url, body), stream=True, stream_cls=openai.AsyncStream[object]
        )
        async with events:
            if _is_stream(events.response.headers, body):
                async for event in events:
                    yield event
            else:
                yield json.loads(await events.response.aread())


@cache
def _certificates() -> ssl.SSLContext:
    return httpx.create_ssl_context()


def _call(base_url: str, body: dict[str, Any]) -> dict[str, Any]:
    parts = urlsplit(base_url)
    url = parts._replace(path=f"{parts.path.rstrip('/')}/chat/completions").geturl()
    # Half of a surrogate pair, as in a badly encoded file name, cannot be sent as UTF-8.
    content = json.dumps(body, ensure_ascii=False).encode(errors="replace")
    return {"path": url, "cast_to": object, "content": content}


def _is_stream(headers: Mapping[str, str], body: dict[str, Any]) -> bool:
    """Servers answer a request for a stream with plain JSON when they fail, or cannot stream."""
    kind = headers.get("content-type", "")
    return "event-stream" in kind or (body["stream"] and "json" not in kind and "html" not in kind)


@contextmanager
def _as_fault() -> Iterator[None]:
    try:
        yield
    except openai.APIStatusError as error:
        wait = _retry_after(error.response.headers)
        raise FaultError(Fault.read(error.body, error.status_code, wait)) from None
    except openai.APIConnectionError as error:
        raise FaultError(_connection_fault(error.__cause__ or error)) from None
    except openai.APIError as error:
        raise FaultError(Fault.read(error.body)) from None
    except (json.JSONDecodeError, UnicodeDecodeError, RecursionError):
        raise FaultError(Fault("its reply is not JSON; check the base URL")) from None
    except Exception as error:
        # Reading a body raises the errors of whichever httpx the client is built on.
        if not any(kind.__name__ == "RequestError" for kind in type(error).__mro__):
            raise
        raise FaultError(_connection_fault(error)) from None


def _connection_fault(error: BaseException) -> Fault:
    if "Timeout" in type(error).__name__:
        return Fault("timed out", timed_out=True)
    return Fault(f"the connection failed: {str(error) or type(error).__name__}")


def _retry_after(headers: Mapping[str, str]) -> float | None:
    with suppress(KeyError, ValueError):
        return max(0, float(headers["retry-after-ms"]) / 1000)
    with suppress(KeyError, ValueError):
        return max(0, float(headers["retry-after"]))
    with suppress(KeyError, ValueError):
        return max(0, parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    return None
