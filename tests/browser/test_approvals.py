import pytest
from playwright.sync_api import expect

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
    expect(one.get_by_role("alert")).to_have_text('"limit" must stay a number.')
    one.get_by_label("limit (editable)").fill("6")
    one.evaluate("card => [...card.querySelectorAll('button')].reverse().forEach(b => b.click())")
    expect(tab.last_output).to_have_text("{'text': 'final', 'limit': 6} | add a dozen")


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
    expect(tab.page.get_by_text("The kernel isn't answering")).to_be_visible()
