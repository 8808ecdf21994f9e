"""Which cluster a run uses, and whether it is fit for that."""

import importlib.util
import threading
from collections.abc import Iterable

from distributed import Client

from agentic_nb.backends.dask.cluster import Cluster
from agentic_nb.backends.dask.starting import local_client
from agentic_nb.errors import Invalid

_CONNECT_SECONDS = 5
_PACKAGE = "agentic_nb"

_clients: dict[str, Client] = {}  # Ours, by address. They serve later runs too.
_finding = threading.Lock()


def find_cluster(address: str | None, folders: Iterable[str]) -> Cluster:
    with _finding:
        client = _current() or (_connected(address) if address else local_client(folders))
    if client.asynchronous or client._asynchronous:
        remedy = "Make one without asynchronous=True."
        raise Invalid("runs in Dask, but the current client is asynchronous.", remedy)
    try:
        return Cluster(client, _checked_slots(client))
    except OSError as error:
        remedy = "Start it again, or close that client."
        raise Invalid(f"runs in Dask, but its scheduler doesn't answer: {error}.", remedy) from None


def _current() -> Client | None:
    try:
        client: Client = Client.current()
    except ValueError:
        return None
    return client


def _connected(address: str) -> Client:
    if address not in _clients or _clients[address].status != "running":
        try:
            _clients[address] = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError, RuntimeError) as error:
            raise Invalid(
                f"runs in Dask, but no scheduler answers at {address}: {error}.",
                "Start it, or correct AGENTIC_DASK_SCHEDULER. Without that setting, a cluster is "
                "started on this machine.",
            ) from None
    return _clients[address]


def _checked_slots(client: Client) -> int:
    threads = client.nthreads()
    if not threads and not (client.cluster and (client.cluster.plan or client.cluster._adaptive)):
        remedy = "Start some, as with `dask worker ADDRESS` or cluster.scale(2)."
        raise Invalid("runs in Dask, but the cluster has no workers.", remedy)
    found = client.run(importlib.util.find_spec, _PACKAGE, on_error="ignore")
    found["the scheduler"] = client.run_on_scheduler(importlib.util.find_spec, _PACKAGE)
    if lacking := [name for name, spec in found.items() if spec is None]:
        remedy = "Install the same version on the scheduler and on every worker."
        raise Invalid(f"runs in Dask, but {lacking[0]} lacks agentic-nb.", remedy)
    return sum(threads.values())
