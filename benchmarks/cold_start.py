"""A new process that imports the library, builds three Python steps and runs them."""

import asyncio
import os
import sys
import tempfile

from benchmarks.measuring import median_seconds, print_table

OURS = '''
import agentic_nb
def add_one(n): return n + 1
workflow = agentic_nb.loads("""
steps:
  - {name: a, python: add_one, inputs: {n: 0}}
  - {name: b, python: add_one, inputs: {n: ${steps.a.result}}}
  - {name: c, python: add_one, inputs: {n: ${steps.b.result}}}
""")
print(workflow.run().steps["c"].result)
'''
LANGGRAPH = """
from typing import TypedDict
from langgraph.graph import START, StateGraph
class State(TypedDict):
    n: int
def add_one(state): return {"n": state["n"] + 1}
builder = StateGraph(State).add_sequence([(name, add_one) for name in "abc"])
print(builder.add_edge(START, "a").compile().invoke({"n": 0})["n"])
"""


def in_new_process(code, bytecode):
    # Both sides compile into one scratch folder during warm-up, whatever this shell's settings.
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": bytecode}

    async def run():
        process = await asyncio.create_subprocess_exec(
            sys.executable, "-c", code, stdout=asyncio.subprocess.PIPE, env=environment
        )
        return (await process.communicate())[0].strip()

    return run


def main():
    with tempfile.TemporaryDirectory() as bytecode:
        contenders = {code: in_new_process(code, bytecode) for code in (OURS, LANGGRAPH)}
        ours, theirs = asyncio.run(median_seconds(contenders, b"3", rounds=9)).values()
    print_table(
        "Milliseconds for a new process to run three steps",
        ["agentic_nb", "LangGraph", "Faster (target: 2x)"],
        [[f"{ours * 1000:,.0f}", f"{theirs * 1000:,.0f}", f"{theirs / ours:.2f}x"]],
    )
