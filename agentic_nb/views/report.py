"""Runs as one page that needs no kernel and no network."""

import gzip
from base64 import b64encode
from collections.abc import Mapping, Sequence
from hashlib import sha256
from html import escape
from pathlib import Path

from agentic_nb.views.freezing import freeze
from agentic_nb.views.html import still_html
from agentic_nb.views.subject import Subject

STATIC = Path(__file__).parent / "static"

_PAGE = """<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<title>{title}</title>
<style>{style}</style>
</head>
<body class="anb-report">
<main>{sections}</main>
<script type="module">{script}</script>
</body>
</html>
"""
_SECTION = """<section>
<div class="anb-live" data-run="{data}"></div>
<div class="anb-still">{still}</div>
{scores}</section>"""
# A notebook's HTML may be anyone's, so it gets a frame in which nothing runs.
_SCORES = '<iframe title="Scores" sandbox="allow-same-origin" srcdoc="{}"></iframe>'
_SCORES_STYLE = "<style>body{margin:0;display:flow-root;font:14px system-ui,sans-serif}</style>"


def report_html(subjects: Sequence[Subject], scores: Mapping[str, str]) -> str:
    """`scores` has the HTML of evaluations, by the id of their cases' run."""
    script, last = (STATIC / "report.js").read_text(encoding="utf-8"), subjects[-1]
    allowed = b64encode(sha256(script.encode()).digest()).decode()
    names = ", ".join(subject.definition.name for subject in subjects)
    return _PAGE.format(
        policy=f"default-src 'none'; img-src data:; style-src 'unsafe-inline'; "
        f"script-src 'sha256-{allowed}'",
        title=escape(last.text(names if subjects[1:] else f"{names} · run {last.run_id}")),
        style=(STATIC / "report.css").read_text(encoding="utf-8"),
        sections="".join(_section(subject, scores.get(subject.run_id)) for subject in subjects),
        script=script,
    )


def _section(subject: Subject, scores: str | None) -> str:
    frozen = gzip.compress(freeze(subject).model_dump_json().encode(), 5, mtime=0)
    framed = _SCORES.format(escape(_SCORES_STYLE + scores)) if scores else ""
    return _SECTION.format(
        data=b64encode(frozen).decode(), still=still_html(subject), scores=framed
    )
