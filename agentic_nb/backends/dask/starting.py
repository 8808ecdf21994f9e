"""Starts the local cluster, and keeps it for later runs while it is like this process."""

import atexit
import json
import subprocess
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from distributed import Client, Security

from agentic_nb.backends.dask import tasks
from agentic_nb.backends.dask.cluster import Cluster
from agentic_nb.backends.launching import environment, launch, search_path
from agentic_nb.errors import Invalid


class _Local(NamedTuple):
    surroundings: Any
    child: subprocess.Popen[bytes]
    client: Client


_started: list[_Local] = []


def local_client(folders: Iterable[str]) -> Client:
    surroundings = Path.cwd(), environment()
    for local in _started:
        if local.surroundings == surroundings and local.child.poll() is None:
            local.client.run(tasks.forget_own_modules, search_path(folders))
            return local.client
    in_use = [cluster.client for cluster in Cluster.in_use]
    for local in [each for each in _started if not each.client.futures]:
        if not any(local.client is client for client in in_use):
            _stop(local)
    child = launch("agentic_nb.backends.dask.local", folders)
    assert child.stdout
    if not (line := child.stdout.readline()):
        child.communicate()
        remedy = "Its error is on stderr. Or make a distributed.Client yourself, first."
        raise Invalid("runs in Dask, but a local cluster did not start.", remedy)
    address, secrets = json.loads(line)
    security = Security(require_encryption=True, **secrets)
    client = Client(address, security=security, set_as_default=False)
    _started.append(_Local(surroundings, child, client))
    return client


def _stop(local: _Local) -> None:
    _started.remove(local)
    local.client.close()
    local.child.communicate()


@atexit.register
def _stop_all() -> None:
    while _started:
        _stop(_started[-1])
