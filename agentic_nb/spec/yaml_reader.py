"""YAML text to a `Document`.

We build values from the C parser's events ourselves, because PyYAML's loaders read `no` as false,
let a duplicate key win silently, drop positions, and put no bound on nesting or aliases.
"""

import re
from dataclasses import dataclass, field
from typing import Any, NoReturn

import yaml

from agentic_nb.errors import Problem, WorkflowError
from agentic_nb.spec import limits, slips
from agentic_nb.spec.document import Document, Report, Span
from agentic_nb.spec.syntax import EXPRESSION

# Punctuation inside `${…}` is hidden from YAML behind Unicode's noncharacters, one for one.
_PUNCTUATION = "{}[],:#?"
_STAND_INS = "".join(chr(0xFDD0 + offset) for offset in range(len(_PUNCTUATION)))
_MASK = str.maketrans(_PUNCTUATION, _STAND_INS)
_UNMASK = str.maketrans(_STAND_INS, _PUNCTUATION)

_FORBIDDEN = re.compile(f"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff{_STAND_INS}]")
_FENCED = re.compile(r"(\s*)(`{3,}|~{3,})[\w ]*(\n.*\n)[ \t]*\2\s*", re.DOTALL)
_RUN_TOGETHER = re.compile(r"[^\W\d]\w*:\S")
_CUT_SHORT = re.compile(r" +#(?:\d|\$\{)")

_WORDS = {"": None, "~": None} | {
    spelling: value
    for word, value in {"null": None, "true": True, "false": False}.items()
    for spelling in (word, word.title(), word.upper())
}
# A leading zero makes an identifier, not a number: 007 stays text.
_NUMBER = re.compile(
    r"(?P<integer>[-+]?(?:0|[1-9][0-9]{0,999})|0x[0-9a-fA-F]{1,999}|0o[0-7]{1,999})"
    r"|(?P<float>[-+]?(?:(?:0|[1-9][0-9]*)(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)"
    r"|(?P<special>[-+]?\.(?:inf|Inf|INF)|\.(?:nan|NaN|NAN))"
)
_NO_KEY = object()


def read_yaml(text: str, label: str, report: Report) -> Document:
    if len(text) > limits.FILE_CHARACTERS:
        message = f"the workflow is longer than {limits.FILE_CHARACTERS:,} characters."
        raise WorkflowError(Problem(message, "Pass large data as an input.", label))
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    if fenced := _FENCED.fullmatch(text):
        text = fenced[1] + fenced[3]
    document = Document(label, text)
    _Builder(document, report).build()
    return document


@dataclass(slots=True)
class _Node:
    value: Any
    start: int
    anchor: str | None
    size: int = 1  # Values and depth below this node, with aliases expanded.
    depth: int = 0
    key: Any = _NO_KEY
    key_start: int = 0
    merged: list[dict[Any, Any]] = field(default_factory=list)


