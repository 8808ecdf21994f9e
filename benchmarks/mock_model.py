"""A Chat Completions server that echoes each prompt after 50 ms, in a process of its own.

Offered a tool, it calls that as often as the prompt says. It parses as little as it can,
so that it is never what the contenders wait for.
"""

import asyncio
import contextlib
import json
import subprocess
import sys

LATENCY = 0.05


@contextlib.contextmanager
def mock_model(latency=LATENCY):
    """Gives the server's address."""
    command = [sys.executable, __file__, str(latency)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield f"http://127.0.0.1:{process.stdout.readline().strip()}/v1"
        finally:
            process.terminate()


def use_as_default(url, folder):
    settings = f'model = "mock:m"\n[servers.mock]\nbase_url = "{url}"\nlocal = true'
    (folder / "agentic.toml").write_text(settings)


class _Connection(asyncio.Protocol):
    def connection_made(self, transport):
        self.transport, self.buffer = transport, b""

    def data_received(self, data):
        self.buffer += data
        head, is_whole, body = self.buffer.partition(b"\r\n\r\n")
        length = head.lower().partition(b"content-length:")[2].partition(b"\r")[0]
        if is_whole and len(body) >= int(length):
            self.buffer = b""
            asyncio.get_running_loop().call_later(float(sys.argv[1]), self.answer, json.loads(body))

    def answer(self, request):
        message = {"role": "assistant", **_reply(request)}
        body = json.dumps(
            {
                "id": "mock",
                "object": "chat.completion",
                "created": 0,
                "model": request["model"],
                "choices": [{"index": 0, "message": message, "finish_reason": "stop"}],
                "usage": {"prompt_tokens": 50, "completion_tokens": 5, "total_tokens": 55},
            }
        ).encode()
        head = b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n"
        self.transport.write(head % len(body) + body)


def _reply(request):
    messages = request["messages"]
    prompt = next(message["content"] for message in messages if message["role"] == "user")
    made = sum(message["role"] == "tool" for message in messages)
    if not request.get("tools") or made == int(prompt):
        return {"content": prompt[:100]}
    call = {"name": request["tools"][0]["function"]["name"], "arguments": json.dumps({"n": made})}
    return {"tool_calls": [{"id": f"call{made}", "type": "function", "function": call}]}


async def _serve():
    loop = asyncio.get_running_loop()
    server = await loop.create_server(_Connection, "127.0.0.1", 0, backlog=1024)
    print(server.sockets[0].getsockname()[1], flush=True)
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(_serve())
