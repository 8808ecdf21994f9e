import base64
import io
import json
from pathlib import Path

import pytest
from IPython.display import Image as NotebookImage
from matplotlib.figure import Figure
from PIL import Image
from pypdf import PdfWriter

from agentic_nb.spec import limits
from tests.support.workflows import run, write

ATTACH = "inputs: {x: any}\nsteps: [{name: a, prompt: Look, attachments: '${inputs.x}'}]"


def png():
    Image.new("RGB", (4, 4), "red").save(buffer := io.BytesIO(), "png")
    return buffer.getvalue()


def pdf(pages=1):
    writer = PdfWriter()
    for _ in range(pages):
        writer.add_blank_page(72, 72)
    writer.write(buffer := io.BytesIO())
    return buffer.getvalue()


def test_an_image_and_a_pdf_in_each_protocols_form(any_model, protocol):
    Path("a.png").write_bytes(png())
    Path("b.pdf").write_bytes(pdf())
    run(ATTACH, {"x": ["a.png", Path("b.pdf")]}).check()
    image, document = (base64.b64encode(Path(n).read_bytes()).decode() for n in ("a.png", "b.pdf"))
    image_url = f"data:image/png;base64,{image}"
    file = {"filename": "b.pdf", "file_data": f"data:application/pdf;base64,{document}"}

    def source(media_type, data):
        return {"type": "base64", "media_type": media_type, "data": data}

    expected = {
        "chat": [
            {"type": "image_url", "image_url": {"url": image_url}},
            {"type": "file", "file": file},
            {"type": "text", "text": "Look"},
        ],
        "responses": [
            {"type": "input_image", "image_url": image_url, "detail": "auto"},
            {"type": "input_file", **file},
            {"type": "input_text", "text": "Look"},
        ],
        "messages": [
            {"type": "image", "source": source("image/png", image)},
            {"type": "document", "source": source("application/pdf", document)},
            {"type": "text", "text": "Look"},
        ],
    }
    assert any_model.prompts() == [expected[protocol]]


@pytest.mark.parametrize(
    "make", [png, Figure, lambda: Image.new("CMYK", (4, 4)), lambda: NotebookImage(png())]
)
def test_an_image_among_the_inputs_is_attached(model, make):
    text = "inputs: {x: any}\nsteps: [{name: a, prompt: Look, inputs: {chart: ['${inputs.x}']}}]"
    run(text, {"x": make()}).check()
    [[image, words]] = model.prompts()
    data = base64.b64decode(image["image_url"]["url"].removeprefix("data:image/png;base64,"))
    assert Image.open(io.BytesIO(data)).format == "PNG"
    assert words["text"] == 'Look\n\n<chart>\n["(attachment 1)"]\n</chart>'


def test_a_path_in_data_is_only_text_and_a_null_attaches_nothing(model):
    Path("a.png").write_bytes(png())
    run("steps: [{name: a, prompt: Look, inputs: {x: a.png}, attachments: ['${none}']}]").check()
    assert model.prompts() == ["Look\n\n<x>\na.png\n</x>"]


@pytest.mark.parametrize(
    "step",
    [
        "prompt: 'See ${inputs.x}'",
        "prompt: '{% if true %}${inputs.x}{% endif %}'",
        "prompt: \"See ${ {'row': inputs.x} }\"",
        "prompt: See, inputs: {row: {picture: '${inputs.x}'}}",
    ],
)
def test_an_image_never_turns_into_its_repr(model, step):
    finished = run(
        f"inputs: {{x: any}}\nsteps: [{{name: a, {step}}}]", {"x": Image.new("L", (1, 1))}
    )
    assert "`attachments`" in finished.error
    assert not model.received


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ("missing.png", "no such file"),
        (".", "no such file"),
        ("notes.png", "neither an image nor a PDF"),
        (5, "neither an image nor a PDF"),
        ("https://images.invalid/a.png", "Download it"),
        (b"%PDF-1.7 torn", "can't be read"),
        (b"GIF89a" + bytes(2**20), "over 1 MB"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_a_bad_attachment_is_named_and_nothing_is_sent(model, monkeypatch, given, words):
    monkeypatch.setattr(limits, "ATTACHMENT_BYTES", 2**20)
    write("notes.png", "OPENAI_API_KEY=x")
    assert words in run(ATTACH, {"x": given}).error
    assert not model.received


def test_a_budget_holds_more_for_each_page(model):
    text = f"budget: {{tokens: 50000}}\n{ATTACH}"
    run(text, {"x": pdf(2)}).check()
    assert "budget" in run(text, {"x": pdf(4)}).error


def test_an_attachment_stays_through_a_repair(model):
    model.script("no JSON", {"n": 1})
    run(ATTACH.replace("Look,", "Look, outputs: {n: integer},"), {"x": png()}).check()
    assert "image_url" in json.dumps(model.received[1].turns[0])
