import json
import re
import threading
from pathlib import Path

from playwright.sync_api import expect

from tests.support.model_server import Stopped, settings_for

FAN = """
steps = [{"name": f"s{n}", "python": "echo", "depends_on": ["s0"] * bool(n)} for n in range(1000)]
agentic_nb.loads({"steps": steps})
"""


def test_boxes_and_the_inspector_while_running(run_cells, server):
    pause = threading.Event()
    server.script(Stopped("complete", "first half second half", pause))
    tab = run_cells(
        f"os.environ.update({settings_for('chat', server.address)})\ntopic = 'tea'",
        """%%workflow
        inputs: {topic: string, tone: {default: dry}}
        steps:
          - {name: ask, prompt: "Write on ${inputs.topic}."}
          - name: each
            for_each: [0, 0, x, 600]
            python: echo
            inputs: {seconds: ${item}}
            on_error: continue
          - {name: again, python: divide, inputs: {by: 0}, retry: 2}
          - {name: below, python: echo, depends_on: again}
          - {name: rounds, python: echo, loop_until: false}
        """,
    )
    header = tab.page.locator(".anb-header")
    expect(header).to_contain_text("topic from the notebook")
    expect(header).to_contain_text("tone by default")
    expect(tab.step("each")).to_contain_text(re.compile(r"/(s|min) · .* left2/4 done · 1 failed"))
    expect(tab.step("again")).to_contain_text("failed · attempt 3")
    expect(tab.step("below")).to_contain_text('skipped: "again" failed')
    expect(tab.step("rounds")).to_contain_text("round 3 (limit)")

    tab.step("ask").click()
    expect(tab.inspector.get_by_label("Reply", exact=True)).to_contain_text("first half …")
    expect(tab.inspector).to_contain_text("Write on tea.")
    pause.set()
    expect(tab.step("ask")).to_contain_text("model · testcost unknown · 15 tokens")
    expect(header).to_contain_text("1 model call, 15 tokens")
    expect(tab.inspector).to_contain_text("first half second half")

    tab.step("each").click()
    tab.button("Item 2").click()
    expect(tab.inspector.get_by_label("Traceback")).to_contain_text("await asyncio.sleep(seconds)")
    tab.button("Inputs").click()
    expect(tab.inspector.get_by_label("seconds").locator("pre")).to_have_text("x")


def test_a_finished_run_can_still_be_explored(run_cells):
    tab = run_cells(
        """
import matplotlib.pyplot as plt, pandas as pd
def table():
    print("made a table")
    plt.plot([1, 2]); plt.show()
    return pd.DataFrame({"n": range(100_000), "text": "word " * 100 + "last"})
""",
        """%%workflow --define
        name: child
        steps: [{name: inner, python: echo, inputs: {value: deep}}]
        """,
        """%%workflow
        steps:
          - {name: table, python: table}
          - {name: aside, assert: true}
          - {name: kid, workflow: child, depends_on: table}
        """,
    )
    expect(tab.page.locator("agentic-nb-still .anb-frame")).to_have_count(2)
    expect(tab.page.locator(".anb-header").first).to_contain_text("1 step, not run")
    tab.step("table").click()
    tab.button("Next page").click()
    expect(tab.inspector).to_contain_text("Rows 11\u201320 of 100,000")
    tab.button("Show all").first.click()
    expect(tab.inspector.locator("pre")).to_contain_text("word last")
    tab.button("Prints and plots").click()
    expect(tab.inspector).to_contain_text("made a table")
    assert tab.inspector.get_by_alt_text("Plot 1").evaluate("img => img.decode().then(() => true)")

    tab.button("Open kid").click()
    tab.step("kid/inner").click()
    expect(tab.inspector.get_by_label("result")).to_contain_text("deep")
    inner, outer = tab.step("kid/inner").bounding_box(), tab.step("kid").bounding_box()
    assert outer["x"] < inner["x"] < inner["x"] + inner["width"] < outer["x"] + outer["width"]

    tab.button("Timeline").last.click()
    expect(tab.page.locator("[data-critical] .anb-label")).to_have_text(["table◆", "kid◆"])


def test_pan_zoom_fit_and_search_leave_the_pages_scrolling_alone(run_cells):
    tab = run_cells(FAN, "print('\\n' * 200)", height=900)
    frame, box = tab.page.locator(".anb-frame"), tab.step("s500")
    expect(tab.page.locator(".anb-box")).to_have_count(1000)
    expect(tab.page.locator(".jp-RenderedText")).to_have_count(1)
    frame.scroll_into_view_if_needed()

    def place():
        inner, outer = box.bounding_box(), frame.bounding_box()
        return round(inner["x"] - outer["x"]), round(inner["y"] - outer["y"]), round(inner["width"])

    box.hover()
    fitted, top = place(), frame.bounding_box()["y"]
    tab.page.mouse.wheel(0, 60)
    tab.page.wait_for_function(
        "top => document.querySelector('.anb-frame').getBoundingClientRect().y < top", arg=top
    )
    assert place() == fitted

    box.hover()
    tab.page.mouse.down()
    tab.page.mouse.move(box.bounding_box()["x"] + 80, box.bounding_box()["y"], steps=4)
    tab.page.mouse.up()
    assert place()[0] > fitted[0] + 50
    expect(tab.inspector).to_have_count(0)
    box.dispatch_event("wheel", {"deltaY": -40, "ctrlKey": True, "bubbles": True})
    assert place()[2] > fitted[2]
    tab.button("Fit").click()
    assert place() == fitted

    tab.page.get_by_label("Find a step").fill("s777")
    expect(tab.page.locator(".anb-box:not([data-dimmed])")).to_have_count(1)
    tab.page.get_by_label("Find a step").press("Enter")
    expect(tab.step("s777").get_by_text("s777")).to_be_visible()
    assert tab.page.locator(".anb-box").count() < 300


