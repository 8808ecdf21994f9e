"""Evaluations of a workflow that answers with what it is given."""

import agentic_nb
from tests.support.workflows import load

PARROT = """
name: parrot
inputs: {given: any}
steps: [{name: say, python: say, inputs: {given: "${inputs.given}"}}]
outputs: {answer: "${steps.say.result}"}
"""


async def say(given):
    if given == "crash":
        raise ValueError("broken on purpose")
    return given


def parrot(more=""):
    return load(PARROT + more, say=say)


def scored(pairs, more="", **options):
    cases = [{"given": given, "expected": expected} for given, expected in pairs]
    return agentic_nb.evaluate(parrot(more), cases, **options)
