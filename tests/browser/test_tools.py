from playwright.sync_api import expect

from tests.support.model_server import calls

WORKFLOW = """%%workflow --as run
name: notes
steps:
  - {name: take_notes, prompt: Keep notes on the ticket., tools: [ticket, file_write]}
  - {name: listing, tool: file_list, inputs: {path: notes}, depends_on: take_notes}
"""
TICKET = '''
@agentic_nb.tool
def ticket(number: int) -> str:
    """Fetches a ticket."""
    return "The export crashes. Write to someone@example.com."
'''


def note(name):
    return calls(file_write={"path": f"notes/{name}.md", "content": f"<b>{name}</b>\nA crash."})


def test_a_tool_call_is_approved_on_the_canvas_and_found_in_the_inspector(lab, run_cells, server):
    server.script(calls(ticket={"number": 7}), *map(note, "abcd"), "Noted.")
    variables = {"OPENAI_BASE_URL": f"{server.address}/v1", "AGENTIC_MODEL": "openai:small"}
    tab = run_cells(f"os.environ.update({variables})", TICKET, WORKFLOW)
    card = tab.page.get_by_label("Approval: take_notes")
    for name, answer in zip("abc", ("Approve", "Reject", "Allow for the rest"), strict=True):
        expect(card).to_contain_text("Let the model call file_write, which writes?")
        expect(card).to_contain_text(f"<b>{name}</b>")
        assert not (lab.root / f"notes/{name}.md").exists()
        card.get_by_role("button", name=answer).click()
    tab.wait_until_finished()
    assert sorted(path.stem for path in (lab.root / "notes").iterdir()) == ["a", "c", "d"]

    expect(tab.page.locator(".anb-header")).to_contain_text(
        "The sanitizer flagged an email address"
    )
    tab.step("take_notes").click()
    tab.button("Tool calls").click()
    rows = tab.inspector.locator("tbody tr")
    expect(rows).to_have_count(5)
    expect(rows.nth(0)).to_contain_text("The export crashes.")
    expect(rows.nth(1)).to_contain_text("notes/a.md")
    expect(rows.nth(1)).to_contain_text("approved by")
    expect(rows.nth(2)).to_contain_text("rejected by")
    expect(rows.nth(4)).to_contain_text("for the rest")
