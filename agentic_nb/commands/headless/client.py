"""Executes a notebook's cells, and hears what our extension in the kernel has to tell."""

import asyncio
import contextlib
from collections.abc import Callable, Mapping
from typing import Any

from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError, DeadKernelError

from agentic_nb.commands.headless.job import CHANNEL

_GRACE_SECONDS = 5  # For an interrupted cell to end. CI runners wait about twice that.


class CellFailed(Exception):
    def __init__(self, index: int, kind: str, message: str) -> None:
        super().__init__(f"Cell {index + 1}: {f'{kind}: {message}'.strip(': ')}")
        self.kind = kind
        self.is_clean_exit = kind == "SystemExit" and message in ("", "0")


class _Listener:
    def __init__(self, hear: Callable[[Mapping[str, Any]], None]) -> None:
        self._hear = hear

    def handle_msg(self, message: Mapping[str, Any]) -> None:
        self._hear(message["content"]["data"])


class Client:
    def __init__(
        self, notebook: Any, manager: Any, hear: Callable[[Mapping[str, Any]], None]
    ) -> None:
        self._manager = manager
        self._client = NotebookClient(notebook, manager, iopub_timeout=600)
        self._client.comm_open_handlers[CHANNEL] = lambda message: _Listener(hear)

    async def connect(self) -> None:
        await self._client.async_start_new_kernel_client()

    def close(self) -> None:
        self._client.set_widgets_metadata()
        if self._client.kc:
            self._client.kc.stop_channels()

    async def execute(self, cell: Any, index: int, stop: asyncio.Event) -> None:
        """Raises `CellFailed`. On `stop` it is interrupted, or else its kernel is killed."""
        work = asyncio.create_task(self._execute(cell, index))
        stopping = asyncio.create_task(stop.wait())
        try:
            await asyncio.wait([work, stopping], return_when=asyncio.FIRST_COMPLETED)
            if not work.done():
                await self._manager.interrupt_kernel()
                await asyncio.wait([work], timeout=_GRACE_SECONDS)
            if not work.done():
                work.cancel()
                await self._manager.shutdown_kernel(now=True)
            await work
        finally:
            stopping.cancel()
            with contextlib.suppress(asyncio.CancelledError):
                await stopping

    async def _execute(self, cell: Any, index: int) -> None:
        count = self._client.code_cells_executed + 1
        try:
            await self._client.async_execute_cell(cell, index, count)
        except CellExecutionError as error:
            raise CellFailed(index, error.ename, error.evalue) from None
        except DeadKernelError:
            raise CellFailed(index, "", "The kernel died.") from None
