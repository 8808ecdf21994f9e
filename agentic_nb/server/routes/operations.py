"""For whoever operates the server: probes, metrics, settings and the API's own description."""

import contextlib
from dataclasses import dataclass
from typing import Any

from agentic_nb import host
from agentic_nb.errors import Invalid, WorkflowError, suggest
from agentic_nb.guard.redaction import Redactor
from agentic_nb.models.chains import Chains
from agentic_nb.server import stored
from agentic_nb.server.folders import served_in
from agentic_nb.server.openapi import document
from agentic_nb.server.refusals import Refusal, refusal
from agentic_nb.server.routing import Body, Reply, Request, route
from agentic_nb.settings.loading import load_settings
from agentic_nb.settings.schema import TIERS, without_credentials
from agentic_nb.spec.text import map_text
from agentic_nb.telemetry.metrics import metrics

_SECONDS_FOR_A_WORKER = 10


@dataclass(frozen=True, slots=True)
class Health:
    ok: bool
    checks: dict[str, bool]


@dataclass(frozen=True, slots=True)
class SettingsData:
    values: dict[str, Any]
    packs: list[str]
    tiers: dict[str, list[str]]  # The models that each would try.


class Pack(Body):
    name: str | None  # Null goes back to what the settings say.


@route("GET /health", is_probe=True)
async def get_health(request: Request) -> Health:
    """Liveness: the server answers."""
    return Health(True, {})


@route("GET /ready", also={503: Health}, is_probe=True)
async def get_readiness(request: Request) -> Reply[Health]:
    """Readiness: settings load, the store takes a write, a worker answers, the queue has room."""
    pool = request.service.pool
    checks = await request.service.in_thread(_checks)
    checks["workers"] = await pool.ping(host.working_folder(), _SECONDS_FOR_A_WORKER)
    checks["queue"] = pool.room > 0 and not pool.is_closing
    is_ready = all(checks.values())
    return Reply(Health(is_ready, checks), 200 if is_ready else 503)


def _checks() -> dict[str, bool]:
    """Anyone may ask, so no reason is given."""
    checks = {"settings": False, "store": False}
    with contextlib.suppress(WorkflowError, Refusal):
        settings, checks["settings"] = load_settings(), True
        stored.shared_store(settings).check()
        checks["store"] = True
    return checks


@route("GET /metrics")
def get_metrics(request: Request) -> Reply[bytes]:
    """For Prometheus."""
    if not load_settings().values.metrics:
        raise refusal(404, "Metrics are off.", "Set AGENTIC_METRICS=1.")
    metrics()
    from prometheus_client import generate_latest

    return Reply(
        generate_latest(), 200, {"Content-Type": "text/plain; version=0.0.4; charset=utf-8"}
    )


@route("GET /openapi.json")
def get_openapi(request: Request) -> dict[str, Any]:
    """This document."""
    return document()


@route("GET /settings")
def get_settings(request: Request) -> SettingsData:
    """The settings in force. Of servers it gives only the names, since the rest may hold keys."""
    settings, redact = load_settings(), Redactor()
    redact.add_keys(settings.variables.keys_at_hand())
    values, chains = settings.values.model_dump(mode="json"), Chains(settings)
    values |= {name: list(values[name]) for name in ("servers", "mcp_servers")}
    values["store"] = without_credentials(settings.values.store)
    tiers: dict[str, list[str]] = {}
    with contextlib.suppress(WorkflowError, Invalid):  # A bad pack can be switched away from.
        tiers = {f"tier{number}": chains.setting_for(number)[1] for number in TIERS}
    return SettingsData(map_text(values, redact), chains.packs, map_text(tiers, redact))


@route("PUT /settings/model-pack", "write")
def switch_model_pack(request: Request, body: Pack) -> SettingsData:
    """For the runs that are accepted or resumed from now on, until the server stops."""
    if body.name is not None and body.name not in (packs := Chains(load_settings()).packs):
        raise refusal(404, f'There is no pack "{body.name[:100]}".', suggest(body.name, packs))
    folder, switched = host.working_folder(), {"model_pack": body.name} if body.name else {}
    request.service.switched[folder] = switched
    host.served.set(served_in(folder, switched))
    return get_settings(request)
