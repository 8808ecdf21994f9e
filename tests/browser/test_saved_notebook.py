import subprocess
import sys

import nbformat
from playwright.sync_api import expect

import agentic_nb


def assert_shows_the_run(page):
    picture = page.get_by_alt_text("a: succeeded, gate: succeeded")
    expect(picture).to_be_visible()
    assert picture.evaluate("img => img.decode().then(() => img.naturalWidth)") > 400
    expect(page.locator("details", has_text="Decisions")).to_contain_text("approved by")
    expect(page.locator("details", has_text="Decisions")).to_contain_text("content sha256:")
    expect(page.locator("details", has_text="Outputs")).to_contain_text("from $5 to $6")


def test_with_no_kernel_no_trust_and_no_network(lab, browser, run_cells, tmp_path):
    tab = run_cells(
        """%%workflow
        steps:
          - {name: a, python: echo, inputs: {value: from $5 to $6}}
          - {name: gate, approval: Go on?, depends_on: a}
        outputs: {price: ${steps.a.result}}
        """
    )
    tab.button("Approve").click()
    tab.wait_until_finished()
    tab.save()
    assert "jupyter.widget" not in (lab.root / tab.name).read_text()
    assert (lab.root / tab.name).stat().st_size < 20_000
    [recorded] = agentic_nb.read_runs(lab.root / tab.name)
    assert recorded.outputs == {"price": "from $5 to $6"}
    expect(tab.page.get_by_text("carries the run's record")).to_be_visible()

    notebook = nbformat.read(lab.root / tab.name, as_version=4)
    notebook.cells[0].source += "  # This change breaks the signature."
    nbformat.write(notebook, lab.root / "shared.ipynb")
    page = browser.new_page()
    page.goto(f"{lab.url}lab/workspaces/colleague?token={lab.token}")
    page.wait_for_function("window.jupyterapp")
    assert not page.evaluate("""async () => {
        await jupyterapp.restored;
        const kernelPreference = {shouldStart: false, canStart: false};
        const options = {path: "shared.ipynb", kernelPreference};
        const panel = await jupyterapp.commands.execute("docmanager:open", options);
        await panel.context.ready;
        return panel.model.cells.get(2).trusted;
    }""")
    assert_shows_the_run(page)

    convert = [sys.executable, "-m", "nbconvert", "--to=html", f"--output-dir={tmp_path}"]
    subprocess.run([*convert, lab.root / "shared.ipynb"], check=True, capture_output=True)
    page.route("http*://**", lambda route: route.abort())
    page.goto((tmp_path / "shared.html").as_uri())
    assert_shows_the_run(page)
    page.close()
