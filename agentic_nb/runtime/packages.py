"""The versions of what a run had at hand."""

import platform
import sys
from collections.abc import Mapping
from functools import lru_cache


def package_versions() -> Mapping[str, str]:
    """Of those that have been imported. Asking for all that are installed would take a second."""
    return _versions(len(sys.modules))


@lru_cache(maxsize=1)
def _versions(imported: int) -> Mapping[str, str]:
    names = sorted(n for n in list(sys.modules) if n.isidentifier() and not n.startswith("_"))
    found = {"python": platform.python_version()}
    for name in (name for name in names if name not in sys.stdlib_module_names):
        version = getattr(sys.modules.get(name), "__dict__", {}).get("__version__")
        if isinstance(version, str):
            found[name] = str(version)
    return found
