from pathlib import Path

import nbformat
import pandas as pd
import pytest
from playwright.sync_api import expect

import agentic_nb
from agentic_nb.commands.outputs import saved_output
from tests.support.commands import in_process
from tests.support.workflows import load, write

NASTY = "</script><script>window.hit=1</script><img src=x onerror='window.hit=1'>"
CHILD = """
inputs: {word: string}
steps: [{name: inner, python: echo, inputs: {value: "in ${inputs.word}"}}]
"""
WORKFLOW = """
name: report
inputs: {rows: table}
steps:
  - {name: label, for_each: ${inputs.rows}, prompt: "Label ${item.text}"}
  - {name: each, for_each: [one, two], workflow: child, inputs: {word: ${item}}}
  - {name: gate, approval: Publish?, depends_on: [label, each]}
  - {name: broken, python: fail, on_error: continue}
outputs: {rows: ${steps.label.result}}
"""


@pytest.fixture
def exported(model):
    write("workflows/child.yaml", CHILD)
    texts = [NASTY, *(f"ticket {n}" for n in range(1, 24)), "long " * 100 + "the end"]
    run = load(WORKFLOW).run({"rows": pd.DataFrame({"text": texts})}, approve="gate")
    agentic_nb.export(run, "r.json")
    return run


def test_the_export_is_a_whole_canvas_with_the_network_off(browser, exported, monkeypatch):
    monkeypatch.setattr("agentic_nb.views.freezing.MOST_ITEMS", 20)
    path = Path(in_process("export r.json").stdout.strip())
    assert path.name == f"report-{exported.id}.html"
    context = browser.new_context(offline=True)
    page, noise = context.new_page(), []
    page.on("request", lambda request: request.url.startswith("http") and noise.append(request))
    page.on("console", noise.append)
    page.on("pageerror", noise.append)
    page.goto(path.absolute().as_uri())
    inspector = page.locator(".anb-inspector")

    def click(name):
        page.get_by_role("button", name=name, exact=True).first.click()

    def select(path):
        page.locator(f'[data-step="{path}"] > .anb-step').click()

    select("label")
    click("Item 0")
    click("Prompt and reply")
    expect(inspector).to_contain_text(f"You said: Label {NASTY}")
    page.screenshot(path="export.png", full_page=True)
    inspector.get_by_label("Item").fill("22")
    expect(inspector).to_contain_text("left out of the page")
    click("Inputs and outputs")
    inspector.get_by_label("Next page").click()
    expect(inspector).to_contain_text("ticket 10")
    inspector.get_by_label("Next page").click()
    expect(inspector).to_contain_text("ticket 20")
    click("Show all")
    expect(inspector).to_contain_text("the end")
    click("Back")
    expect(inspector).to_contain_text("ticket 20")
    select("broken")
    expect(inspector).to_contain_text("broken on purpose")
    select("each")
    click("Open each")
    click("Item 1")
    select("each[1]/inner")
    expect(inspector).to_contain_text("in two")
    with page.expect_download() as download:
        click("Export Mermaid")
    assert Path(download.value.path()).read_text() == exported.to_mermaid()
    click("Timeline")
    expect(page.locator(".anb-timeline")).to_contain_text("label")
    expect(page.locator("details", has_text="Decisions")).to_contain_text("approved by --approve")
    assert (noise, page.evaluate("window.hit")) == ([], None)
    context.close()

    without_scripts = browser.new_page(java_script_enabled=False)
    without_scripts.goto(path.absolute().as_uri())
    expect(without_scripts.get_by_alt_text("label: succeeded")).to_be_visible()
    without_scripts.close()


def test_a_notebooks_export_has_each_workflow_and_the_scores(browser, exported, setenv):
    cases = [{"word": "a", "o": "in a"}, {"word": "b", "o": "PRIVATE"}]
    result = agentic_nb.evaluate(load(CHILD + "outputs: {o: '${steps.inner.result}'}"), cases)
    bundles = [saved_output(run, Path()) for run in (exported, result.run)]
    bundles.append({"text/html": result._repr_html_() + "<script>top.hit=1</script></iframe>"})
    outputs = [nbformat.v4.new_output("display_data", bundle) for bundle in bundles]
    cell = nbformat.v4.new_code_cell(outputs=outputs)
    nbformat.write(nbformat.v4.new_notebook(cells=[cell]), "n.ipynb")
    page = browser.new_page()
    page.goto(agentic_nb.export("n.ipynb").absolute().as_uri())
    expect(page.locator(".anb-header .anb-name")).to_have_text(["report", result.run.name])
    expect(page.frame_locator("iframe").locator("body")).to_contain_text("0.500")
    fits = "frame => frame.clientHeight === frame.contentDocument.body.scrollHeight"
    assert page.locator("iframe").evaluate(fits)
    assert page.evaluate("window.hit") is None
    page.close()
    assert "PRIVATE" not in agentic_nb.export("n.ipynb#report").read_text()
    setenv(AGENTIC_RECORD="picture")
    assert "PRIVATE" not in agentic_nb.export("n.ipynb").read_text()
