import json

from playwright.sync_api import expect

from tests.support.model_server import Stopped, error

WORKFLOW = """%%workflow
name: triage
model: [openai:gpt-6.2-sol, lab:small]
budget: {usd: 5}
steps:
  - {name: classify, for_each: [one, two, three], prompt: "Classify ${item}", concurrency: 1}
  - {name: draft, model: "lab:small", prompt: "Sum up ${steps.classify.result}"}
"""


def test_the_canvas_shows_costs_and_who_answered(run_cells, server, other_server):
    paid = Stopped("complete", "billing", read=2000, cached=1000, written=100)
    server.script(paid, error(500, "overloaded"), paid, error(402, "out of credit"))
    variables = {
        "OPENAI_BASE_URL": f"{server.address}/v1",
        "AGENTIC_SERVERS": json.dumps({"lab": {"base_url": other_server.address, "local": True}}),
    }
    tab = run_cells(f"os.environ.update({variables})", WORKFLOW)
    tab.wait_until_finished()
    header = tab.page.locator(".anb-header")
    expect(header).to_contain_text("6 model calls, 4,230 tokens · $0.0062 · budget $5")
    expect(header).to_contain_text("lab:small stood in for 1 call, because openai:gpt-6.2-sol")
    expect(tab.step("classify")).to_contain_text("gpt-6.2-sol +1")
    expect(tab.step("classify")).to_contain_text("3/3 done · $0.0062")
    expect(tab.step("draft")).to_contain_text("$0 · 15 tokens")
    tab.step("classify").click()
    expect(tab.inspector.locator("tbody tr").last).to_contain_text("lab:small$0")
    tab.button("Model calls").click()
    expect(tab.inspector).to_contain_text("2,000 tokens in (1,000 cached), 100 out · $0.0031")
    expect(tab.inspector).to_contain_text("answered 500: overloaded")
