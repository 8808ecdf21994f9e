"""Tools that run programs."""

import json
import sys
import tempfile
from pathlib import Path
from typing import Any

from pydantic import PositiveFloat

from agentic_nb.errors import Forbidden, Invalid, StepFailure
from agentic_nb.spec.command_words import split_command
from agentic_nb.tools.builtin.files import read_text
from agentic_nb.tools.declaration import builtin
from agentic_nb.tools.processes import find_program, run_child
from agentic_nb.tools.workspace import Workspace

_RECIPES = {
    "Cargo.toml": {"install": "cargo fetch", "build": "cargo build", "test": "cargo test"},
    "go.mod": {"install": "go mod download", "build": "go build ./...", "test": "go test ./..."},
    # Installing would change the environment that the kernel itself runs in.
    "pyproject.toml": {"test": "python -m pytest"},
    "Makefile": {"build": "make"},
}

Command = str | list[str | int | float | Path]


@builtin("code")
async def shell(
    workspace: Workspace,
    command: Command,
    path: str = ".",
    timeout: PositiveFloat | None = None,
    check: bool = True,
) -> dict[str, Any]:
    """Runs one allowed program in the folder `path`. There are no pipes, globs or variables.

    An exit code other than 0 is an error, unless `check` is false.
    """
    words = _allowed(workspace, command)
    finished = await run_child(workspace, words, workspace.fence.path(path), timeout)
    return (finished.checked(Path(words[0]).name) if check else finished)._asdict()


@builtin("code")
async def execute_python(
    workspace: Workspace, code: str, timeout: PositiveFloat | None = None, check: bool = True
) -> dict[str, Any]:
    """Runs a Python script in a new process, and gives what it printed."""
    with tempfile.TemporaryDirectory() as folder:
        script = Path(folder, "script.py")
        script.write_bytes(code.encode(errors="replace"))
        # Through -c, modules in the working folder can be imported, as they can in the notebook.
        start = "import runpy, sys; runpy.run_path(sys.argv.pop(), run_name='__main__')"
        command = [sys.executable, "-u", "-X", "utf8", "-c", start, str(script)]
        finished = await run_child(workspace, command, workspace.fence.base, timeout)
    return (finished.checked("The script") if check else finished)._asdict()


@builtin("code")
async def build_app(
    workspace: Workspace,
    path: str = ".",
    install: Command | None = None,
    build: Command | None = None,
    test: Command | None = None,
    check: bool = True,
) -> dict[str, Any]:
    """Installs, builds and tests the project in a folder, and stops at the first failure.

    A command that is not given is the usual one for that kind of project. An empty one is skipped.
    """
    folder = workspace.fence.path(path)
    usual = _usual_commands(workspace, folder)
    given = {"install": install, "build": build, "test": test}
    chosen = {phase: usual.get(phase) if c is None else c for phase, c in given.items()}
    commands = {phase: _allowed(workspace, command) for phase, command in chosen.items() if command}
    if not commands:
        raise StepFailure(
            f"{path} holds no project that we know. Give `install`, `build` or `test`."
        )
    phases = {}
    for phase, words in commands.items():
        finished = await run_child(workspace, words, folder)
        phases[phase] = (finished.checked(f"The {phase} command") if check else finished)._asdict()
        if finished.exit_code:
            return {"succeeded": False, "phases": phases}
    return {"succeeded": True, "phases": phases}


def _usual_commands(workspace: Workspace, folder: Path) -> dict[str, str]:
    if not (manifest := folder / "package.json").is_file():
        return next((_RECIPES[name] for name in _RECIPES if (folder / name).is_file()), {})
    try:
        scripts = json.loads(read_text(workspace.fence.path(manifest), manifest.name))["scripts"]
    except (ValueError, LookupError, TypeError):
        scripts = {}  # npm will say what is wrong with it.
    install = "npm ci" if (folder / "package-lock.json").is_file() else "npm install"
    return {"install": install} | {p: f"npm run {p}" for p in ("build", "test") if p in scripts}


def _allowed(workspace: Workspace, command: Command) -> list[str]:
    """The command's words, with the program's full path first."""
    try:
        words = split_command(command) if isinstance(command, str) else list(map(str, command))
    except Invalid as fault:
        raise Forbidden(f"The call {fault}") from None
    program, allowed = words[0] if words else "", workspace.values.shell_allowed_commands
    if program not in allowed:
        listed = ", ".join(allowed) or "nothing"
        raise Forbidden(
            f'"{program}" is not in AGENTIC_SHELL_ALLOWED_COMMANDS, which has {listed}.'
        )
    program = str(workspace.fence.base / program) if "/" in program else program
    return [find_program(program), *words[1:]]
