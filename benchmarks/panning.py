"""Frame times while dragging a running graph, in JupyterLab in headless Chromium."""

import statistics
import tempfile
from pathlib import Path

from playwright.sync_api import expect

from benchmarks.measuring import print_table
from tests.support.jupyter import Server, Tab, chromium
from tests.support.kernels import write_notebook

# Both graphs have ten busy steps throughout. The large one's steps also start and end, 40 a second.
SETUP = """
import asyncio, json, pathlib, random
async def work(seconds): await asyncio.sleep(seconds)
rng = random.Random(0)
steps = [
    {{"name": f"busy{{n}}", "python": "work", "inputs": {{"seconds": 0.1}},
      "for_each": "${{range(9999)}}", "concurrency": 1}}
    for n in range(10)
]
for n in range({count} - 10):
    needs = [f"s{{rng.randrange(max(0, n - 150), n - 19)}}" for _ in range(2 * (n >= 20))]
    step = {{"name": f"s{{n}}", "python": "work", "inputs": {{"seconds": 0.5}}}}
    steps.append(step | {{"depends_on": needs}})
pathlib.Path("graph.yaml").write_text(json.dumps({{"max_concurrency": 30, "steps": steps}}))
"""
DRAG = """async frame => {
    const {x, y, width, height} = frame.getBoundingClientRect();
    const send = (type, turn) => frame.dispatchEvent(new PointerEvent(type, {
        bubbles: true, pointerId: 1,
        clientX: x + width / 2 + 400 * Math.sin(turn),
        clientY: y + height / 2 + 60 * Math.sin(2 * turn),
    }));
    const panned = frame.querySelector(".anb-panned"), times = [], places = new Set();
    send("pointerdown", 0);
    for (let n = 1; n <= 120; n++) {
        times.push(await new Promise(requestAnimationFrame));
        send("pointermove", n * Math.PI / 60);
        places.add(panned.style.transform);
    }
    send("pointerup", 0);
    return [places.size, times.slice(1).map((time, n) => time - times[n])];
}"""


def frame_times(browser, server, count, zooms):
    name = f"{count}-{zooms}.ipynb"
    write_notebook(server.root / name, SETUP.format(count=count), "%workflow run graph.yaml")
    tab = Tab(browser, server, name, height=1500)
    tab.run_all()
    expect(tab.page.locator(".anb-box")).to_have_count(count)
    for _ in range(zooms):
        tab.button("Zoom in").click()
    frame, summary = tab.page.locator(".anb-frame"), tab.page.locator(".anb-summary")
    frame.scroll_into_view_if_needed()
    before = summary.text_content()
    places, times = frame.evaluate(DRAG)
    if places < 50 or summary.text_content() == before:
        raise AssertionError("the graph did not move, or the run did not go on")
    if count > 10 and "pending" not in summary.text_content():
        raise AssertionError("the large graph ran out of steps")
    tab.close()
    return statistics.mean(times), statistics.quantiles(times, n=20)[-1]


def main():
    cases = [("10", 10, 0), ("1,000, all in view", 1000, 0)]
    cases += [("1,000, names readable", 1000, 4), ("1,000, in full detail", 1000, 6)]
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        server = Server(Path(folder))
        try:
            results = {label: frame_times(browser, server, *case) for label, *case in cases}
        finally:
            server.close()
    print_table(
        "Milliseconds for each frame while panning a running graph",
        ["Steps", "Mean", "95th percentile", "Mean over that of 10 steps (target: 2x at most)"],
        [
            [label, f"{mean:.1f}", f"{worst:.1f}", f"{mean / results['10'][0]:.2f}x"]
            for label, (mean, worst) in results.items()
        ],
    )
