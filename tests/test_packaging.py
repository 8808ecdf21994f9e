import os
import subprocess
import sys
import zipfile
from pathlib import Path

from hatchling.builders.wheel import WheelBuilder

from tests.support.workflows import ROOT


def test_the_wheel_holds_all_that_the_demo_and_the_canvas_need(tmp_path):
    [wheel] = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall("site")
    assert Path("site/agentic_nb/notebook/static/canvas.js").is_file()
    assert Path("site/agentic_nb/shipped/workflows/summarize.yaml").is_file()
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    subprocess.run([sys.executable, "-m", "agentic_nb", "demo"], env=environment, check=True)
    assert str(tmp_path / "site") in Path("quickstart.out.ipynb").read_text()
