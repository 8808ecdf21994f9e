"""The cluster that is started when the user has none.

It has a process of its own, so that its workers inherit no key and import no script of the user's.
Its certificate is known only to the parent: anyone who can reach a Dask port can run code there.
"""

import json
import logging

import dask
from distributed import LocalCluster

from agentic_nb import host
from agentic_nb.backends.launched import settle_in

_NO_HTTP: dict[str, list[str]] = {
    f"distributed.{part}.http.routes": [] for part in ("scheduler", "worker")
}


def main() -> None:
    inbox, outbox = settle_in()
    dask.config.set({**_NO_HTTP, "distributed.worker.daemon": False})  # So that joblib can fork.
    with LocalCluster(
        n_workers=host.cores(),
        threads_per_worker=1,
        host="127.0.0.1",
        security=True,
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
        silence_logs=logging.CRITICAL,
    ) as cluster:
        names = ("tls_ca_file", "tls_client_cert", "tls_client_key")
        secrets = {name: getattr(cluster.security, name) for name in names}
        outbox.write(json.dumps([cluster.scheduler_address, secrets]).encode() + b"\n")
        outbox.flush()
        inbox.read()


if __name__ == "__main__":
    main()
