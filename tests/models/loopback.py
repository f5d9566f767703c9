"""A chat server on loopback that speaks OpenAI's API, with real servers' faults and quirks.

    with ChatServer("a reply", Error(429, "slow down"), Say("cut of", finish="length")) as server:
        load_model("openai:any", base_url=server.url).invoke("hello")
        server.requests[0]["messages"]

Each request takes the next item of the script: text, `Say`, `Error`, `Raw`, `Hang`, or a function
from the request's body to one of those. A request that a quirk refuses takes none.
"""

import json
import threading
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import pairwise
from typing import Any

USAGE = {
    "prompt_tokens": 20,
    "completion_tokens": 5,
    "total_tokens": 25,
    "prompt_tokens_details": {"cached_tokens": 8},
}


@dataclass
class Say:
    """A reply, whole or streamed as the request asks."""

    text: str | None = None
    finish: str | None = "stop"
    """None ends a stream with no finish reason."""
    calls: list[tuple[str, Any]] = field(default_factory=list)
    """Native tool calls: a name, and arguments as a dict or as raw text."""
    reasoning: str = ""
    reasoning_field: str = "reasoning_content"
    usage: dict = field(default_factory=lambda: USAGE)
    then_error: Any = None
    """An error event that ends a stream."""
    then_drop: bool = False
    """Close the connection before the body is complete."""

    def whole(self):
        message = {"role": "assistant", "content": self.text, self.reasoning_field: self.reasoning}
        message["tool_calls"] = self._calls() or None
        choice = {"index": 0, "message": message, "finish_reason": self.finish}
        return {"id": "reply", "model": "served", "choices": [choice], "usage": self.usage}

    def events(self, with_usage):
        deltas = [{"role": "assistant", "content": ""}]
        deltas += [{self.reasoning_field: piece} for piece in _pieces(self.reasoning)]
        deltas += [{"content": piece} for piece in _pieces(self.text or "")]
        for index, call in enumerate(self._calls()):
            head = {**call, "index": index, "function": {"name": call["function"]["name"]}}
            pieces = _pieces(call["function"]["arguments"])
            rest = [{"index": index, "function": {"arguments": piece}} for piece in pieces]
            deltas += [{"tool_calls": [part]} for part in (head, *rest)]
        yield from ({"choices": [{"index": 0, "delta": delta}]} for delta in deltas)
        if self.then_error:
            yield {"error": self.then_error}
        elif self.finish and not self.then_drop:
            last = {"index": 0, "delta": {}, "finish_reason": self.finish}
            yield {"model": "served", "choices": [last]}
            if with_usage:
                yield {"choices": [], "usage": self.usage}

    def _calls(self):
        return [
            {
                "id": f"call_{number}",
                "type": "function",
                "function": {
                    "name": name,
                    "arguments": args if isinstance(args, str) else json.dumps(args),
                },
            }
            for number, (name, args) in enumerate(self.calls)
        ]


@dataclass
class Raw:
    """Exactly this body, as JSON unless it is text."""

    body: Any
    status: int = 200
    headers: dict = field(default_factory=dict)


class Error(Raw):
    """An error in OpenAI's form. The status may be 200."""

    def __init__(self, status, message, headers=None, **fields):
        super().__init__({"error": {"message": message, **fields}}, status, headers or {})


class Hang:
    """Send nothing until the server closes."""


def stream_of(*events):
    """Exactly these events."""
    body = "".join(f"data: {json.dumps(event)}\n\n" for event in events)
    return Raw(body, headers={"Content-Type": "text/event-stream"})


def refuses(name, message=None, status=400):
    """A quirk: refuse any request that has this field, or this type of `response_format`."""

    def quirk(body):
        if name in body or body.get("response_format", {}).get("type") == name:
            return Error(status, message or f"Unsupported parameter: '{name}'.")
        return None

    return quirk


def no_system_role(body):
    if any(turn["role"] == "system" for turn in body["messages"]):
        return Error(500, "Jinja Exception: System role not supported")
    return None


