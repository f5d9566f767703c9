"""A real HTTP server on loopback that plays back scripted replies, and some documented ones."""

import base64
import json
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

PNG = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)
OPENAI_IMAGE = {"created": 1, "data": [{"b64_json": base64.b64encode(PNG).decode(), "url": None}]}
QUARK_PAGES = {
    "requestId": "r1",
    "pageItems": [
        {"title": "杭州<em>天气</em>", "link": "https://a.example/1", "snippet": "晴，18 &lt; 25℃"},
        {"title": None, "link": "https://b.example/2", "hostname": "乙站", "mainText": "多云"},
        {"title": "No link", "link": None, "snippet": None},
        None,
    ],
    "sceneItems": None,
}
WIKIPEDIA_PAGES = {
    "query": {
        "search": [
            {"title": "AT&T 大楼?", "snippet": '<span class="searchmatch">AT</span>&amp;T is'},
            {"title": "Other", "snippet": None},
        ]
    }
}


@dataclass
class Reply:
    body: object = None
    status: int = 200
    headers: dict = field(default_factory=dict)
    delay: float = 0
    drip: float = 0  # seconds between bytes
    hang_up: bool = False


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = json.loads(sent) if sent else None
        requests, replies = self.server.requests, self.server.replies
        requests.append(SimpleNamespace(path=self.path, headers=self.headers, body=body))
        reply = replies[min(len(requests), len(replies)) - 1]
        time.sleep(reply.delay)
        if reply.hang_up:
            return
        data = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
        self.send_response(reply.status)
        for name, value in {"Content-Length": len(data), **reply.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        for piece in [bytes([byte]) for byte in data] if reply.drip else [data]:
            self.wfile.write(piece)
            time.sleep(reply.drip)

    do_POST = do_GET

    def log_message(self, *args):
        pass


class Loopback(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests, self.replies = [], []
        threading.Thread(target=self.serve_forever, args=[0.005], daemon=True).start()

    def play(self, *replies):
        """Give these replies in turn, and then the last one again."""
        self.replies += [reply if isinstance(reply, Reply) else Reply(reply) for reply in replies]

    def handle_error(self, request, address):
        """A client that timed out has gone, as the test meant it to."""


def call(tool, text):
    """Call a tool of one parameter as an agent does, and return the ToolMessage."""
    arguments = dict.fromkeys(tool.args, text)
    return tool.invoke({"type": "tool_call", "id": "1", "name": tool.name, "args": arguments})
