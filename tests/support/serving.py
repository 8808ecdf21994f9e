"""A real `agentic-nb serve`. The benchmarks use it too."""

import json
import re
import subprocess
import time

import httpx2
import psutil

from tests.support.commands import COMMAND
from tests.support.kernels import PATIENCE, without_our_settings
from tests.support.workflows import write

KEY = "the-first-key-0123456789"
OVER = ("succeeded", "failed", "rejected", "cancelled", "interrupted")


class Api(httpx2.Client):
    def __init__(self, url, headers):
        super().__init__(base_url=url, headers=headers, timeout=PATIENCE, trust_env=False)

    def ask(self, method, path, body=None, status=200, **options):
        response = self.request(method, path, json=body, **options)
        assert response.status_code == status, response.text
        return response.json()

    def read(self, path, **query):
        return self.ask("GET", path, params=query or None)

    def run(self, workflow, **inputs):
        return self.ask("POST", "runs", {"workflow": workflow, "inputs": inputs})

    def start(self, workflow, **inputs):
        body = {"workflow": workflow, "inputs": inputs, "background": True}
        return self.ask("POST", "runs", body, 202)["id"]

    def once(self, run, *statuses):
        eventually(lambda: self.read(f"runs/{run}/summary")["status"] in (statuses or OVER))
        return self.read(f"runs/{run}")

    def events(self, path, method="GET", **options):
        """Each server-sent event, as its id, type and data."""
        with self.stream(method, path, **options) as response:
            assert response.headers["Content-Type"] == "text/event-stream", response.read()
            fields = {}
            for line in response.iter_lines():
                if line:
                    fields.update([line.partition(": ")[::2]])
                elif "data" in fields:
                    yield fields.get("id"), fields["event"], json.loads(fields["data"])
                    fields = {}


class Serve(Api):
    def __init__(self, folder, *flags, **variables):
        self.folder, self.log = folder, folder / "serve.log"
        environment = without_our_settings() | {"AGENTIC_API_KEY": KEY} | variables
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                [*COMMAND, "serve", "--port=0", *flags],
                cwd=folder,
                env=environment,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
            )
        self.printed = ""
        while not (address := re.search(r"Serving on (\S+)", self.printed)):
            self.printed += (line := self.process.stdout.readline())
            assert line, self.log.read_text()
        self.url = address[1]
        super().__init__(self.url, {"Authorization": f"Bearer {KEY}"})

    def workers(self):
        return psutil.Process(self.process.pid).children()

    def kill(self):
        """Only the server. Its workers must end by themselves."""
        workers = self.workers()
        self.process.kill()
        self.process.wait()
        eventually(lambda: not any(map(_is_alive, workers)))

    def __exit__(self, *error):
        super().__exit__(*error)
        self.process.terminate()
        self.process.communicate()


def _is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def eventually(condition):
    deadline = time.monotonic() + PATIENCE
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return found


FUNCTIONS = """
import asyncio, os, time
from pathlib import Path

def double(n): return 2 * n
def count(rows): return len(rows)
def length(text): return len(text)
def crash(): os._exit(1)

def note(name):
    with open(f"{name}.notes", "a") as file:
        file.write("x")

async def hold(name):
    while not Path(f"{name}.go").exists():
        await asyncio.sleep(0.01)

def freeze():
    Path("frozen").touch()
    time.sleep(600)
"""
WORKFLOWS = {
    "double": """
description: Twice a number.
inputs: {n: integer}
steps: [{name: twice, python: 'own:double', inputs: {n: '${inputs.n}'}}]
outputs: {answer: '${steps.twice.result}'}""",
    "held": """
inputs: {name: string}
steps:
  - {name: first, python: 'own:note', inputs: {name: '${inputs.name}'}}
  - {name: second, python: 'own:hold', inputs: {name: '${inputs.name}'}, depends_on: first}""",
    "gated": """
inputs: {text: {type: string, default: draft}, key: {type: string, secret: true, default: ''}}
steps:
  - {name: sign, approval: Publish it?, inputs: {text: '${inputs.text}'}, editable: true}
  - {name: after, python: 'own:length', inputs: {text: '${inputs.key}'}, depends_on: sign}
outputs: {text: '${steps.sign.outputs.text}', key_length: '${steps.after.result}'}""",
    "rows": """
inputs: {rows: table}
steps: [{name: count, python: 'own:count', inputs: {rows: '${inputs.rows}'}}]
outputs: {count: '${steps.count.result}'}""",
    "ask": """
inputs: {text: string}
steps: [{name: say, prompt: '${inputs.text}'}]
outputs: {reply: '${steps.say.result}'}""",
}


def write_project(folder):
    write(folder / "own.py", FUNCTIONS)
    write(folder / "datasets" / "numbers.csv", "N,answer\n1,2\n2,4\n3,7\n")
    for name, text in WORKFLOWS.items():
        write(folder / "workflows" / f"{name}.yaml", text)
    return folder
