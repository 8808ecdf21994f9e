import pytest
from playwright.sync_api import expect

from tests.support.serving import eventually

SUBSHELLS = "@jupyterlab/apputils-extension:kernels-settings"
GATED = """%%workflow --as run
steps: [{name: gate, approval: Go on?}]
"""
REPORT = "print('the run', run.status)"


@pytest.mark.parametrize(
    ("version", "subshells"),
    [
        ("6.29.5", "disabled"),
        ("7.0.1", "disabled"),
        ("7.3.0", "perCommTarget"),
        ("newest", "perCommTarget"),
    ],
)
def test_a_click_reaches_a_busy_cell(lab, run_cells, version, subshells, request):
    lab.set(SUBSHELLS, {"commsOverSubshells": subshells})
    request.addfinalizer(lambda: lab.set(SUBSHELLS, {}))
    tab = run_cells(GATED, REPORT, kernel=lab.kernel_named(version))
    tab.button("Approve").click()
    expect(tab.last_output).to_have_text("the run succeeded")


def test_notebook_7(run_cells):
    tab = run_cells(GATED, REPORT, classic=True)
    tab.button("Approve").click()
    expect(tab.last_output).to_have_text("the run succeeded")


@pytest.mark.parametrize("version", ["newest", "7.3.0", "6.29.5"])
def test_after_a_page_reload(lab, run_cells, version):
    tab = run_cells(GATED, kernel=lab.kernel_named(version))
    expect(tab.button("Approve")).to_be_visible()
    tab.save()
    tab.page.reload()
    tab.button("Approve").click()
    expect(tab.page.locator(".anb-badge")).to_have_text("succeeded")


def test_the_shortcut_for_saving_works_on_the_canvas(lab, run_cells):
    tab = run_cells(GATED)
    tab.page.get_by_label("Comment").press("Control+s")
    eventually(lambda: "saved unfinished" in (lab.root / tab.name).read_text())


def test_several_gates_edits_and_a_second_click(run_cells):
    tab = run_cells(
        """%%workflow --as run
        max_concurrency: 1
        steps:
          - {name: one, approval: First?, editable: true, inputs: {text: draft, limit: 5}}
          - {name: two, approval: Second?, on_error: continue, inputs: {rows: ${range(45)}}}
          - {name: free, python: echo}
        """,
        "print(run.steps['one'].outputs, run.steps['two'].decision.comment, sep=' | ')",
    )
    one, two = (tab.page.get_by_label(f"Approval: {name}") for name in ("one", "two"))
    expect(tab.step("free")).to_have_attribute("data-status", "succeeded")
    two.get_by_label("Next page").click()
    expect(two).to_contain_text("Rows 11\u201320 of 45")
    expect(two.locator("textarea")).to_have_count(0)
    two.get_by_label("Comment").press_sequentially("add a dozen")
    two.get_by_role("button", name="Reject").click()
    expect(two).to_have_count(0)

    one.get_by_label("text (editable)").fill("final")
    one.get_by_label("limit (editable)").fill('"many"')
    one.get_by_role("button", name="Approve").click()
    expect(one.get_by_role("alert")).to_have_text('"limit" must stay an integer.')
    one.get_by_label("limit (editable)").fill("6")
    expect(one.get_by_role("button", name="Approve")).to_be_enabled()
    one.evaluate("card => [...card.querySelectorAll('button')].reverse().forEach(b => b.click())")
    expect(tab.last_output).to_have_text("{'text': 'final', 'limit': 6} | add a dozen")


def test_a_click_meant_for_one_gate_never_answers_the_next(run_cells):
    tab = run_cells(
        """%%workflow
        steps: [{name: one, approval: First?}, {name: two, approval: Second?, depends_on: one}]
        """
    )
    expect(tab.button("Approve")).to_be_enabled()
    tab.page.locator(".anb").evaluate("""canvas => new MutationObserver((_, observer) => {
        const approve = canvas.querySelector('[aria-label="Approval: two"] .anb-primary');
        if (approve) { approve.click(); observer.disconnect(); }
    }).observe(canvas, {childList: true, subtree: true})""")
    tab.button("Approve").click()
    tab.page.get_by_label("Approval: two").get_by_role("button", name="Reject").click()
    expect(tab.last_output).to_contain_text('Step "two" was rejected')


def test_typing_survives_a_moved_cell_and_a_gate_that_asks_again(run_cells):
    tab = run_cells(
        """
bill = {"amount": 999}
async def change():
    while not os.path.exists("change"): await asyncio.sleep(0.05)
    bill["amount"] = 5
""",
        """%%workflow --as run
        inputs: {bill: object}
        steps:
          - {name: change, python: change}
          - name: gate
            approval: Pay ${inputs.bill.amount}?
            inputs: {bill: ${inputs.bill}, note: hi}
            editable: true
        """,
        "print(run.steps['gate'].outputs, run.steps['gate'].decision.comment)",
    )
    tab.page.get_by_label("note (editable)").fill("mine")
    tab.page.get_by_label("Comment").fill("fine")
    tab.page.evaluate("jupyterapp.shell.currentWidget.content.moveCell(3, 2)")
    (tab.server.root / "change").touch()
    expect(tab.step("change")).to_have_attribute("data-status", "succeeded")
    tab.button("Approve").click()
    expect(tab.page.locator(".anb-gate")).to_contain_text("Pay 5?gateThe content changed")
    tab.button("Approve").click()
    expect(tab.last_output).to_have_text("{'bill': {'amount': 5}, 'note': 'mine'} fine")


def test_running_a_background_cell_again_cancels_its_nameless_run(run_cells):
    tab = run_cells(GATED.replace("--as run", "--background"))
    expect(tab.button("Approve")).to_be_enabled()
    tab.run_all()
    expect(tab.page.get_by_text("earlier run of workflow is cancelled")).to_be_visible()


def test_cancel(run_cells):
    tab = run_cells(GATED)
    expect(tab.button("Approve")).to_be_visible()
    tab.button("Cancel").click()
    expect(tab.last_output).to_contain_text("ended cancelled")
    expect(tab.button("Approve")).to_have_count(0)


def test_a_restart_does_not_leave_a_gate_looking_alive(run_cells):
    tab = run_cells(GATED)
    expect(tab.button("Approve")).to_be_visible()
    tab.page.evaluate("jupyterapp.shell.currentWidget.sessionContext.restartKernel()")
    expect(tab.page.locator(".anb-badge")).to_have_text("interrupted")
    expect(tab.button("Approve")).to_have_count(0)


def test_a_kernel_that_is_stuck_is_said_to_be(run_cells):
    tab = run_cells(
        "async def stuck():\n    await asyncio.sleep(1)\n    __import__('time').sleep(600)",
        "%%workflow\nsteps: [{name: a, python: stuck}]",
    )
    expect(tab.page.get_by_text("The kernel isn't answering")).to_be_visible()
