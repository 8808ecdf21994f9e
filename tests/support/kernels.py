"""A real kernel, driven as a front end would."""

import os
import queue
import sys
import time
from dataclasses import dataclass, field
from pathlib import Path

import nbformat
import pytest
from jupyter_client.manager import start_new_kernel

PATIENCE = 60
OUR_VARIABLES = ("AGENTIC_", "OPENAI_", "ANTHROPIC_", "GEMINI_", "GOOGLE_API", "AZURE_", "OLLAMA_")
OUR_VARIABLES += ("OTEL_", "TRACEPARENT")
VERSIONS = ("newest", "7.3.0", "7.0.1", "6.29.5")


def without_our_settings():
    others = {name: v for name, v in os.environ.items() if not name.startswith(OUR_VARIABLES)}
    return others | {"AGENTIC_SECRETS_DIR": os.devnull}


def kernel_variables(version):
    """The variables that make a kernel use this version of ipykernel."""
    if version == "newest":
        return {}
    if version == "6.29.5" and sys.version_info >= (3, 15):
        pytest.skip("this ipykernel can't be imported on Python 3.15")
    folder = Path(sys.prefix, "ipykernels", version)
    assert folder.is_dir(), f"ipykernel {version} is missing: `make test` installs it"
    return {"PYTHONPATH": str(folder)}


def write_notebook(path, *sources, parameters=None, kernel="python3"):
    cells = [nbformat.v4.new_code_cell(source) for source in ("%load_ext agentic_nb", *sources)]
    if parameters:
        cells.insert(0, nbformat.v4.new_code_cell(parameters, metadata={"tags": ["parameters"]}))
    kernelspec = {"name": kernel, "display_name": "Python 3", "language": "python"}
    nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": kernelspec}), path)
    return path


@dataclass
class Cell:
    id: str
    messages: list = field(default_factory=list)

    def of(self, *types):
        return [message["content"] for message in self.messages if message["msg_type"] in types]

    @property
    def is_done(self):
        return {"execution_state": "idle"} in self.of("status")

    @property
    def text(self):
        printed = "".join(content["text"] for content in self.of("stream"))
        return printed + "".join(c["data"]["text/plain"] for c in self.of("execute_result"))

    @property
    def error(self):
        return "\n".join(line for content in self.of("error") for line in content["traceback"])

    @property
    def displays(self):
        return [content["data"] for content in self.of("display_data", "update_display_data")]


class Kernel:
    def __init__(self, folder, version):
        environment = without_our_settings() | kernel_variables(version)
        self.manager, self.client = start_new_kernel(cwd=str(folder), env=environment)
        self._cells = {}
        self.to_canvas = []

    def close(self):
        self.client.stop_channels()
        self.manager.shutdown_kernel(now=True)

    def start(self, code, attended=True):
        cell = Cell(self.client.execute(code, allow_stdin=attended, stop_on_error=False))
        self._cells[cell.id] = cell
        return cell

    def run(self, code, attended=True):
        return self.finish(self.start(code, attended))

    def value(self, code):
        cell = self.run(code)
        assert not cell.error, cell.error
        return cell.text.strip()

    def finish(self, cell):
        self.until(lambda: cell.is_done)
        return cell

    def until(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not (found := condition()):
            assert time.monotonic() < deadline, "the kernel never got there"
            try:
                message = self.client.get_iopub_msg(timeout=0.05)
            except queue.Empty:
                continue
            if cell := self._cells.get(message["parent_header"].get("msg_id")):
                cell.messages.append(message)
            data = message["content"].get("data", {})
            if message["msg_type"] == "comm_msg" and data.get("method") == "custom":
                self.to_canvas.append(data["content"])
        return found

    def canvas_of(self, cell):
        widget = "application/vnd.jupyter.widget-view+json"
        [canvas] = self.until(lambda: [d[widget]["model_id"] for d in cell.displays if widget in d])
        self.to_canvas.clear()
        self.click(canvas, type="look", needs_everything=True)
        return canvas

    def click(self, canvas, **content):
        body = {"comm_id": canvas, "data": {"method": "custom", "content": content}}
        self.client.shell_channel.send(self.client.session.msg("comm_msg", body))

    def open_gate(self):
        return self.until(lambda: [g for sent in self.to_canvas for g in sent["new_gates"]])[0]

    def type_answer(self, text):
        prompt = self.client.get_stdin_msg(timeout=PATIENCE)["content"]["prompt"]
        self.client.input(text)
        return prompt
