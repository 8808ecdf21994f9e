"""The engines that can carry out a workflow."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class EngineEntry:
    name: str
    description: str


def list_engines() -> list[EngineEntry]:
    return [EngineEntry("native", "Starts each step as soon as it can, on an asyncio loop.")]
