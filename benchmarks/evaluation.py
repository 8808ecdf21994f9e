"""`evaluate` over 5,000 cases, beside a `for_each` that does the same work and scores nothing."""

import asyncio
import os
from unittest import mock

import agentic_nb
from agentic_nb.runtime import library
from benchmarks.measuring import median_seconds, print_table
from benchmarks.mock_model import mock_model

CASES, AT_ONCE = 5000, 256
WORK = {
    "A model call": "model: 'openai:gpt-6-luna', prompt: '${TEXT}'",
    "A trivial function": "python: same, inputs: {text: '${TEXT}'}",
}
ONE = """
inputs: {text: string}
steps: [{name: answer, WORK}]
outputs: {answer: '${steps.answer.result}'}
"""
EACH = f"""
inputs: {{cases: table}}
steps: [{{name: each, for_each: '${{inputs.cases}}', concurrency: {AT_ONCE}, WORK}}]
"""


async def same(text):
    return text


def contenders(work, cases):
    def loaded(text, work):
        return agentic_nb.loads(text.replace("WORK", work), {"same": same})

    one = loaded(ONE, work.replace("TEXT", "inputs.text"))
    library.define("one", one.definition.source)
    of_workflow = loaded(EACH, "workflow: one, inputs: {text: '${item.text}'}")
    of_step = loaded(EACH, work.replace("TEXT", "item.text"))

    async def evaluate():
        result = await agentic_nb.aevaluate(one, cases, concurrency=AT_ONCE)
        return round(result.summary_rows()[0]["score"] * CASES)

    async def for_each(workflow):
        results = (await workflow.arun({"cases": cases})).steps["each"].result
        return sum(
            r in (c["answer"], {"answer": c["answer"]}) for r, c in zip(results, cases, strict=True)
        )

    return {
        "evaluate": evaluate,
        "workflow": lambda: for_each(of_workflow),
        "step": lambda: for_each(of_step),
    }


def main():
    texts = [f"Classify ticket {number}" for number in range(CASES)]
    cases = [{"text": text, "answer": text} for text in texts]
    rows = []
    with (
        mock_model() as address,
        mock.patch.dict(os.environ, OPENAI_BASE_URL=address, OPENAI_API_KEY="none"),
    ):
        for name, work in WORK.items():
            timed = median_seconds(contenders(work, cases), CASES, rounds=5)
            ours, *plain = asyncio.run(timed).values()
            rows.append([name, f"{ours:.2f} s", *(f"{s:.2f} s ({ours / s:.2f}x)" for s in plain)])
    print_table(
        "Evaluating 5,000 cases (target: within 1.5x)",
        ["Each case is", "evaluate", "for_each of the workflow", "for_each of its bare step"],
        rows,
    )
