"""A small notebook from the command line, beside papermill calling the same functions by hand."""

import asyncio
import os
import sys
import tempfile
from pathlib import Path

import nbformat

from benchmarks.measuring import median_seconds, print_table

FUNCTIONS = """
def numbers(count): return list(range(count))
def square(n): return n * n
def total(squares): return sum(squares)
"""
OURS = [
    "%load_ext agentic_nb",
    FUNCTIONS,
    """%%workflow --as run
inputs: {count: integer}
steps:
  - {name: a, python: numbers, inputs: {count: ${inputs.count}}}
  - {name: b, for_each: ${steps.a.result}, python: square, inputs: {n: ${item}}}
  - {name: c, python: total, inputs: {squares: ${steps.b.result}}}
""",
    "print(run.steps['c'].result)",
]
BARE = [FUNCTIONS, "result = total([square(n) for n in numbers(count)])", "print(result)"]


def write(path, sources):
    cells = [nbformat.v4.new_code_cell("count = 1", metadata={"tags": ["parameters"]})]
    cells += map(nbformat.v4.new_code_cell, sources)
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": kernel}), path)


def command(folder, program, *arguments):
    # All compile into one scratch folder during warm-up, whatever this shell's settings.
    bytecode = {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": f"{folder}/bytecode"}

    async def run():
        (output := Path(folder, "out.ipynb")).unlink(missing_ok=True)
        quiet = dict.fromkeys(("stdout", "stderr"), asyncio.subprocess.DEVNULL)
        process = await asyncio.create_subprocess_exec(
            Path(sys.executable).with_name(program),
            *arguments,
            cwd=folder,
            env=os.environ | bytecode,
            **quiet,
        )
        await process.wait()
        return nbformat.read(output, 4).cells[-1].outputs[0].text.strip()

    return run


def main():
    with tempfile.TemporaryDirectory() as folder:
        write(f"{folder}/ours.ipynb", OURS)
        write(f"{folder}/bare.ipynb", BARE)
        by_papermill = "out.ipynb", "-p", "count", "20"
        contenders = {
            "agentic-nb run": command(
                folder, "agentic-nb", "run", "ours.ipynb", "-o", "out.ipynb", "--input", "count=20"
            ),
            "papermill, our notebook": command(folder, "papermill", "ours.ipynb", *by_papermill),
            "papermill, bare functions": command(folder, "papermill", "bare.ipynb", *by_papermill),
        }
        seconds = asyncio.run(median_seconds(contenders, "2470", rounds=15))
    bare = seconds["papermill, bare functions"]
    print_table(
        "Milliseconds to run a small notebook headless",
        ["Command", "Time", "Against bare (target for ours: 1.15x)"],
        [[name, f"{time * 1000:,.0f}", f"{time / bare:.2f}x"] for name, time in seconds.items()],
    )
