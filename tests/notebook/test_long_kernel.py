from contextlib import closing

from tests.support.census import censuses
from tests.support.kernels import Kernel
from tests.support.workflows import write


def test_finished_workflows_leave_no_task_thread_socket_or_run_behind(server, tmp_path):
    write("agentic.toml", f'model = "m:m"\n[servers.m]\nbase_url = "{server.address}/v1"')
    with closing(Kernel(tmp_path, "newest")) as kernel:
        early, late = censuses(kernel, 15, 45)
    # A socket of the last run may still be closing. A leak would add one for each of thirty runs.
    assert [name for name in early if name != "MB" and late[name] > early[name] + 5] == []
    assert len(server.received) == 45
