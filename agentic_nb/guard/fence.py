"""Which files a workflow may touch."""

import os
from collections.abc import Collection, Iterator
from pathlib import Path

from agentic_nb import host
from agentic_nb.errors import Forbidden, Problem, WorkflowError
from agentic_nb.settings.schema import Values

PRIVATE_NAMES = (".env", ".env.*", ".git", "agentic.toml")
_INSTALLED = ("node_modules", "__pycache__")


class Fence:
    def __init__(self, values: Values, base: Path | None = None) -> None:
        self.base = base or _resolved(values.file_base_dir or ".")
        if values.file_base_dir and not self.base.is_dir():
            message = f"AGENTIC_FILE_BASE_DIR is {values.file_base_dir}, which is no folder."
            raise WorkflowError(Problem(message, "Make it, or correct the setting."))
        self.home = values.home_folder
        self.private_folders = (self.home, _resolved(values.secrets_dir))

    def path(self, given: str | os.PathLike[str], follow_last_link: bool = True) -> Path:
        """The real place of a path, which is relative to the base unless it is absolute."""
        written = self.base / given
        if "\0" in str(written):
            raise Forbidden("A path can't hold a null character.")
        if follow_last_link or written.name == "..":
            real = Path(os.path.realpath(written))
        else:
            real = Path(os.path.realpath(written.parent), written.name)
        if not real.is_relative_to(self.base):
            raise Forbidden(
                f"{given} is outside the base folder. File tools stay inside "
                "AGENTIC_FILE_BASE_DIR, which is the working folder unless it is set."
            )
        if self._is_private(real) or _is_private_name(written.name):
            raise Forbidden(f"{given} is off limits: it may hold keys, settings or history.")
        return real

    def allows(self, path: Path) -> bool:
        try:
            return bool(self.path(path))
        except Forbidden:
            return False

    def walk(self, folder: Path, wanted: Collection[str] = ()) -> Iterator[Path]:
        """The files below a folder, in order. Hidden ones and packages only if `wanted`."""
        for parent, folders, files in os.walk(folder):
            here = Path(parent)
            folders[:] = sorted(
                name
                for name in folders
                if (name in wanted or not (name[0] == "." or name in _INSTALLED))
                and not self._is_private(here / name)
            )
            for name in sorted(files):
                path = here / name
                if not _is_private_name(name) and (not path.is_symlink() or self.allows(path)):
                    yield path

    def shown(self, path: Path) -> str:
        return path.relative_to(self.base).as_posix()

    def _is_private(self, real: Path) -> bool:
        # Case is ignored, as it is by the file systems of macOS and Windows.
        folded = Path(str(real).casefold())
        if any(folded.is_relative_to(str(folder).casefold()) for folder in self.private_folders):
            return True
        return any(map(_is_private_name, real.relative_to(self.base).parts))


class ClosedFence(Fence):
    def path(self, given: str | os.PathLike[str], follow_last_link: bool = True) -> Path:
        raise Forbidden(
            "A run that was started over HTTP can use no file until AGENTIC_FILE_BASE_DIR is set."
        )


def fence_for_run(values: Values) -> Fence:
    is_closed = host.served.get() and not values.file_base_dir
    return ClosedFence(values) if is_closed else Fence(values)


def _resolved(folder: str) -> Path:
    return (host.working_folder() / Path(folder).expanduser()).resolve()


def _is_private_name(name: str) -> bool:
    name = name.casefold()
    return name in PRIVATE_NAMES or name.startswith(".env.")