class _Builder:
    def __init__(self, document: Document, report: Report) -> None:
        self._document = document
        self._report = report
        self._open: list[_Node] = []
        self._anchors: dict[str, _Node] = {}

    def build(self) -> None:
        text = self._document.text
        if found := _FORBIDDEN.search(text):
            message = f"the character U+{ord(found.group()):04X} can't be part of a workflow."
            self._stop(found.start(), message, "Remove it, and save the file as UTF-8.")
        masked = EXPRESSION.sub(lambda match: match.group().translate(_MASK), text)
        try:
            for event in yaml.parse(masked, yaml.CBaseLoader):
                self._take(event)
        except yaml.MarkedYAMLError as error:
            self._stop_at_syntax(error)

    def _take(self, event: Any) -> None:
        start, end = event.start_mark.index, event.end_mark.index
        if isinstance(event, yaml.ScalarEvent):
            self._attach(_Node(self._scalar(event), start, event.anchor), start, end)
        elif isinstance(event, yaml.CollectionStartEvent):
            container: Any = {} if isinstance(event, yaml.MappingStartEvent) else []
            self._check_tag(event)
            self._check_depth(1, start)
            self._document.spans[id(container)] = {}
            self._open.append(_Node(container, start, event.anchor, depth=1))
        elif isinstance(event, yaml.CollectionEndEvent):
            node = self._open.pop()
            self._merge(node)
            self._attach(node, node.start, end)
        elif isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                remedy = f"Define &{event.anchor} above, or put the text in quotes."
                self._stop(start, f"the alias *{event.anchor} has no anchor.", remedy)
            self._check_depth(self._anchors[event.anchor].depth, start)
            self._attach(self._anchors[event.anchor], start, end)

    def _scalar(self, event: Any) -> Any:
        text: str = event.value if event.value.isascii() else event.value.translate(_UNMASK)
        if event.style or event.tag:
            self._check_tag(event)
            return text
        self._check_typing(text, event.start_mark.index, event.end_mark.index)
        if number := _NUMBER.fullmatch(text):
            if number.lastgroup == "integer":
                return int(text, 0)
            return float(text if number.lastgroup == "float" else text.replace(".", ""))
        return _WORDS.get(text, text)

    def _attach(self, node: _Node, start: int, end: int) -> None:
        if node.anchor:
            self._anchors[node.anchor] = node
        if not self._open:
            self._finish(node, start)
            return
        parent = self._open[-1]
        parent.size += node.size
        parent.depth = max(parent.depth, node.depth + 1)
        if parent.size > limits.VALUES:
            message = f"the workflow expands to more than {limits.VALUES:,} values."
            self._stop(start, message, "Use fewer nested aliases.")
        if isinstance(parent.value, list):
            self._document.spans[id(parent.value)][len(parent.value)] = Span(start, start, end)
            parent.value.append(node.value)
        elif parent.key is not _NO_KEY:
            self._set(parent, node.value, Span(parent.key_start, start, end))
            parent.key = _NO_KEY
        elif node.depth:
            remedy = "Write expressions as ${…}, and put text that starts with { in quotes."
            self._stop(start, "a key can't be a list or a mapping.", remedy)
        else:
            parent.key, parent.key_start = node.value, start

    def _finish(self, root: _Node, start: int) -> None:
        if root.value is None:
            return
        if self._document.data is not None:
            self._stop(start, "a second YAML document starts here.", "Remove the --- above it.")
        self._document.data = root.value

    def _set(self, parent: _Node, value: Any, span: Span) -> None:
        spans = self._document.spans[id(parent.value)]
        if parent.key == "<<":
            parent.merged += value if isinstance(value, list) else [value]
            if not all(isinstance(mapping, dict) for mapping in parent.merged):
                self._stop(span.start, "<< merges mappings only.", "Write `<<: *anchor`.")
        elif value is None and span.start == span.end and _RUN_TOGETHER.match(str(parent.key)):
            self._note(span.key, "the colon here has no space after it.", "Add one.")
        elif value is None and self._is_cut_off_by_comma(parent.value, span):
            message = "the comma before this ends a value, and what follows is no `key: value`."
            self._note(span.key, message, f"Write numbers without commas. {slips.QUOTE_IT}")
        elif parent.key in spans:
            first, second = map(self._document.line_at, (spans[parent.key].key, span.key))
            message = f'the key "{parent.key}" is given twice, on lines {first} and {second}.'
            self._note(span.key, message, "Remove one of them.")
        else:
            parent.value[parent.key], spans[parent.key] = value, span

    def _is_cut_off_by_comma(self, mapping: dict[Any, Any], span: Span) -> bool:
        """In `{n: 1,000}` and `{prompt: Hi, you}`, YAML sees a second key with no value."""
        entry = self._document.text[span.key : span.start + 1]
        has_colon = re.search(r":\s*[,}]?$|:\s", entry)
        return not has_colon and any(value is not None for value in mapping.values())

    def _merge(self, node: _Node) -> None:
        spans = self._document.spans
        for mapping in node.merged:
            for key, value in mapping.items():
                if key not in node.value:
                    node.value[key], spans[id(node.value)][key] = value, spans[id(mapping)][key]

    def _check_typing(self, text: str, start: int, end: int) -> None:
        holder = self._open[-1] if self._open else None
        in_brackets = holder is not None and self._document.text.startswith("[", holder.start)
        if slip := slips.in_bare_text(text, in_brackets):
            self._stop(start, *slip)
        if text and _CUT_SHORT.match(self._document.text, end):
            self._note(
                end + 1, "the # here starts a comment, which cuts the text short.", slips.QUOTE_IT
            )

    def _check_tag(self, event: Any) -> None:
        if event.tag not in (None, "tag:yaml.org,2002:str"):
            remedy = "Remove the tag. To negate a condition, write `not`."
            self._stop(event.start_mark.index, "YAML tags (!) are not supported.", remedy)

    def _check_depth(self, depth: int, start: int) -> None:
        if len(self._open) + depth > limits.NESTING:
            message = f"the workflow nests more than {limits.NESTING} levels deep."
            self._stop(start, message, "Pass deeply nested data as an input.")

    def _stop_at_syntax(self, error: yaml.MarkedYAMLError) -> NoReturn:
        if "nesting" in (error.problem or ""):  # The parser's own limit, met while looking ahead.
            self._check_depth(
                limits.NESTING + 1, error.problem_mark.index if error.problem_mark else 0
            )
        # What was left open is a better place to look than the end of the file.
        unclosed = "flow" in (error.context or "") or "end of stream" in (error.problem or "")
        mark = (error.context_mark if unclosed else None) or error.problem_mark
        offset = min(mark.index if mark else 0, len(self._document.text))
        text, starts = self._document.text, [offset]
        if error.context_mark:
            starts.append(error.context_mark.index)
        line_start = text.rfind("\n", 0, offset) + 1
        for at in (*starts, len(text[:line_start].rstrip())):
            start = text.rfind("\n", 0, at) + 1
            if slip := slips.in_line(text[start : start + 1000].partition("\n")[0]):
                self._stop(start, *slip)
        remedy = (
            "Close the bracket or quote that opens here, and quote any text inside that has , or :"
            if unclosed
            else f"Check the indentation. If this text has a colon or quotes: {slips.QUOTE_IT}"
        )
        self._stop(offset, f"this is not valid YAML ({error.problem}).", remedy)

    def _note(self, offset: int, message: str, remedy: str) -> None:
        self._report.add(self._document.problem_at(offset, message, remedy))

    def _stop(self, offset: int, message: str, remedy: str) -> NoReturn:
        self._note(offset, message, remedy)
        raise self._report.error() from None
