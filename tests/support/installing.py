"""Our wheel, built and installed in an environment of its own."""

import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

from hatchling.builders.wheel import WheelBuilder

from tests.support.workflows import ROOT


def build_wheel(folder):
    [wheel] = WheelBuilder(str(ROOT)).build(directory=str(folder), versions=["standard"])
    return wheel


def install_wheel(folder):
    """Gives its Python. To spare the download, every other package is borrowed from ours."""
    venv.create(prefix := folder / "environment", symlinks=True)
    python = prefix / "bin" / "python"
    pip = [sys.executable, "-m", "pip", "--python", python, "--quiet"]
    subprocess.run([*pip, "install", "--no-deps", "--no-index", build_wheel(folder)], check=True)
    packages = Path(sysconfig.get_path("purelib"))
    (prefix / packages.relative_to(sys.prefix) / "borrowed.pth").write_text(str(packages))
    for place in (
        "share/jupyter",
        "share/jupyter/labextensions",
        "etc/jupyter/jupyter_server_config.d",
    ):
        for theirs in Path(sys.prefix, place).iterdir():
            link = prefix / place / theirs.name
            if not (link.exists() or theirs.name.startswith("agentic")):
                link.symlink_to(theirs)
    return python
