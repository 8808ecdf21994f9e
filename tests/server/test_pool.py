"""Load, crashes and restarts."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from tests.support.serving import eventually
from tests.support.workflows import write


def at_once(api, bodies):
    with ThreadPoolExecutor(len(bodies)) as threads:
        return list(threads.map(lambda body: api.post("runs", json=body), bodies))


def test_200_runs_at_once_all_finish(serve):
    replies = at_once(serve(), [{"workflow": "double", "inputs": {"n": n}} for n in range(200)])
    assert [reply.json()["outputs"]["answer"] for reply in replies] == list(range(0, 400, 2))


def test_of_200_runs_each_is_refused_clearly_or_survives_a_kill(serve):
    api = serve(AGENTIC_QUEUE_SIZE="100")
    body = {"workflow": "held", "background": True}
    replies = at_once(api, [body | {"inputs": {"name": "a"}}] * 200)
    assert Counter(reply.status_code for reply in replies).keys() == {202, 429}
    for refused in (reply for reply in replies if reply.status_code == 429):
        assert (refused.headers["Retry-After"], "is full" in refused.text) == ("1", True)
    accepted = {reply.json()["id"] for reply in replies if reply.status_code == 202}
    eventually(lambda: len(api.read("runs", status="running", limit=200)) == 32)
    api.kill()
    (api.folder / "a.go").touch()
    api = serve()
    assert {run["id"] for run in api.read("runs", status="interrupted", limit=200)} == accepted
    for run in accepted:
        api.ask("POST", f"runs/{run}/resume", {"background": True}, 202)
    eventually(lambda: api.read("runs/summary")["statuses"] == {"succeeded": len(accepted)})


def test_a_queued_run_is_cancelled_and_a_full_queue_is_not_ready(serve):
    api = serve(AGENTIC_WORKERS="1", AGENTIC_RUNS_PER_WORKER="1", AGENTIC_QUEUE_SIZE="1")
    api.once(first := api.start("held", name="a"), "running")
    queued = api.start("held", name="b")
    assert api.read(f"runs/{queued}")["status"] == "pending"
    checks = api.ask("GET", "ready", status=503)["checks"]
    assert checks == {"settings": True, "store": True, "workers": True, "queue": False}
    assert api.ask("POST", f"runs/{queued}/cancel")["status"] == "cancelled"
    (api.folder / "a.go").touch()
    assert (api.once(first)["status"], api.read("ready")["ok"]) == ("succeeded", True)
    assert not (api.folder / "b.notes").exists()


def test_a_step_can_neither_crash_nor_freeze_the_server(serve):
    write("workflows/crash.yaml", "steps: [{name: a, python: 'own:crash'}]")
    write("workflows/freeze.yaml", "steps: [{name: a, python: 'own:freeze', run_in: loop}]")
    api = serve()
    assert api.run("crash")["status"] == "interrupted"
    frozen = api.start("freeze")
    eventually((api.folder / "frozen").exists)
    assert [api.run("double", n=n)["outputs"]["answer"] for n in range(3)] == [0, 2, 4]
    assert api.ask("POST", f"runs/{frozen}/cancel")["status"] == "interrupted"


def test_edited_code_is_what_runs_next(serve):
    api = serve()
    assert api.run("double", n=5)["outputs"] == {"answer": 10}
    write("own.py", "def double(n): return 20 * n")
    assert api.run("double", n=5)["outputs"] == {"answer": 100}
    write("workflows/double.yaml", "steps: [{name: a, assert: true}]\noutputs: {new: '${1}'}")
    assert api.run("double")["outputs"] == {"new": 1}
