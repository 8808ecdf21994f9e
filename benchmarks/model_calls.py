"""5,000 model calls, 256 at once, to a loopback server that takes 50 ms for each."""

import asyncio
import operator
import os
from functools import partial
from typing import Annotated, TypedDict
from unittest import mock

import openai
from langchain_openai import ChatOpenAI
from langgraph.graph import START, StateGraph
from langgraph.types import Send

import agentic_nb
from benchmarks.measuring import median_seconds, print_table
from benchmarks.mock_model import mock_model

CALLS, AT_ONCE, MODEL = 5000, 256, "gpt-6-luna"
PROMPTS = [f"Classify ticket {number}" for number in range(CALLS)]
WORKFLOW = f"""
model: openai:{MODEL}
inputs: {{prompts: array}}
budget: {{usd: 100}}
steps:
  - name: ask
    for_each: ${{inputs.prompts}}
    concurrency: {AT_ONCE}
    prompt: ${{item}}
"""


async def with_agentic_nb(cache=False):
    run = await agentic_nb.loads(WORKFLOW).arun({"prompts": PROMPTS}, cache=cache)
    if run.usage.calls != (0 if cache else CALLS):
        raise AssertionError(f"{run.usage.calls} calls were made")
    return run.steps["ask"].result


async def with_default_client():
    slots = asyncio.Semaphore(AT_ONCE)

    async def ask(prompt):
        async with slots:
            messages = [{"role": "user", "content": prompt}]
            reply = await client.chat.completions.create(model=MODEL, messages=messages)
        return reply.choices[0].message.content

    async with openai.AsyncOpenAI() as client:
        return await asyncio.gather(*map(ask, PROMPTS))


class State(TypedDict):
    replies: Annotated[list, operator.iadd]


async def with_langgraph():
    async def ask(prompt):
        return {"replies": [(await model.ainvoke(prompt)).content]}

    builder = StateGraph(State)
    builder.add_node("ask", ask)
    builder.add_conditional_edges(START, lambda state: [Send("ask", p) for p in PROMPTS])
    async with openai.DefaultAioHttpClient() as client:
        model = ChatOpenAI(model=MODEL, http_async_client=client, use_responses_api=False)
        state = await builder.compile().ainvoke({"replies": []}, {"max_concurrency": AT_ONCE})
    return state["replies"]


def main():
    contenders = {
        "agentic_nb": with_agentic_nb,
        "agentic_nb, all cached": partial(with_agentic_nb, cache=True),
        "LangGraph with ChatOpenAI on aiohttp": with_langgraph,
        "gather over the default OpenAI client": with_default_client,
    }
    with mock_model() as address:
        variables = {"OPENAI_BASE_URL": address, "OPENAI_API_KEY": "none"}
        with mock.patch.dict(os.environ, variables):
            seconds = asyncio.run(median_seconds(contenders, PROMPTS, rounds=3))
    print_table(
        "Model calls a second",
        ["Contender", "Calls a second", "Ours over theirs", "Target"],
        [
            [name, f"{CALLS / time:,.0f}", f"{time / seconds['agentic_nb']:.2f}x", target]
            for (name, time), target in zip(
                seconds.items(), ("", "0.2x at most", "2x", "1.5x"), strict=True
            )
        ],
    )
