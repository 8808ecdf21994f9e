import threading

from playwright.sync_api import expect

from tests.support.model_server import error, settings_for

PLAN = [
    {"name": "build", "agent": "coder", "task": "Build <b>it</b>."},
    {"name": "check", "agent": "tester", "task": "Check it.", "depends_on": ["build"]},
]


def test_subtasks_appear_as_they_are_made_and_a_handoff_shows(run_cells, server):
    has_planned, has_built = threading.Event(), threading.Event()

    def respond(request):
        if "<goal>" in request.prompt:
            return has_planned.wait(60) and {"subtasks": PLAN}
        return has_built.wait(60) and ("Built." if "Build" in request.prompt[:9] else error(400))

    server.respond = respond
    tab = run_cells(
        f"os.environ.update({settings_for('chat', server.address)})",
        "%%workflow\nsteps: [{name: team, route: Ship., agents: [coder, tester]}]",
    )
    expect(tab.step("team")).to_contain_text("route · coder, tester")
    expect(tab.step("team/build")).to_have_count(0)
    has_planned.set()
    expect(tab.step("team/check")).to_contain_text("pending")
    tab.step("team/build").click()
    expect(tab.inspector).to_contain_text("Build <b>it</b>.")
    has_built.set()
    expect(tab.step("team")).to_contain_text("partial · 1 escalated")
    expect(tab.page.locator(".anb-header")).to_contain_text('"team/check" needs a person')
    tab.button("Close team").click()
    expect(tab.step("team/build")).to_have_count(0)
