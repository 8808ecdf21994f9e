"""`doctor`: what is set up, what each tier would use, and what is wrong."""

import math
import platform
from collections.abc import Iterator
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

from agentic_nb import host
from agentic_nb.commands.listing import Listing
from agentic_nb.commands.survey import Survey, survey
from agentic_nb.errors import Invalid, WorkflowError
from agentic_nb.models.chains import AUTO, Model
from agentic_nb.models.discovery import best_fit
from agentic_nb.models.endpoints import Endpoint
from agentic_nb.models.faults import Fault
from agentic_nb.models.route import TRAFFIC
from agentic_nb.settings.loading import load_settings
from agentic_nb.settings.schema import TIERS
from agentic_nb.settings.variables import FOLDER_FILES
from agentic_nb.store.opening import redis_store
from agentic_nb.version import __version__


@dataclass(frozen=True, slots=True)
class Finding:
    subject: str
    detail: str
    ok: bool | None = None  # None where there is nothing to judge.

    @property
    def cells(self) -> tuple[str, ...]:
        return {True: "✓", False: "✕", None: "·"}[self.ok], self.subject, self.detail


class Diagnosis(dict[str, Listing[Finding]]):
    """Findings, by the title of their section."""

    @property
    def ok(self) -> bool:
        return all(finding.ok is not False for section in self.values() for finding in section)

    def __repr__(self) -> str:
        return "\n\n".join(f"{title}\n{section!r}" for title, section in self.items() if section)


async def doctor(probe: bool) -> Diagnosis:
    found = await survey(probe)
    sections = {
        "Environment": _environment(),
        "Store": _store(),
        "Providers": _providers(found),
        "Tiers": _tiers(found),
        "Models on local servers": _local_models(found),
        "Circuit breakers": _breakers(),
    }
    return Diagnosis(
        (title, Listing(Finding(found.redact(f.subject), found.redact(f.detail), f.ok) for f in fs))
        for title, fs in sections.items()
    )


def _environment() -> Iterator[Finding]:
    yield Finding("agentic_nb", f"{__version__} on Python {platform.python_version()}")
    files = [name for name in FOLDER_FILES if Path(name).is_file()]
    yield Finding("settings", ", ".join([*files, "the environment"]))
    yield Finding("widgets", f"anywidget {metadata.version('anywidget')}")
    version = f"ipykernel {metadata.version('ipykernel')}"
    if (kernel := host.kernel()) is None:
        yield Finding("kernel", f"{version} is installed. Run %workflow doctor to check a kernel.")
        return
    has_subshells = getattr(kernel, "shell_channel_thread", None) is not None
    yield Finding("kernel", f"{version}, {'with' if has_subshells else 'without'} subshells", True)
    if host.is_attended():
        yield Finding("approvals", "A front end is attached, so gates can be answered.", True)
    else:
        yield Finding("approvals", "Headless: a gate that nobody approved ends a run as waiting.")


def _store() -> Iterator[Finding]:
    if (values := load_settings().values).has_redis:
        try:
            (store := redis_store(values)).check_format()
            weakness = store.weakness()
            yield Finding(store.link.shown, weakness or "It answered.", not weakness)
        except WorkflowError as error:
            yield Finding("Redis", " ".join(str(error).split()), False)


def _providers(found: Survey) -> Iterator[Finding]:
    for provider, fault in found.misconfigured.items():
        yield Finding(provider, f"It {fault}", False)
    for endpoint in sorted(found.endpoints, key=lambda each: not each.is_set_up):
        name = endpoint.provider.name + endpoint.number
        if endpoint.is_set_up:
            yield Finding(name, *_state_of(endpoint, found))
        else:
            variable = endpoint.missing or endpoint.provider.address_names[-1]
            yield Finding(name, f"not set up: it takes {variable}")


def _state_of(endpoint: Endpoint, found: Survey) -> tuple[str, bool]:
    key = f"{endpoint.key.name} from {endpoint.key.origin}" if endpoint.key else "no key"
    state = f"{endpoint.shown_address}, {endpoint.api}, {key}."
    if endpoint.missing:
        return f"{state} Set {endpoint.missing}. {endpoint.key_note}", False
    if endpoint in found.faults:
        return f"{state} {found.faults[endpoint]}", False
    if endpoint in found.offers:
        return f"{state} It answered.", True
    return f"{state} Not contacted: add --probe.", True


def _tiers(found: Survey) -> Iterator[Finding]:
    chains = found.chains
    yield Finding("tier 0", "no model")
    for tier in (*TIERS, None):
        subject, source = f"tier {tier}" if tier else "no tier", ""
        try:
            source, _ = chains.setting_for(tier)
            models = chains.choose(None, tier)
        except Invalid as fault:
            is_blank = source == "the registry" and not found.misconfigured
            detail = "no model is set up" if is_blank and tier else f"It {fault}"
            yield Finding(subject, detail, None if is_blank else False)
            continue
        if not models:
            cause = "AGENTIC_NO_LLM" if chains.values.no_llm else source
            yield Finding(subject, f"placeholder replies (from {cause})")
            continue
        steps = dict.fromkeys(_described(model, found) for model in models)
        is_served = any(found.is_within_reach(model) for model in models)
        yield Finding(subject, f"{' → '.join(steps)} (from {source})", is_served)


def _described(model: Model, found: Survey) -> str:
    endpoint = model.endpoint
    if endpoint.missing:
        return f"{model.name} [needs {endpoint.missing}]"
    if endpoint not in found.offers:
        return f"{model.label} [failing]" if endpoint in found.faults else model.label
    if model.id != AUTO:
        return model.name if found.is_offered(model) else f"{model.name} [not listed by its server]"
    try:
        return f"{endpoint.provider.name}:{best_fit(found.offers[endpoint], model.tier)}"
    except Fault as fault:
        return f"{model.name} [{fault.message}]"


def _local_models(found: Survey) -> Iterator[Finding]:
    for endpoint, offers in found.local_offers.items():
        for offer in offers:
            size = f"{offer.billions:.3g} billion parameters" if offer.billions else "size unknown"
            advice = f"{size}, suggested for tier {offer.tier}" if offer.tier else "not for chat"
            yield Finding(f"{endpoint.provider.name}:{offer.id}", advice)


def _breakers() -> Iterator[Finding]:
    used = [traffic for traffic in list(TRAFFIC.values()) if traffic.breaker.has_history]
    for traffic in used:
        breaker, concurrency = traffic.breaker, traffic.throttle.concurrency
        state = f"{breaker.state}: it {breaker.last_failure}" if breaker.is_open else breaker.state
        slowed = f", slowed to {int(concurrency)} at once" if math.isfinite(concurrency) else ""
        yield Finding(traffic.label, state + slowed, not breaker.is_open)
    if not used:
        yield Finding("none", "This process has called no model yet.")
