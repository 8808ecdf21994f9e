"""A loopback server that speaks all three protocols, for the real SDKs to talk to."""

import json
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

PROTOCOLS = {
    "/v1/chat/completions": "chat",
    "/v1/responses": "responses",
    "/v1/messages": "messages",
}


def settings_for(protocol, address, model="test"):
    if protocol == "messages":
        return {"AGENTIC_MODEL": f"anthropic:{model}", "ANTHROPIC_BASE_URL": address}
    chosen = {"AGENTIC_OPENAI_API": "responses"} if protocol == "responses" else {}
    return {"AGENTIC_MODEL": f"openai:{model}", "OPENAI_BASE_URL": f"{address}/v1"} | chosen


@dataclass
class Received:
    protocol: str
    headers: dict
    body: dict

    @property
    def turns(self):
        turns = self.body.get("messages") or self.body["input"]
        return [turn for turn in turns if turn.get("role") != "system"]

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


@dataclass
class Raw:
    status: int
    body: object


class ModelServer(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.address = f"http://127.0.0.1:{self.server_port}"
        self.received = []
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

    def handle_error(self, request, address):
        pass  # A client that was cancelled has hung up.


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Received(PROTOCOLS[self.path], headers, body)
        self.server.received.append(request)
        reply = self.server.respond(request)
        if not isinstance(reply, Raw | Stopped):
            reply = Stopped("complete", reply if isinstance(reply, str) else json.dumps(reply))
        if isinstance(reply, Stopped) and body.get("stream"):
            self.stream(request.protocol, reply)
            return
        if isinstance(reply, Stopped):
            reply = Raw(200, ENCODERS[request.protocol](reply))
        payload = (reply.body if isinstance(reply.body, str) else json.dumps(reply.body)).encode()
        self.send_response(reply.status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(payload)))
        self.end_headers()
        self.wfile.write(payload)

    def stream(self, protocol, reply):
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        pieces = [reply.text[: len(reply.text) // 2], reply.text[len(reply.text) // 2 :]]
        opening, first, second, ending = STREAMERS[protocol](ENCODERS[protocol](reply), pieces)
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


def _chat(reply):
    field = "refusal" if reply.how == "refused" else "content"
    message = {"role": "assistant", "content": None, field: reply.text}
    finish = "length" if reply.how == "truncated" else "stop"
    return {
        "choices": [{"index": 0, "message": message, "finish_reason": finish}],
        "usage": {"prompt_tokens": 10, "completion_tokens": 5},
    }


def _responses(reply):
    part = {"type": "output_text", "text": reply.text}
    if reply.how == "refused":
        part = {"type": "refusal", "refusal": reply.text}
    cut = reply.how == "truncated"
    return {
        "status": "incomplete" if cut else "completed",
        "incomplete_details": {"reason": "max_output_tokens"} if cut else None,
        "output": [
            {"type": "reasoning", "summary": [], "encrypted_content": "opaque"},
            {"type": "message", "role": "assistant", "phase": "final_answer", "content": [part]},
        ],
        "usage": {"input_tokens": 10, "output_tokens": 5},
    }


def _messages(reply):
    stops = {"complete": "end_turn", "truncated": "max_tokens", "refused": "refusal"}
    return {
        "content": [
            {"type": "thinking", "thinking": "Hmm.", "signature": "opaque"},
            {"type": "text", "text": reply.text},
        ],
        "stop_reason": stops[reply.how],
        "usage": {"input_tokens": 4, "cache_read_input_tokens": 6, "output_tokens": 5},
    }


ENCODERS = {"chat": _chat, "responses": _responses, "messages": _messages}


def _chat_stream(whole, pieces):
    [choice] = whole["choices"]
    field = "refusal" if "refusal" in choice["message"] else "content"
    deltas = [{"choices": [{"index": 0, "delta": {field: piece}}]} for piece in pieces]
    finish = {"choices": [{"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}]}
    return [], *deltas, [finish, {"choices": [], "usage": whole["usage"]}]


def _responses_stream(whole, pieces):
    deltas = [{"type": "response.output_text.delta", "delta": piece} for piece in pieces]
    ending = {"type": f"response.{whole['status']}", "response": whole}
    return [{"type": "response.created"}], *deltas, [ending]


def _messages_stream(whole, pieces):
    def delta(index, **fields):
        return {"type": "content_block_delta", "index": index, "delta": fields}

    def start(index, kind):
        block = {"type": kind, kind: ""}
        return {"type": "content_block_start", "index": index, "content_block": block}

    usage = whole["usage"]
    opening = [
        {"type": "message_start", "message": {"usage": usage | {"output_tokens": 1}}},
        start(0, "thinking"),
        delta(0, type="thinking_delta", thinking="Hmm."),
        delta(0, type="signature_delta", signature="opaque"),
        start(1, "text"),
    ]
    stop = {"stop_reason": whole["stop_reason"]}
    ending = [
        {
            "type": "message_delta",
            "delta": stop,
            "usage": {"output_tokens": usage["output_tokens"]},
        },
        {"type": "message_stop"},
    ]
    return opening, *(delta(1, type="text_delta", text=piece) for piece in pieces), ending


STREAMERS = {"chat": _chat_stream, "responses": _responses_stream, "messages": _messages_stream}
