"""A loopback server that speaks all three protocols, for the real SDKs to talk to."""

import itertools
import json
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.protocols import STREAMERS, encode

_ids = itertools.count()
PROTOCOLS = {"completions": "chat", "responses": "responses", "messages": "messages"}


def settings_for(protocol, address, model="test"):
    if protocol == "messages":
        return {"AGENTIC_MODEL": f"anthropic:{model}", "ANTHROPIC_BASE_URL": address}
    chosen = {"AGENTIC_OPENAI_API": "responses"} if protocol == "responses" else {}
    return {"AGENTIC_MODEL": f"openai:{model}", "OPENAI_BASE_URL": f"{address}/v1"} | chosen


def server_entry(name, address, **keys):
    """A named server, as agentic.toml has it."""
    lines = [f"{key} = {json.dumps(value)}\n" for key, value in keys.items()]
    return f'[servers.{name}]\nbase_url = "{address}/v1"\n{"".join(lines)}'


@dataclass
class Received:
    protocol: str
    headers: dict
    body: dict
    path: str
    at: float = field(default_factory=time.monotonic)

    @property
    def max_tokens(self):
        names = ("max_tokens", "max_completion_tokens", "max_output_tokens")
        return next((self.body[name] for name in names if name in self.body), None)

    @property
    def turns(self):
        turns = self.body.get("messages") or self.body["input"]
        return [turn for turn in turns if turn.get("role") != "system"]

    @property
    def results(self):
        """What every tool so far gave, in order."""
        blocks = [b for t in self.turns if isinstance(t.get("content"), list) for b in t["content"]]
        return [
            part.get("output") or part["content"]
            for part in self.turns + blocks
            if part.get("role") == "tool"
            or part.get("type") in ("function_call_output", "tool_result")
        ]

    @property
    def tools(self):
        listed = (tool.get("function", tool) for tool in self.body.get("tools", ()))
        return {tool["name"]: tool for tool in listed}

    @property
    def prompt(self):
        return self.turns[0]["content"]

    @property
    def system(self):
        body = self.body
        return body.get("system") or body.get("instructions") or body["messages"][0]["content"]


@dataclass
class Stopped:
    """A reply that ends as "complete", "truncated" or "refused"."""

    how: str
    text: str = ""
    # For a stream: something to wait for after the first piece, and whether it breaks off there.
    pause: threading.Event | None = None
    breaks_off: bool = False
    read: int = 10
    cached: int = 6
    written: int = 5
    counts: bool = True  # Whether it reports its usage.
    extra: dict = field(default_factory=dict)
    calls: tuple = ()


def calls(*pairs, how="complete", **one):
    """A reply that calls tools. Each pair is a name, and arguments as a dict or as text."""
    pairs = (*pairs, *one.items())
    texts = [(name, a if isinstance(a, str) else json.dumps(a)) for name, a in pairs]
    return Stopped(how, calls=tuple((f"id{next(_ids)}", *pair) for pair in texts))


@dataclass
class Raw:
    status: int
    body: object
    headers: dict = field(default_factory=dict)


def error(status, message="broken on purpose", headers=None, **fields):
    return Raw(status, {"error": {"message": message, **fields}}, headers or {})


HANG = object()  # No answer, until the client hangs up.
HANG_UP = object()


class ModelServer(ThreadingHTTPServer):
    request_queue_size = 512

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.address = f"http://127.0.0.1:{self.server_port}"
        self.received = []
        self.pages = {}  # What it says of itself, by path.
        self.fetched = []
        self.respond = lambda request: f"You said: {request.prompt}"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()

    def configure(self, protocol, monkeypatch):
        for name, value in settings_for(protocol, self.address).items():
            monkeypatch.setenv(name, value)

    def script(self, *replies):
        remaining = iter(replies)
        self.respond = lambda request: next(remaining)

    def offer(self, *models):
        self.pages["/v1/models"] = {"data": [{"id": model} for model in models]}

    def prompts(self):
        return [request.prompt for request in self.received]

    def handle_error(self, request, address):
        pass  # A client that was cancelled has hung up.


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        path = self.path.partition("?")[0]
        self.server.fetched.append(path)
        page = self.server.pages.get(path, error(404, "no such page"))
        self.send(page if isinstance(page, Raw) else Raw(200, page))

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if (protocol := PROTOCOLS.get(self.path.rpartition("/")[2])) is None:
            self.do_GET()
            return
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Received(protocol, headers, body, self.path)
        self.server.received.append(request)
        reply = self.server.respond(request)
        if reply in (HANG, HANG_UP):
            self.rfile.read(1 if reply is HANG else 0)
            self.close_connection = True
        elif isinstance(reply, Raw):
            self.send(reply)
        elif isinstance(reply, Stopped):
            self.answer(request, reply)
        else:
            text = reply if isinstance(reply, str) else json.dumps(reply)
            self.answer(request, Stopped("complete", text))

    def answer(self, request, reply):
        if request.body.get("stream"):
            self.stream(request.protocol, reply)
        else:
            self.send(Raw(200, encode(request.protocol, reply)), reply.breaks_off)

    def send(self, reply, breaks_off=False):
        payload = (reply.body if isinstance(reply.body, str) else json.dumps(reply.body)).encode()
        self.send_response(reply.status)
        headers = {"Content-Type": "application/json", "Content-Length": len(payload)}
        for name, value in (headers | reply.headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(payload[: len(payload) // 2] if breaks_off else payload)
        self.close_connection = breaks_off

    def stream(self, protocol, reply):
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        pieces = [reply.text[: len(reply.text) // 2], reply.text[len(reply.text) // 2 :]]
        opening, first, second, ending = STREAMERS[protocol](encode(protocol, reply), pieces)
        self.send_events(*opening, first)
        if reply.pause:
            reply.pause.wait(120)
        if reply.breaks_off:
            self.close_connection = True
        else:
            self.send_events(second, *ending)
            self.wfile.write(b"0\r\n\r\n")

    def send_events(self, *events):
        for event in events:
            data = f"data: {json.dumps(event, ensure_ascii=False)}\n\n".encode()
            self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))

    def log_message(self, *arguments):
        pass
