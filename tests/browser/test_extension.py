"""The JupyterLab extension, from an installed wheel."""

import contextlib
import secrets

import nbformat
import pytest
from playwright.sync_api import expect

import agentic_nb
from tests.support.commands import in_process
from tests.support.installing import install_wheel
from tests.support.jupyter import Server
from tests.support.kernels import write_notebook
from tests.support.serving import Api, eventually, write_project
from tests.support.workflows import write

GATED = """%%workflow --as run
name: review
steps:
  - {name: draft, python: echo, inputs: {value: <b>a draft</b>}}
  - name: gate
    approval: Publish it?
    inputs: {text: ${steps.draft.result}}
    editable: true
"""
REPORT = "print(run.status, run.steps['gate'].outputs)"
in_both = pytest.mark.parametrize("classic", [False, True], ids=["lab", "notebook"])


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    server = Server(folder, python=install_wheel(folder))
    yield server
    server.close()


@pytest.fixture
def folder(lab):
    return write_project(lab.root / f"a project {secrets.token_hex(2)}")


@pytest.fixture
def open_cells(folder, open_tab):
    def open_them(*cells, **options):
        write_notebook(folder / "n.ipynb", "async def echo(value=None): return value", *cells)
        return open_tab(f"{folder.name}/n.ipynb", height=900, **options)

    return open_them


def panel_of(tab, section):
    tab.command("agentic-nb:show-panel")
    return tab.page.locator(".anb-panel").get_by_label(section)


def type_at_end(tab, editor, text):
    editor.click()
    tab.page.keyboard.press("Control+End")
    tab.page.keyboard.insert_text(text)


@in_both
def test_highlighting_and_errors_while_typing(open_cells, folder, classic):
    write(folder / "loud.py", "open('imported', 'w')\ndef f(): ...")
    tab = open_cells(GATED + "  - {name: other, python: 'loud:f'}\n", classic=classic)
    cell = tab.cell("%%workflow")
    expect(cell.locator(".anb-expression")).to_have_text(["$", "{", "steps.draft.result", "}"])
    colours = cell.locator(".cm-line span").evaluate_all(
        "spans => Object.fromEntries(spans.map(s => [s.textContent, getComputedStyle(s).color]))"
    )
    assert len({colours[word] for word in ("name", "true", "steps.draft.result")}) == 3

    type_at_end(tab, cell.locator(".cm-content"), "  - {name: last, pyton: echo}")
    underlined = cell.locator(".cm-lintRange-error")
    expect(underlined).to_have_text("pyton")
    underlined.hover()
    expect(tab.page.locator(".cm-diagnostic")).to_contain_text('Did you mean "python"?')
    tab.edit_cell("pyton: echo", "python: missing")
    expect(underlined).to_have_text("missing")
    tab.edit_cell("async def", "def missing(): ...\nasync def")
    expect(underlined).to_have_count(0)
    assert not list(folder.parent.rglob("imported"))

    tab.edit_cell("%%workflow --as run", "")
    expect(tab.page.locator(".anb-expression")).to_have_count(0)


def test_completion(open_cells):
    tab = open_cells(GATED)
    tab.run_cells("%load_ext", "async def")
    expect(tab.cell("async def").locator(".jp-InputPrompt")).to_have_text("[2]:")
    editor = tab.cell("%%workflow").locator(".cm-content")
    type_at_end(tab, editor, "  - name: last\n    prompt: Say ${steps.")
    tab.page.keyboard.press("Tab")
    offers = tab.page.locator(".jp-Completer-match")
    expect(offers.first).to_have_text("draft")
    offers.nth(1).click()
    expect(editor).to_contain_text("Say ${steps.gate")


@in_both
def test_a_kernels_gate_is_announced_and_answered_in_the_panel(open_cells, classic):
    tab = open_cells(GATED, REPORT, classic=classic)
    tab.run_all()
    toast = tab.page.locator(".Toastify__toast", has_text="review asks: Publish it?")
    toast.get_by_role("button", name="Review").click()
    waiting = tab.page.locator(".anb-panel").get_by_label("Waiting for you")
    waiting.locator("textarea").fill("begun")
    if not classic:  # Both cards are one draft.
        expect(in_the_cell := tab.page.locator(".jp-OutputArea textarea")).to_have_value("begun")
        in_the_cell.fill("edited")
        expect(waiting.locator("textarea")).to_have_value("edited")
    else:
        waiting.locator("textarea").fill("edited")
    waiting.get_by_role("button", name="Approve").click()
    expect(tab.last_output).to_have_text("succeeded {'text': 'edited'}")
    expect(waiting).to_contain_text("Nothing.")
    expect(tab.page.locator(".jp-OutputArea .anb-badge")).to_have_text(["succeeded"])
    panel_of(tab, "Recent runs").get_by_role("button", name="review").click()
    expect(tab.page.locator(".anb-tab .anb-badge")).to_have_text("succeeded")


def test_a_served_run_is_followed_and_answered_in_its_tab(lab, folder, open_tab):
    tab = open_tab(folder.name, height=900)
    with Api(f"{lab.url}agentic/api/", {"Authorization": f"token {lab.token}"}) as api:
        api.params = {"folder": folder.name}
        run = api.run("gated")["id"]
        panel_of(tab, "Recent runs").get_by_role("button", name="gated").click()
        canvas = tab.page.locator(".anb-tab")
        expect(canvas.locator(".anb-badge")).to_have_text("waiting")
        canvas.get_by_role("button", name="Approve").click()
        expect(canvas.locator(".anb-badge")).to_have_text("succeeded")
        assert api.once(run)["outputs"]["text"] == "draft"


