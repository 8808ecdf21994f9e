"""`serve`."""

import argparse
import asyncio
import contextlib

from agentic_nb.server.standalone import serve


def serve_command(arguments: argparse.Namespace) -> int:
    def tell(text: str) -> None:
        print(text, flush=True)

    with contextlib.suppress(KeyboardInterrupt):
        asyncio.run(serve(arguments.host, arguments.port, arguments.allow_edits, tell))
    return 0