def alternating_roles(body):
    roles = [turn["role"] for turn in body["messages"]]
    roles = roles[1:] if roles[0] == "system" else roles
    repeats = any(a == b != "tool" or (a, b) == ("tool", "user") for a, b in pairwise(roles))
    if roles[0] != "user" or "system" in roles or repeats:
        return Error(500, "Conversation roles must alternate user/assistant/user/assistant/...")
    return None


def thinks_only_in_streams(body):
    if not body["stream"] and body.get("enable_thinking") is not False:
        return Error(400, "parameter.enable_thinking must be set to false for non-streaming calls")
    return None


def wants_reasoning_back(body):
    if any("tool_calls" in turn and "reasoning_content" not in turn for turn in body["messages"]):
        return Error(400, "The `reasoning_content` in the thinking mode must be passed back.")
    return None


def context_of(characters):
    """A quirk: refuse messages that hold more text than this, as llama.cpp does."""

    def quirk(body):
        size = sum(len(turn["content"] or "") for turn in body["messages"])
        return OVERFLOWS["llamacpp"] if size > characters else None

    return quirk


OVERFLOWS = {
    "openai": Error(400, "Please shorten it.", code="context_length_exceeded"),
    "deepseek": Error(400, "This model's maximum context length is 65536 tokens. However, ..."),
    "dashscope": Error(400, "Range of input length should be [1, 30720]"),
    "ollama": Error(400, "the prompt is longer than the context length currently available"),
    "vllm": Raw({"object": "error", "message": "maximum context length is 4096", "code": 400}, 400),
    "llamacpp": Error(
        400, "request exceeds the available context size", type="exceed_context_size_error"
    ),
    "lmstudio": Raw({"error": "The model is loaded with context length of only 4096 tokens"}),
    "openrouter": Error(
        200, "Failed", code=400, metadata={"error_type": "context_length_exceeded"}
    ),
    "anthropic": Error(400, "prompt is too long: 210000 tokens > 200000 maximum"),
    "gateway": Raw("<html>Request Entity Too Large</html>", 413),
}


class ChatServer:
    """`requests`, `headers` and `paths` record every request, refused ones too."""

    def __init__(self, *script, quirks=(), repeat_last=False):
        self.script, self.quirks, self.repeat_last = deque(script), list(quirks), repeat_last
        self.requests, self.headers, self.paths = [], [], []
        self.closed = threading.Event()
        self._lock = threading.Lock()
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.chat = self
        self.url = f"http://127.0.0.1:{self._http.server_port}/v1"

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=(0.005,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closed.set()
        self._http.shutdown()
        self._http.server_close()

    def answer(self, path, headers, body):
        with self._lock:
            self.requests.append(body)
            self.headers.append(headers)
            self.paths.append(path)
            if refusal := next(filter(None, (quirk(body) for quirk in self.quirks)), None):
                return refusal
            if not self.script:
                return Error(418, "The loopback server's script has run out.")
            stays = self.repeat_last and len(self.script) == 1
            item = self.script[0] if stays else self.script.popleft()
        item = item(body) if callable(item) else item
        return Say(item) if isinstance(item, str) else item


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        item = self.server.chat.answer(self.path, self.headers, body)
        if isinstance(item, Hang):
            self.server.chat.closed.wait()
        elif isinstance(item, Raw):
            self._send(item)
        elif body.get("stream"):
            with_usage = body.get("stream_options", {}).get("include_usage")
            raw = stream_of(*item.events(with_usage))
            raw.body += "" if item.then_drop else "data: [DONE]\n\n"
            self._send(raw, drop=item.then_drop)
        else:
            self._send(Raw(item.whole()), drop=item.then_drop)

    def _send(self, raw, drop=False):
        is_text = isinstance(raw.body, str)
        content = (raw.body if is_text else json.dumps(raw.body)).encode()
        self.send_response(raw.status)
        headers = {"Content-Type": "text/html" if is_text else "application/json", **raw.headers}
        for name, value in {**headers, "Content-Length": len(content) + drop}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)
        self.close_connection |= drop

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def log_message(self, *_):
        pass


def _pieces(text):
    return [text[start : start + 4] for start in range(0, len(text), 4)]