def test_the_keyboard_alone_is_enough_and_themes_apply(run_cells):
    tab = run_cells(
        """%%workflow
        steps: [{name: a, python: echo}, {name: gate, approval: Go on?, depends_on: a}]
        """
    )
    press, focused = tab.page.keyboard.press, tab.page.locator(":focus")
    expect(tab.button("Approve")).to_be_visible()
    tab.button("Export Mermaid").focus()
    press("Tab")
    expect(focused).to_have_accessible_name(re.compile("^a, succeeded, python · echo"))
    press("ArrowRight")
    expect(focused).to_have_accessible_name(re.compile("^gate, waiting, approval"))
    press("Enter")
    expect(tab.inspector).to_have_accessible_name("Inspector: gate")
    for key in ("Escape", "d", "d", "b"):  # Outside the canvas, these would edit the notebook.
        press(key)
    expect(tab.inspector).to_have_count(0)
    expect(tab.page.locator(".jp-CodeCell")).to_have_count(3)
    expect(tab.page.locator(".anb-unseen")).to_have_text("workflow: waiting. Go on?")
    marks = [tab.step(name).locator("path").get_attribute("d") for name in ("a", "gate")]
    assert marks[0] != marks[1]

    canvas = tab.page.locator(".anb")
    expect(canvas).to_have_css("background-color", "rgb(255, 255, 255)")
    tab.page.evaluate("document.body.style.setProperty('--jp-layout-color1', '#212121')")
    expect(canvas).to_have_css("background-color", "rgb(33, 33, 33)")

    for _ in range(6):  # Past the three zoom buttons, the comment and Reject.
        press("Tab")
    expect(focused).to_have_text("Approve")
    expect(focused).to_be_enabled()
    press("Enter")
    expect(tab.page.locator(".anb-badge")).to_have_text("succeeded")


MARKUP = '<img src=/x onerror="hit=1"><script>hit=1</script> ![a](/x) `**b**` $$c$$ fa:fa-d'


def test_markup_stays_text_and_nothing_is_fetched(run_cells, server):
    server.respond = lambda request: MARKUP
    reply = "${steps.ask.result}"
    workflow = {
        "name": MARKUP,
        "steps": [
            {"name": "ask", "prompt": MARKUP},
            {"name": MARKUP, "assert": False, "message": reply, "on_error": "continue"},
            {
                "name": "gate",
                "approval": reply,
                "inputs": {"text": reply, "rows": [{MARKUP: reply}]},
            },
        ],
        "outputs": {"text": reply},
    }
    tab = run_cells(
        f"os.environ.update({settings_for('chat', server.address)})",
        f"%%workflow --as run\n{json.dumps(workflow)}",
        "from IPython.display import Markdown\nMarkdown(f'```mermaid\\n{run.to_mermaid()}```')",
    )
    requested = []
    tab.page.on("request", lambda request: requested.append(request.url))
    expect(tab.page.locator(".anb-question")).to_have_text(MARKUP)
    for path in ("ask", MARKUP):
        tab.step(path).click()
        expect(tab.inspector.locator("pre").first).to_have_text(MARKUP)
    expect(tab.page.locator(".anb :is(img, script)")).to_have_count(0)
    tab.button("Approve").click()
    tab.wait_until_finished()

    diagram = tab.page.locator(".jp-RenderedMermaid img")
    labels = diagram.evaluate("""async img => {
        const source = decodeURIComponent(img.src.replace(/^[^,]*,/, ""));
        const svg = new DOMParser().parseFromString(source, "text/html");
        return [svg.querySelectorAll("img, script, strong, math, i").length, svg.body.textContent];
    }""")
    assert labels[0] == 0
    assert MARKUP in labels[1].replace("\u2060", "")
    for button, start in (("Export SVG", "<svg"), ("Export Mermaid", "flowchart")):
        with tab.page.expect_download() as download:
            tab.button(button).click()
        text = Path(download.value.path()).read_text("utf-8")
        assert text.startswith(start)
        assert "<img" not in text
    assert tab.page.evaluate("window.hit") is None
    local = (tab.server.url, "blob:", "data:")
    assert [url for url in requested if url.endswith("/x") or not url.startswith(local)] == []
