import base64
import re
from xml.etree import ElementTree

from agentic_nb import RunFailed
from tests.support.workflows import load, run

MARKUP = '<img src=x onerror="alert(1)"> & ![a](b)'


def svg_in(html):
    return base64.b64decode(re.search(r"base64,([^\"]+)", html)[1]).decode()


def test_markup_stays_text():
    step = {"name": MARKUP, "assert": False, "message": MARKUP + "\x1b"}
    html = run({"name": MARKUP, "steps": [step], "outputs": {MARKUP: MARKUP}})._repr_html_()
    assert html.count("<img") == 1
    elements = list(ElementTree.fromstring(svg_in(html)).iter())
    assert not any("img" in element.tag for element in elements)
    assert any((element.text or "").startswith("<img src=x") for element in elements)


def test_the_picture_of_a_large_graph_is_small_and_shows_its_failure():
    steps = [{"name": f"s{n}", "python": "fail" if n == 1234 else "echo"} for n in range(3000)]
    html = run({"steps": steps})._repr_html_()
    assert len(html) < 20_000
    assert svg_in(html).count("✕") == 1
    assert "2,999 succeeded, 1 failed" in html


def test_a_secret_input_shows_nowhere():
    def leak(token):
        raise ValueError({"token": token})

    finished = load(
        """
        inputs: {token: {type: string, secret: true}}
        steps:
          - {name: a, python: leak, inputs: {token: ${inputs.token}}}
          - {name: b, approval: "Send ${inputs.token}?"}
        outputs: {padded: "${'.' * 1495}${inputs.token}", nested: ["${inputs.token}"]}
        """,
        leak=leak,
    ).run({"token": 'hunter2"\n'}, check=False)
    shown = finished._repr_html_() + str(RunFailed(finished)) + repr(finished.steps)
    assert "hunt" not in shown
    assert "[redacted]" in shown


def test_the_svg_export_has_every_step_however_many():
    steps = [{"name": f"s{n}", "python": "echo"} for n in range(200)]
    texts = {
        element.text for element in ElementTree.fromstring(load({"steps": steps}).to_svg()).iter()
    }
    assert {step["name"] for step in steps} <= texts


def test_mermaid():
    workflow = load("""
        steps:
          - {name: 'a_b "x" <i>', python: echo}
          - {name: end, approval: Go?, depends_on: 'a_b "x" <i>'}
    """)
    assert workflow.to_mermaid() == (
        "flowchart LR\n"
        '    s0("a_b #34;x#34; #60;i#62;<br>python · echo")\n'
        '    s1{{"end<br>approval"}}\n'
        "    s0 --> s1\n"
    )
    assert ":::waiting" in workflow.run(check=False).to_mermaid()
