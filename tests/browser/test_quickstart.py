import shutil

from playwright.sync_api import expect

from tests.support.workflows import QUICKSTART


def at_the_gate(lab, open_tab, folder):
    (lab.root / folder).mkdir()
    shutil.copy(QUICKSTART, lab.root / folder)
    tab = open_tab(f"{folder}/quickstart.ipynb")
    tab.run_all()
    expect(tab.page.locator(".anb")).to_contain_text("Write this report to quickstart-report.md?")
    return tab, lab.root / folder / "quickstart-report.md"


def test_run_all_reaches_the_gate_and_a_click_continues_it(lab, open_tab):
    tab, report = at_the_gate(lab, open_tab, "approved")
    expect(tab.page.locator('[data-step="measure"]')).to_have_attribute("data-status", "succeeded")
    assert not report.exists()
    tab.button("Approve").click()
    expect(tab.last_output).to_contain_text("The run succeeded, and sign_off was approved")
    assert report.read_text().startswith("# Review of `email`")
    tab.save()
    saved = report.with_name("quickstart.ipynb").read_text()
    assert "data:image/svg+xml" in saved
    assert "jupyter.widget" not in saved


def test_rejecting_stops_run_all(lab, open_tab):
    tab, report = at_the_gate(lab, open_tab, "rejected")
    tab.page.get_by_label("Comment").press_sequentially("add more detail")
    tab.button("Reject").click()
    expect(tab.last_output).to_contain_text("RunFailed: quickstart ended rejected")
    expect(tab.last_output).to_contain_text("add more detail")
    assert not report.exists()
