"""CSV, JSON Lines and Parquet files as lists of rows."""

import csv
import io
import json
import math
import re
from pathlib import Path
from typing import Any

from agentic_nb import host
from agentic_nb.errors import Invalid
from agentic_nb.spec import frames

Rows = list[dict[str, Any]]

_DELIMITERS = ",;\t|"
_INTEGER = re.compile(r"-?(?:0|[1-9][0-9]{0,17})")
_DECIMAL = re.compile(r"-?(?:0|[1-9][0-9]{0,14})(?:\.[0-9]+)?(?:[eE][-+][0-9]{1,3})?")
_CLEAR_COMMA = re.compile(r"-?[0-9]+,(?:[0-9]{1,2}|[0-9]{4,})")
_TOTAL = re.compile(r"(grand )?totals?:?|sum", re.IGNORECASE)
TABLE_SUFFIXES = (".csv", ".tsv", ".jsonl", ".ndjson", ".parquet")
_NO_NUMBER = {"", "nan", "na", "n/a", "#n/a", "null"}


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeError:
        raise Invalid(f"can't read {path}: it is not UTF-8 text.", "Save it as UTF-8.") from None
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", error)
        raise Invalid(f"can't read {path}: {reason}.", "Check the path.") from None


def read_table(path: Path, as_text: bool = False) -> Rows:
    """`as_text` leaves the cells of a CSV file as they are written."""
    match path.suffix.lower():
        case ".csv" | ".tsv":
            return _read_csv(path, as_text)
        case ".jsonl" | ".ndjson":
            return _read_json_lines(path)
        case ".parquet":
            return _read_parquet(path)
        case ".xlsx" | ".xls" | ".ods":
            raise Invalid(f"is the spreadsheet {path.name}.", "Save it as CSV UTF-8.")
    remedy = (
        "Give a DataFrame, a list of dicts, or the path of a .csv, .tsv, .jsonl or .parquet file."
    )
    if str(path).isidentifier() and str(path) in host.notebook_namespace():
        remedy = f"For the variable, write ${path} after a magic, or leave out the quotes."
    raise Invalid("is not a table.", remedy)


def _read_csv(path: Path, as_text: bool) -> Rows:
    text = read_text(path)
    first_line = text.lstrip().partition("\n")[0]
    if re.fullmatch(r"sep=.\r?", first_line):  # A hint for Excel, which names the delimiter.
        text = text.replace(first_line, "", 1)
    delimiter = max(_DELIMITERS, key=re.sub('"[^"]*"', "", first_line).count)
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        lines = [(reader.line_num, cells) for cells in reader if any(map(str.strip, cells))]
    except csv.Error as error:
        raise _bad_line(path, reader.line_num, str(error), "Check its quotes.") from None
    if not lines:
        raise Invalid(f"can't read {path}: it is empty.", "Give it a header row.")
    (header_line, header), *body = lines
    names = [name.strip() for name in header]
    remedy = "The first row must name each column once: remove any title above it."
    for number, cells in body:
        if len(cells) != len(names):
            fault = f"it has {len(cells)} cells, but the header has {len(names)}"
            raise _bad_line(path, number, fault, f"{remedy} Quote cells that hold a {delimiter!r}.")
    columns: dict[str, list[Any]] = {}
    for position, name in enumerate(names):
        cells = [row[position] for _, row in body]
        if name in columns or (not name and any(cells)):
            fault = f"column {position + 1} has {'a repeated' if name else 'no'} name"
            raise _bad_line(path, header_line, fault, remedy)
        if name:
            texts = [cell.strip() or None for cell in cells] if as_text else None
            columns[name] = texts or _typed(cells, has_decimal_commas=delimiter == ";")
    if (
        body
        and _TOTAL.fullmatch(body[-1][1][0].strip())
        and any(map(_ends_in_sum, columns.values()))
    ):
        raise _bad_line(path, body[-1][0], "it is a total of the rows above", "Remove that row.")
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _typed(cells: list[str], has_decimal_commas: bool) -> list[Any]:
    """Numbers only if the whole column is plainly numeric, so that 007 keeps its zeros."""
    numbers = [None if cell.strip().lower() in _NO_NUMBER else cell.strip() for cell in cells]
    # 1,200 could be either, and a point beside such commas would mark thousands.
    is_clear = has_decimal_commas and any(_CLEAR_COMMA.fullmatch(n) for n in numbers if n)
    if is_clear and not any("." in number for number in numbers if number):
        numbers = [number and number.replace(",", ".") for number in numbers]
    for pattern, convert in ((_INTEGER, int), (_DECIMAL, float)):
        if any(numbers) and all(pattern.fullmatch(number) for number in numbers if number):
            return [convert(number) if number else None for number in numbers]
    return [cell or None for cell in cells]


def _ends_in_sum(column: list[Any]) -> bool:
    *above, last = column
    is_numeric = isinstance(last, int | float) and len(above) > 1
    return is_numeric and math.isclose(last, sum(cell or 0 for cell in above), abs_tol=0.01)


def _read_json_lines(path: Path) -> Rows:
    rows = []
    for number, line in enumerate(read_text(path).split("\n"), start=1):
        if not line.strip():
            continue
        try:
            row = json.loads(line, parse_constant=lambda word: frames.or_none(float(word)))
        except (ValueError, RecursionError):
            row = None
        if not isinstance(row, dict):
            raise _bad_line(path, number, "it is not a JSON object", "Put one object on each line.")
        rows.append(row)
    return rows


def _read_parquet(path: Path) -> Rows:
    try:
        return frames.as_list(frames.frame_library().read_parquet(path))
    except Exception as error:  # Each library and engine has its own kinds.
        raise Invalid(f"can't read {path}: {error}") from None


def _bad_line(path: Path, number: int, fault: str, remedy: str) -> Invalid:
    return Invalid(f"can't read {path}, line {number}: {fault}.", remedy)
