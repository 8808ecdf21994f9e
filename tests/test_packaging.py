import os
import subprocess
import sys
import zipfile
from pathlib import Path

from tests.support.installing import build_wheel


def test_the_wheel_holds_all_that_the_demo_and_the_canvas_need(tmp_path):
    with zipfile.ZipFile(build_wheel(tmp_path)) as archive:
        archive.extractall("site")
    bundle = [Path(f"site/agentic_nb/views/static/canvas.{kind}") for kind in ("js", "css")]
    assert sum(path.stat().st_size for path in bundle) < 100_000
    assert Path("site/agentic_nb/shipped/workflows/summarize.yaml").is_file()
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    demo = "import agentic_nb.cli as cli; print(cli.__file__); raise SystemExit(cli.main(['demo']))"
    printed = subprocess.check_output([sys.executable, "-c", demo], env=environment, text=True)
    assert printed.startswith(str(tmp_path / "site"))
    assert Path("quickstart-report.md").is_file()
