"""A kernel of our own, which never outlives its block."""

import contextlib
import os
import tempfile
from collections.abc import AsyncIterator, Mapping
from typing import Any

from agentic_nb.errors import Problem, WorkflowError

_STDERR = 2


@contextlib.asynccontextmanager
async def started_kernel(name: str, variables: Mapping[str, str]) -> AsyncIterator[Any]:
    """Gives its manager as soon as the process is there. It is not ready yet."""
    from jupyter_client.kernelspec import NoSuchKernel
    from jupyter_client.manager import AsyncKernelManager

    with tempfile.TemporaryDirectory(prefix="anb") as private:
        # Sockets in a private folder need no network, and kernels can't race for a port.
        local = {"transport": "ipc", "ip": f"{private}/k"} if os.name == "posix" else {}
        manager = AsyncKernelManager(kernel_name=name, connection_file=f"{private}/k.json", **local)
        try:
            is_ipython = manager.kernel_spec and manager.kernel_spec.language == "python"
            await manager.start_kernel(
                extra_arguments=["--HistoryManager.hist_file=:memory:"] if is_ipython else [],
                env={**os.environ, **variables},
                stdout=_STDERR,  # What a program prints there must not end up inside our result.
            )
        except (NoSuchKernel, OSError):
            remedy = f"Install it with `python -m ipykernel install --user --name {name}`."
            raise WorkflowError(Problem(f'There is no kernel named "{name}".', remedy)) from None
        try:
            yield manager
        except BaseException:
            await manager.shutdown_kernel(now=True)
            raise
        if manager.has_kernel:
            await manager.shutdown_kernel()
