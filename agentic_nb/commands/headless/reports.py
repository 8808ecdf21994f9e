"""How runs ended, for CI pages: as JUnit XML and as Markdown."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from agentic_nb.commands.headless.job import NotebookRun
from agentic_nb.events.status import SUCCEEDED, Status
from agentic_nb.printing import printable
from agentic_nb.spec.text import dollars, shorten, to_text
from agentic_nb.store.files import write_whole
from agentic_nb.views.captions import SYMBOLS, duration

Data = Mapping[str, Any]
Titled = Sequence[tuple[str, NotebookRun]]

_MOST_ROWS = 100  # GitHub refuses a summary of over 1 MB.
_NOT_XML = re.compile("[\ud800-\udfff\ufffe\uffff]")


def write_reports(endings: Titled, junit: Path | None, summary: Path | None) -> None:
    if junit:
        write_whole(junit, _junit(endings))
    if summary:
        is_shared = str(summary) == os.environ.get("GITHUB_STEP_SUMMARY") and summary.is_file()
        earlier = summary.read_text(encoding="utf-8") if is_shared else ""
        lines = (line for title, ended in endings for line in _markdown(title, ended))
        write_whole(summary, earlier + printable("\n".join(lines)) + "\n")


def _junit(endings: Titled) -> str:
    root = Element("testsuites")
    for title, ended in endings:
        suite = SubElement(root, "testsuite", name=title, time=f"{ended.seconds:.3f}")
        for run in ended.runs:
            for name, step in run["steps"].items():
                case = _case(suite, run["name"], name, step["seconds"])
                why = step["error"] or step["reason"] or step["status"]
                if step["status"] in ("skipped", "pending", "cancelled"):
                    _mark(case, "skipped", step["status"], why)
                elif step["status"] != SUCCEEDED and SUCCEEDED in (run["status"], ended.status):
                    _mark(case, "skipped", step["status"], f"Tolerated: {why}")
                elif step["status"] != SUCCEEDED:
                    _mark(case, "failure", step["status"], why)
        whole = _case(suite, title, "(as a whole)", 0)
        if ended.status is not SUCCEEDED:
            _mark(whole, "failure", ended.status, ended.error or ended.status)
    for element in (root, *root):
        for attribute, tag in (("tests", "testcase"), ("failures", "failure"), ("skipped",) * 2):
            element.set(attribute, str(len(list(element.iter(tag)))))
        element.set("errors", "0")
    indent(root)
    text = _NOT_XML.sub("\ufffd", printable(tostring(root, "unicode")))
    return f'<?xml version="1.0" encoding="utf-8"?>\n{text}\n'


def _case(suite: Element, group: str, name: str, seconds: float | None) -> Element:
    return SubElement(suite, "testcase", classname=group, name=name, time=f"{seconds or 0:.3f}")


def _mark(case: Element, tag: str, status: str, why: str) -> None:
    message = shorten(why.partition("\n")[0], 300)
    SubElement(case, tag, type=str(status), message=message).text = shorten(why, 20_000)


def _markdown(title: str, ended: NotebookRun) -> Iterator[str]:
    yield f"## {SYMBOLS[ended.status]} {_code(title)} {ended.status}\n"
    if ended.parameters:
        yield from _table(("Parameter", "Value"), _values(ended.parameters))
    if ended.error:
        fence = _ticks(error := shorten(ended.error, 4000), least=3)
        yield f"{fence}text\n{error}\n{fence}\n"
    for run in ended.runs:
        usage = run["usage"]
        spend = f"{usage['calls']:,} model calls · {_cost(usage) or '$0'}"
        yield f"**{_code(run['name'])}** {run['status']} · run {run['id']} · {spend}\n"
        yield from (f"> {_code(notice, 500)}\n" for notice in run["notices"])
        steps = [_step_row(name, step) for name, step in run["steps"].items()]
        yield from _table(("Step", "Status", "Time", "Cost", "Note"), steps)
        if run["outputs"]:
            yield from _table(("Output", "Value"), _values(run["outputs"]))


def _step_row(name: str, step: Data) -> tuple[str, ...]:
    status = f"{SYMBOLS[Status(step['status'])]} {step['status']}"
    note = step["error"] or step["note"].removeprefix(step["status"]).strip(" ·:")
    return _code(name), status, duration(step["seconds"]), _cost(step["usage"]), _code(note)


def _values(values: Data) -> list[tuple[str, ...]]:
    return [(_code(name), _code(to_text(value))) for name, value in values.items()]


def _cost(usage: Data) -> str:
    return "unknown" if usage["cost"] is None else dollars(usage["cost"]) if usage["calls"] else ""


def _table(header: tuple[str, ...], rows: list[tuple[str, ...]]) -> Iterator[str]:
    for cells in (header, ["---"] * len(header), *rows[:_MOST_ROWS]):
        # A backslash of the text's own must not take the place of ours.
        escaped = (re.sub(r"(\\*)\|", r"\1\1\\|", cell) for cell in cells)
        yield f"| {' | '.join(escaped)} |"
    yield f"\n… and {len(rows) - _MOST_ROWS:,} more.\n" if len(rows) > _MOST_ROWS else ""


def _code(text: str, length: int = 200) -> str:
    """Only inside a code span is no link, image, tag or mention read into a text."""
    text = " ".join(shorten(text, length).split())
    ticks, space = _ticks(text), " " * ("`" in text)
    return text and f"{ticks}{space}{text}{space}{ticks}"


def _ticks(text: str, least: int = 1) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])
