"""The repository around the base folder. Nothing outside that folder is shown or committed."""

import os
from typing import Annotated, Any

from pydantic import Field

from agentic_nb.errors import StepFailure
from agentic_nb.guard.fence import PRIVATE_NAMES
from agentic_nb.tools.declaration import builtin
from agentic_nb.tools.processes import find_program, run_child
from agentic_nb.tools.workspace import Workspace

# Hooks and monitors are code, and a folder of plain files can pose as a bare repository.
_NO_CODE = ("core.hooksPath=/dev/null", "core.fsmonitor=false", "safe.bareRepository=explicit")
_PLAIN_OUTPUT = ("core.quotePath=false", "color.ui=false", "log.showSignature=false")
_LOG_FIELDS = {"commit": "%H", "author": "%an", "date": "%aI", "subject": "%s"}


@builtin("read")
async def git_status(workspace: Workspace) -> dict[str, Any]:
    """Gives the branch, and each changed file with git's two-letter status."""
    prefix = (await _git(workspace, "rev-parse", "--show-prefix")).rstrip("\n")
    branch = await _git(workspace, "branch", "--show-current")
    flags = ("--porcelain", "-z", "--no-renames", "--untracked-files=all")
    entries = (await _git(workspace, "status", *flags, *_paths(workspace, ["."]))).split("\0")
    changes = [{"status": e[:2], "path": e[3:].removeprefix(prefix)} for e in entries if e]
    return {"branch": branch.strip() or None, "changes": changes}


@builtin("read")
async def git_diff(
    workspace: Workspace, ref: str | None = None, staged: bool = False, path: str = "."
) -> str:
    """Gives the unstaged changes, the staged ones, or those since the commit `ref`, or in a..b."""
    flags = ["--no-ext-diff", "--no-textconv", "--no-color", "--relative", *["--cached"] * staged]
    since = [await _range(workspace, ref)] if ref else []
    return await _git(workspace, "diff", *flags, *since, *_paths(workspace, [path]))


@builtin("read")
async def git_log(
    workspace: Workspace,
    ref: str = "HEAD",
    path: str = ".",
    limit: Annotated[int, Field(ge=1, le=10_000)] = 20,
) -> list[dict[str, str]]:
    """Lists the newest commits that changed a path."""
    flags = (f"--max-count={limit}", "-z", f"--format={'%n'.join(_LOG_FIELDS.values())}")
    log = await _git(
        workspace, "log", *flags, await _range(workspace, ref), *_paths(workspace, [path])
    )
    entries = (entry.split("\n", 3) for entry in log.split("\0") if entry)
    return [dict(zip(_LOG_FIELDS, entry, strict=True)) for entry in entries]


@builtin("write")
async def git_commit(
    workspace: Workspace,
    message: Annotated[str, Field(pattern=r"\S")],
    paths: Annotated[list[str], Field(min_length=1)] | None = None,
) -> dict[str, str]:
    """Commits the given paths, or else every change to tracked files. Runs no hooks."""
    chosen = _paths(workspace, paths or ["."])
    if present := [path for path in paths or () if os.path.lexists(workspace.fence.base / path)]:
        await _git(workspace, "add", "--intent-to-add", *_paths(workspace, present))
    await _git(workspace, "commit", f"--message={workspace.hide_secrets(message)}", *chosen)
    return {"commit": await _commit(workspace, "HEAD")}


async def _git(workspace: Workspace, *arguments: str) -> str:
    settings = [part for setting in _NO_CODE + _PLAIN_OUTPUT for part in ("-c", setting)]
    command = [find_program("git"), "--no-optional-locks", *settings, *arguments]
    return (await run_child(workspace, command, workspace.fence.path("."))).checked("git").stdout


async def _range(workspace: Workspace, ref: str) -> str:
    first, dots, last = ref.partition("..." if "..." in ref else "..")
    ends = (first, last) if dots else (first,)
    return dots.join([await _commit(workspace, end or "HEAD") for end in ends])


async def _commit(workspace: Workspace, ref: str) -> str:
    """Taken as it is, a ref could be an option, or name a file that is off limits."""
    flags = ("--verify", "--quiet", "--end-of-options")
    try:
        return (await _git(workspace, "rev-parse", *flags, f"{ref}^{{commit}}")).strip()
    except StepFailure as error:
        raise StepFailure(f'There is no commit "{ref}". {error}') from None


def _paths(workspace: Workspace, paths: list[str]) -> list[str]:
    fence = workspace.fence
    real = (fence.path(path, follow_last_link=False) for path in paths)
    inside = (folder for folder in fence.private_folders if folder.is_relative_to(fence.base))
    return [
        "--",
        *(f":(literal){fence.shown(path)}" for path in real),
        *(f":(exclude,glob,icase)**/{name}{end}" for name in PRIVATE_NAMES for end in ("", "/**")),
        *(f":(exclude,literal){fence.shown(folder)}" for folder in inside),
    ]
