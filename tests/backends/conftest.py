import logging

import pytest


@pytest.fixture(scope="module")
def cluster():
    from distributed import LocalCluster

    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(
        n_workers=2, threads_per_worker=1, silence_logs=logging.CRITICAL, **options
    ) as running:
        yield running


@pytest.fixture
def client(cluster):
    with cluster.get_client() as connected:
        connected.wait_for_workers(2)
        yield connected


@pytest.fixture(params=["process", "dask"])
def where(request):
    if request.param == "dask":
        request.getfixturevalue("client")
    return request.param
