"""Child processes: no keys, limits on time, memory and output, and no life after their step."""

import asyncio
import os
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from agentic_nb.errors import Severity, StepFailure
from agentic_nb.spec.text import without_middle
from agentic_nb.tools.workspace import Workspace

OUTPUT_BYTES = 10 * 2**20

_KEEPER = Path(__file__).with_name("keeper.py")
_INHERITED = (
    *("PATH", "HOME", "USER", "LOGNAME", "LANG", "LC_ALL", "LC_CTYPE", "TZ", "TMPDIR"),
    *("VIRTUAL_ENV", "SSL_CERT_FILE", "SSL_CERT_DIR", "XDG_CONFIG_HOME"),
    *("GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_COMMITTER_NAME", "GIT_COMMITTER_EMAIL"),
)
_GRACE_SECONDS = 1


class Finished(NamedTuple):
    exit_code: int
    stdout: str
    stderr: str

    def checked(self, name: str) -> "Finished":
        if self.exit_code:
            output = without_middle(f"{self.stdout.rstrip()}\n{self.stderr}".strip(), 20_000)
            raise StepFailure(f"{name} exited with {self.exit_code}.\n{output}".strip())
        return self


def find_program(name: str) -> str:
    """Never from a relative entry of PATH, where a model could have written a file."""
    folders = filter(os.path.isabs, os.get_exec_path())
    if (found := shutil.which(name, path=os.pathsep.join(folders))) is None:
        raise StepFailure(f"{name} is not installed, or not on PATH.", Severity.FINAL)
    return found


async def run_child(
    workspace: Workspace, command: Sequence[str], folder: Path, timeout: float | None = None
) -> Finished:
    if os.name != "posix":
        raise StepFailure("Tools that start programs need Linux or macOS.", Severity.FATAL)
    if not folder.is_dir():
        raise StepFailure(f"There is no folder {folder.name}.")
    values = workspace.values
    seconds = min(timeout or values.tool_timeout, values.tool_timeout)
    keeper = (sys.executable, "-I", "-S", _KEEPER, str(values.tool_memory_mb * 2**20))
    pipe = asyncio.subprocess.PIPE
    transport, output = await asyncio.get_running_loop().subprocess_exec(
        _Output,
        *keeper,
        *command,
        cwd=folder,
        env=_environment(workspace),
        stdin=pipe,
        start_new_session=True,  # An interrupt meant for the kernel must not orphan the command.
    )
    try:
        await asyncio.wait([output.ended], timeout=seconds)
        is_late = not output.ended.done()
    finally:
        transport.get_pipe_transport(0).close()  # type: ignore[union-attr]
        try:
            await asyncio.wait([output.drained], timeout=_GRACE_SECONDS)
        finally:
            transport.close()
    stdout, stderr = (workspace.hide_secrets(s.decode(errors="replace")) for s in output.streams)
    if is_late or output.is_too_long:
        limit = f"ran for {seconds:g} s" if is_late else f"wrote {OUTPUT_BYTES // 2**20} MB"
        so_far = without_middle(f"{stdout}\n{stderr}".strip(), 2000)
        raise StepFailure(f"{Path(command[0]).name} was stopped: it {limit}.\n{so_far}".strip())
    return Finished(transport.get_returncode() or 0, stdout, stderr)


class _Output(asyncio.SubprocessProtocol):
    def __init__(self) -> None:
        self.streams = (bytearray(), bytearray())
        self.ended: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self.drained: asyncio.Future[None] = asyncio.get_running_loop().create_future()

    @property
    def is_too_long(self) -> bool:
        return sum(map(len, self.streams)) > OUTPUT_BYTES

    def pipe_data_received(self, fd: int, data: bytes | str) -> None:
        if not self.is_too_long and isinstance(data, bytes):
            self.streams[fd - 1].extend(data)
        if self.is_too_long:
            self.process_exited()

    def process_exited(self) -> None:
        if not self.ended.done():
            self.ended.set_result(None)

    def connection_lost(self, exc: Exception | None) -> None:
        self.drained.set_result(None)


def _environment(workspace: Workspace) -> dict[str, str]:
    names = (*_INHERITED, *workspace.values.child_variables)
    found = {name: os.environ[name] for name in names if name in os.environ}
    return {name: value for name, value in found.items() if "_API_KEY" not in name}
