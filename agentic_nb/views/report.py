"""A run as one page that needs no kernel and no network."""

import gzip
from base64 import b64encode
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
<div id="canvas"></div>
<main id="still">{still}</main>
<script id="run" type="application/gzip">{data}</script>
<script type="module">{script}</script>
</body>
</html>
"""


def report_html(subject: Subject) -> str:
    script = (STATIC / "report.js").read_text(encoding="utf-8")
    allowed = b64encode(sha256(script.encode()).digest()).decode()
    frozen = gzip.compress(freeze(subject).model_dump_json().encode(), 5, mtime=0)
    return _PAGE.format(
        policy=f"default-src 'none'; img-src data:; style-src 'unsafe-inline'; "
        f"script-src 'sha256-{allowed}'",
        title=escape(subject.text(f"{subject.definition.name} · run {subject.run_id}")),
        style=(STATIC / "report.css").read_text(encoding="utf-8"),
        still=still_html(subject),
        data=b64encode(frozen).decode(),
        script=script,
    )
