"""An evaluation as a notebook shows it, and as plain text."""

from collections.abc import Iterator, Mapping, Sequence
from html import escape
from typing import Any

from agentic_nb.evaluation import plots
from agentic_nb.evaluation.results import Evaluation
from agentic_nb.printing import aligned, printable
from agentic_nb.settings.loading import saves_no_data
from agentic_nb.spec.text import dollars
from agentic_nb.version import SCORES_MARK
from agentic_nb.views import captions
from agentic_nb.views.html import image, page, rows_table

Rows = Sequence[Mapping[str, Any]]

_SHOWN_CASES = 5
_MOST_COLUMNS = 12
_NOT_SHOWN = ("low", "high", "cases", "tokens", "precision", "recall", "weighted_f1")


def as_text(evaluation: Evaluation) -> str:
    tables = (aligned(_cells(rows)) for _, rows in _figures(evaluation))
    remarks = "\n".join([*_notices(evaluation), *evaluation.verdict()])
    parts = [_heading(evaluation), *tables, remarks]
    return printable("\n\n".join(parts).rstrip())


def as_html(evaluation: Evaluation) -> str:
    marked = [*evaluation.verdict(), *_notices(evaluation)]
    summary, *graded = _figures(evaluation)
    parts = [
        f"<p><b>{escape(_heading(evaluation))}</b></p>",
        *(f"<p><mark>{escape(text)}</mark></p>" for text in marked),
        rows_table(_cells(summary[1])),
        f"<p>{image(plots.comparison(evaluation.summary_rows()), 'The table above as a plot')}</p>",
        *(_section(title, rows_table(_cells(rows))) for title, rows in graded),
    ]
    if not saves_no_data():
        parts += _details(evaluation)
    return SCORES_MARK.format(evaluation.run.id) + page("".join(parts))


def _notices(evaluation: Evaluation) -> list[str]:
    """Only their first lines are free of the cases' data."""
    return (
        [n.partition("\n")[0] for n in evaluation.notices]
        if saves_no_data()
        else evaluation.notices
    )


def _heading(evaluation: Evaluation) -> str:
    baseline, usage = evaluation.variant(), evaluation.usage
    count, repeats = len(baseline.case_scores), baseline.trials[-1].repeat + 1
    parts = [f"{baseline.variant.definition.name}: {count:,} case{'s' * (count > 1)}"]
    parts += [f"{repeats} repeats"] if repeats > 1 else []
    parts += [f"{usage.calls:,} model calls, {captions.cost(usage)}"] if usage.calls else []
    return " · ".join([*parts, f"run {evaluation.run.id}"])


def _figures(evaluation: Evaluation) -> Iterator[tuple[str, Rows]]:
    summary = []
    has_one_scorer = len(evaluation.variant().scorers) == 1
    repeated = {*evaluation.variant().scorers, "accuracy"} - {"score"} if has_one_scorer else ()
    for row in evaluation.summary_rows():
        shown = {n: v for n, v in row.items() if n not in _NOT_SHOWN and n not in repeated}
        shown["score"] = f"{row['score']:.3f} ({row['low']:.3f} to {row['high']:.3f})"
        shown["cost"] = "unknown" if row["cost"] is None else dollars(row["cost"])
        is_reused = evaluation.variant(row["variant"]).has_earlier_times
        shown["seconds"] = captions.duration(row["seconds"]) + " (earlier run)" * is_reused
        if row.get("change") is not None:
            shown["change"] = f"{row['change']:+.3f}"
            shown["p_value"] = "<0.001" if row["p_value"] < 0.001 else row["p_value"]
        summary.append({"time" if n == "seconds" else n: value for n, value in shown.items()})
    yield "Summary", summary
    for what in ("criterion", "dimension", "step") if evaluation.variant().grading else ():
        yield f"Points by {what}", evaluation.graded(what)


def _details(evaluation: Evaluation) -> Iterator[str]:
    subject = evaluation.run.subject
    maps = [
        image(plots.heat_map(confusion, name, subject.text), f"Confusion matrix of {name}")
        for name, scored in evaluation.variants.items()
        for confusion in scored.confusions.values()
    ]
    yield _section("Confusion", " ".join(maps)) if maps else ""
    listed = [
        (f"{word} by {name}", evaluation.moved_rows(scored, direction))
        for name, scored in list(evaluation.variants.items())[1:]
        for word, direction in (("Fixed", +1), ("Broken", -1))
    ]
    for title, rows in listed or [("Below full marks, worst first", evaluation.worst_rows())]:
        shown = [
            {subject.preview(n, 40): subject.preview(_cell(v), 160) for n, v in row.items()}
            for row in rows[:_SHOWN_CASES]
        ]
        more = f", the first {_SHOWN_CASES}" if len(rows) > _SHOWN_CASES else ""
        table = rows_table([_narrowed(cells) for cells in _cells(shown)])
        yield _section(f"{title}: {len(rows):,}{more}", table) if rows else ""


def _narrowed(cells: list[str]) -> list[str]:
    """A wide dataset's last columns give way to the outputs and the scores after them."""
    half = _MOST_COLUMNS // 2
    return cells if len(cells) <= _MOST_COLUMNS else [*cells[:half], "…", *cells[-half:]]


def _section(title: str, content: str) -> str:
    return f"<details open><summary>{escape(title)}</summary>{content}</details>"


def _cells(rows: Rows) -> list[list[str]]:
    """With the header first."""
    names = list(dict.fromkeys(name for row in rows for name in row))
    return [names, *([str(_cell(row.get(name))) for name in names] for row in rows)]


def _cell(value: Any) -> Any:
    if isinstance(value, float) and abs(value) <= 100:
        return f"{value:.3g}"
    return "" if value is None else value
