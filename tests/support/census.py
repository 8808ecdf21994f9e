"""What a kernel holds after many workflows. The benchmarks use it too."""

import ast

SET_UP = """%load_ext agentic_nb
import asyncio, gc, psutil, threading

def work(n):
    print(n)
    return "x" * 1000

def census():
    gc.collect()
    process = psutil.Process()
    return {
        "MB": process.memory_info().rss >> 20,
        "Files and sockets": process.num_fds(),
        "Threads": sum(thread.name != "agentic-nb" for thread in threading.enumerate()),
        "Pooled threads": sum(thread.name == "agentic-nb" for thread in threading.enumerate()),
        "Tasks": len(asyncio.all_tasks()),
        "Runs": sum(type(each).__name__ == "LiveRun" for each in gc.get_objects()),
    }
"""
WORKFLOW = """%%%%workflow --as run
steps:
  - {name: a, python: work, for_each: [1, 2, 3], inputs: {n: ${item}}}
  - {name: b, prompt: '%d ${steps.a.result}'}
"""


def censuses(kernel, *counts):
    """After so many runs in all, each with a canvas, threads and a model call."""
    kernel.run(SET_UP)
    for number in range(1, counts[-1] + 1):
        assert not (error := kernel.run(WORKFLOW % number).error), error
        if number in counts:
            yield ast.literal_eval(kernel.value("census()"))
