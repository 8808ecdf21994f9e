import nbformat
from playwright.sync_api import expect

from tests.support.model_server import HANG, error, settings_for
from tests.support.workflows import ROOT, write


def opened(lab, open_tab, server):
    settings = settings_for("chat", server.address, "gpt-6-luna")
    write(lab.root / "triage/.env", "\n".join(map("=".join, settings.items())))
    notebook = (ROOT / "notebooks/triage.ipynb").read_text().replace("= 5000", "= 120")
    nbformat.write(nbformat.reads(notebook, 4), lab.root / "triage/triage.ipynb")
    return open_tab("triage/triage.ipynb")


def test_sample_crash_resume_correct_and_edit_the_last_prompt(lab, open_tab, server):
    def amounts():
        return [int(p.split("$")[1][:3].strip(" .?")) for p in server.prompts() if "$" in p]

    def reply(request):
        return {"team": "cards"} if "Which team" in request.prompt else "Cards has most."

    def until_row_100(request):
        is_late = any(f"${20 + row}" in request.prompt for row in range(100, 120))
        return HANG if is_late else error(400) if "$90" in request.prompt else reply(request)

    server.respond = until_row_100
    tab = opened(lab, open_tab, server)
    tab.run_all()
    expect(tab.cell("--sample 50")).to_contain_text("would take about 120 model calls, $")
    expect(tab.cell("%workflow run triage --as")).to_contain_text(
        "99/120 done · 1 failed · 50 cached"
    )
    tab.kill_kernel()
    expect(tab.page.locator(".anb-badge").last).to_have_text("interrupted")
    server.respond = reply
    server.received.clear()

    tab.run_cells("%load_ext", "tickets_file =", "COMPLAINTS =", "def count_teams", "--define")
    tab.run_cells("%workflow resume")
    tab.page.get_by_label("team in row 1", exact=True).select_option("transfers")
    tab.page.get_by_label("Go to row").fill("55")
    expect(tab.page.get_by_label("team in row 55")).to_be_visible()
    tab.page.get_by_label("Find rows").fill("CARDS $132")
    expect(tab.cell("%workflow resume")).to_contain_text("1 of 120 rows")
    tab.page.get_by_label("team in row 112").select_option("top_ups")
    expect(tab.cell("%workflow resume")).to_contain_text("2 cells corrected")
    tab.kill_kernel()
    expect(tab.page.locator(".anb-badge").last).to_have_text("interrupted")
    tab.run_cells("%load_ext", "tickets_file =", "COMPLAINTS =", "def count_teams", "--define")
    tab.run_cells("%workflow resume")
    expect(tab.cell("%workflow resume")).to_contain_text("2 cells corrected")
    tab.button("Approve").click()
    tab.run_cells("run.corrections")
    expect(tab.cell("run.corrections")).to_contain_text("top_ups")
    assert sorted(amounts()) == [90, *range(120, 140)]
    assert '{"cards": 118, "transfers": 1, "top_ups": 1}' in server.prompts()[-1]

    server.received.clear()
    tab.edit_cell("In two sentences", "In one word")
    tab.run_cells("--define", "%workflow run triage --as")
    again = tab.cell("%workflow run triage --as")
    expect(again.get_by_label("team in row 1", exact=True)).to_have_value("transfers")
    expect(again).to_contain_text("an earlier run of triage are filled in: #1, #112.")
    tab.button("Approve").click()
    expect(again).to_contain_text('"digest", because its prompt changed')
    expect(again.locator(".anb-badge").first).to_have_text("succeeded")
    [prompt] = server.prompts()
    assert (prompt.startswith("In one word"), '"top_ups": 1' in prompt) == (True, True)