def test_what_is_typed_at_one_gate_outlives_the_answer_to_another(lab, folder, open_tab):
    gate = "{name: %s, approval: Go on?, editable: true, inputs: {text: draft}}"
    write(folder / "workflows" / "two.yaml", f"steps: [{gate % 'one'}, {gate % 'two'}]")
    tab = open_tab(folder.name, height=900)
    with Api(f"{lab.url}agentic/api/", {"Authorization": f"token {lab.token}"}) as api:
        api.params = {"folder": folder.name}
        run = api.run("two")["id"]
        one, two = (panel_of(tab, f"Approval: {name}") for name in ("one", "two"))
        two.locator("textarea").fill("edited")
        api.ask("POST", f"runs/{run}/answers", {"gate": "one", "approved": True})
        eventually(lambda: api.read(f"runs/{run}")["steps"]["one"]["status"] == "succeeded")
        expect(one).to_have_count(0)
        panel_of(tab, "Recent runs").get_by_role("button", name="two").click()
        expect(tab.page.locator(".anb-tab textarea")).to_have_value("edited")
        tab.page.locator(".anb-tab").get_by_role("button", name="Approve", exact=True).click()
        assert api.once(run)["steps"]["two"]["outputs"] == {"text": "edited"}


def test_a_saved_run_is_interactive_with_no_kernel_and_no_trust(lab, folder, open_cells, open_tab):
    author = open_cells(GATED.replace("--as run", "--approve gate"))
    author.run_all()
    author.wait_until_finished()
    author.save()
    notebook = nbformat.read(folder / "n.ipynb", as_version=4)
    notebook.cells[0].source += "  # This change breaks the signature."
    (elsewhere := lab.root / f"{folder.name} copy").mkdir()
    nbformat.write(notebook, elsewhere / "shared.ipynb")

    tab = open_tab(elsewhere.name, height=1100)
    preference = {"shouldStart": False, "canStart": False}
    tab.command(
        "docmanager:open", path=f"{elsewhere.name}/shared.ipynb", kernelPreference=preference
    )
    tab.step("draft").click()
    expect(tab.inspector).to_contain_text("<b>a draft</b>")
    state = """(({model, sessionContext}) => [model.cells.get(2).trusted, !!sessionContext.session])
        (jupyterapp.shell.currentWidget)"""
    assert tab.page.evaluate(state) == [False, False]
    assert not (elsewhere / ".agentic").exists()


@pytest.mark.parametrize("ends", ["after the reload", "while the page is closed"])
def test_a_run_that_outlives_its_page_is_still_saved(folder, open_cells, ends):
    tab = open_cells(GATED, "open('ended', 'w').close()")
    tab.run_all()
    expect(tab.button("Approve")).to_be_visible()
    tab.save()
    address = tab.page.url
    tab.page.goto("about:blank")
    if ends == "while the page is closed":
        with contextlib.chdir(folder):
            assert in_process("approve review gate").returncode == 0
        eventually((folder / "ended").exists)
    tab.page.goto(address)
    if ends == "after the reload":
        tab.button("Approve").click()
    tab.wait_until_finished()
    tab.save()
    [saved] = agentic_nb.read_runs(folder / "n.ipynb")
    assert (saved.status, saved.steps["gate"].outputs) == ("succeeded", {"text": "<b>a draft</b>"})


def test_the_starter_notebook_runs(folder, open_tab):
    tab = open_tab(folder.name, height=1200)
    card = tab.page.locator(".jp-LauncherCard", has_text="Workflow")
    expect(card).to_be_visible()
    card.click()
    tab.wait_for_kernel()
    tab.run_all()
    tab.page.locator(".jp-OutputArea").get_by_role("button", name="Approve").click()
    expect(tab.last_output).to_contain_text("'words':")
    expect(tab.page.locator(".cm-lintRange-error")).to_have_count(0)
    assert (folder / "Untitled.ipynb").is_file()


def test_a_files_graph_follows_its_text(folder, open_tab):
    write(folder / "workflows" / "mine.yaml", "steps:\n  - {name: a, prompt_file: hi.txt}\n")
    write(folder / "prompts" / "hi.txt", "Hello.")
    tab = open_tab(folder.name, height=700)
    panel_of(tab, "Workflows").get_by_role("button", name="mine").click()
    expect(tab.step("a")).to_be_visible()
    editor = tab.page.locator(".jp-FileEditor .cm-content")
    type_at_end(tab, editor, "  - {name: b, prompt: '${steps.a.result}'}\n")
    expect(tab.step("b")).to_be_visible()
    type_at_end(tab, editor, "  - {name: c, promt: x}\n")
    fault = tab.page.locator(".anb-tab .anb-fault")
    expect(fault).to_contain_text('Did you mean "prompt"?')
    tab.step("b").click()
    expect(tab.inspector).to_contain_text("steps.a.result")
    expect(fault).to_be_visible()

    tab.page.get_by_role("tab", name="Graph of mine.yaml").click(button="middle")
    expect(tab.step("a")).to_have_count(0)
    tab.page.get_by_role("button", name="Show Workflow Graph").click()
    expect(fault).to_contain_text("promt")
