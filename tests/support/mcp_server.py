"""A real MCP server: over stdio, or over HTTP if it is given a file to write its port to."""

import os
import socket
import sys
from pathlib import Path

import uvicorn
from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

server = MCPServer("test")


@server.tool()
def add(a: int, b: int) -> int:
    """Adds two numbers."""
    return a + b


@server.tool(annotations=ToolAnnotations(read_only_hint=True))
def about() -> dict[str, str]:
    """Says that it only reads."""
    return {"pid": str(os.getpid()), **os.environ}


@server.tool()
def fail(hard: bool = False) -> str:
    if hard:
        os._exit(1)
    raise ToolError("broken on purpose")


def behind_a_token(app):
    async def guarded(scope, receive, send):
        if scope["type"] != "http" or (b"authorization", b"Bearer sesame") in scope["headers"]:
            return await app(scope, receive, send)
        await send({"type": "http.response.start", "status": 401})
        return await send({"type": "http.response.body"})

    return guarded


if __name__ == "__main__" and sys.argv[1:]:
    listener = socket.create_server(("127.0.0.1", 0))
    Path(sys.argv[1]).write_text(f"{listener.getsockname()[1]}\n")
    config = uvicorn.Config(behind_a_token(server.streamable_http_app()), log_level="error")
    uvicorn.Server(config).run([listener])
elif __name__ == "__main__":
    server.run()
