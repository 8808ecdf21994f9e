"""The Jinja environment. Expressions may read data and call a few pure methods, and no more."""

import datetime
from collections.abc import Iterator, Mapping, MappingView
from numbers import Integral
from typing import Any

from jinja2 import StrictUndefined, Undefined
from jinja2.runtime import Context
from jinja2.sandbox import SandboxedEnvironment

from agentic_nb.errors import StepFailure, suggest
from agentic_nb.spec import allowance, frames, limits
from agentic_nb.spec.attachments import as_words
from agentic_nb.spec.scope import Missing, Path, Scope, member, read, single_truth
from agentic_nb.spec.text import to_json

# Jinja's own sandbox lists what is forbidden, which can't cover `df.to_csv` and all its kin.
_METHODS: dict[type, tuple[str, ...]] = {
    str: (
        *("lower", "upper", "title", "capitalize", "casefold", "strip", "lstrip", "rstrip"),
        *("split", "rsplit", "splitlines", "partition", "join", "replace", "find", "count"),
        *("startswith", "endswith", "removeprefix", "removesuffix", "isdigit", "isalpha"),
    ),
    Mapping: ("get", "keys", "values", "items"),
    list: ("count", "index"),
    datetime.date: ("isoformat", "strftime"),
}
_MAKE_NOTHING = ("length", "count", "default", "d", "first", "last")


def settled(value: Any) -> Any:
    """A finished expression's value: nothing lazy, and nothing undefined."""
    if isinstance(value, Undefined):
        value._fail_with_undefined_error()
    return value


def _listed(value: Any) -> Any:
    """Jinja's filters and loops would walk a frame's column names, where users mean its rows."""
    return frames.as_list(value) if frames.is_frame(value) or frames.is_vector(value) else value


def _eager(value: Any) -> Any:
    is_lazy = isinstance(value, Iterator | MappingView)
    if not is_lazy:
        return value
    entries = [settled(entry) for entry in value]
    allowance.spend(allowance.length(entries))
    return entries


def _read_if_present(scope: Scope, path: Path) -> Any:
    try:
        return read(scope, path)
    except Missing as missing:
        return StrictUndefined(str(missing))


def _call_method(owner: Any, name: str, /, *args: Any, **kwargs: Any) -> Any:
    allowed = next((names for kind, names in _METHODS.items() if isinstance(owner, kind)), ())
    if name not in allowed:
        kind = "null" if settled(owner) is None else type(owner).__name__
        remedy = suggest(name, allowed, "Use a filter, or do this in a python step.")
        raise StepFailure(f"An expression can't call .{name}() on {kind}. {remedy}")
    if name == "replace":
        allowance.expect(allowance.ESTIMATES[name](owner, *args, **kwargs))
    elif name == "join":
        allowance.expect(allowance.ESTIMATES[name](*map(_listed, args), owner))
    made = _eager(getattr(owner, name)(*args, **kwargs))
    allowance.spend(allowance.length(made))
    return made


def _looped(value: Any) -> Any:
    entries = list(_listed(value))
    allowance.spend(allowance.TURN * len(entries))
    return entries


def _weighed(value: Any) -> Any:
    """A list that holds another twice is small, until it is written out."""
    allowance.expect(allowance.weight(value))
    allowance.spend(len(value) if isinstance(value, str) else 0)
    return value


def _is_null(value: Any) -> bool:
    return frames.or_none(settled(value)) is None


def _coalesce(*values: Any) -> Any:
    return next((value for value in values if not _is_null(value)), None)


class Sandbox(SandboxedEnvironment):
    intercepted_binops = frozenset({"*", "**", "+", "%"})

    def __init__(self) -> None:
        super().__init__(
            variable_start_string="${",
            variable_end_string="}",
            # Comments can't be turned off, so they get delimiters that no workflow may contain.
            comment_start_string="\x00",
            comment_end_string="\x01",
            keep_trailing_newline=True,
            trim_blocks=True,
            lstrip_blocks=True,
            optimized=False,
            undefined=StrictUndefined,
        )
        self.globals = {
            "coalesce": _coalesce,
            "range": self.globals["range"],
            "len": len,
            "null": None,
        }
        self.tests |= {name.title(): self.tests[name] for name in ("true", "false")}
        self.tests |= dict.fromkeys(("none", "None", "null"), _is_null)
        for name in ("attr", "random", "pprint", "urlize"):
            del self.filters[name]
        self.filters |= {"tojson": to_json, "string": lambda value: as_words(settled(value))}
        self.filters |= {
            "all": lambda values: all(map(single_truth, values)),
            "any": lambda values: any(map(single_truth, values)),
        }
        self.filters |= {
            name: allowance.metered(name, function)
            for name, function in self.filters.items()
            if name not in _MAKE_NOTHING
        }
        self.public_filters = tuple(self.filters)
        # For the compiler's rewrites. No expression can spell these names.
        self.filters |= {
            "$read": read,
            "$read_if_present": _read_if_present,
            "$call": _call_method,
            "$listed": _listed,
            "$looped": _looped,
            "$weighed": _weighed,
            "$eager": _eager,
            "$truth": single_truth,
        }

    def getattr(self, obj: Any, attribute: Any) -> Any:
        try:
            return member(settled(obj), attribute)
        except LookupError:
            return self.undefined(obj=obj, name=attribute)

    def getitem(self, obj: Any, argument: Any) -> Any:
        return self.getattr(obj, argument)

    def is_safe_callable(self, obj: Any) -> bool:
        return any(obj is function for function in self.globals.values())

    def call_filter(self, name: str, value: Any, *arguments: Any, **options: Any) -> Any:
        """`map` names its filter with text, which must not lead to the compiler's."""
        if name not in self.public_filters:
            raise StepFailure(f'There is no filter "{name}". {suggest(name, self.public_filters)}')
        made = super().call_filter(name, value, *arguments, **options)
        allowance.spend(allowance.weight(made) if name in ("default", "d") else 0)
        return made

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        if isinstance(left, int) and isinstance(right, int):
            if left.bit_length() * (right if operator == "**" else 1) > limits.NUMBER_BITS:
                raise StepFailure(f"The result of `{operator}` is too large for an expression.")
        elif operator == "*":
            allowance.spend(_repeated(left, right) + _repeated(right, left))
        elif operator == "+":
            allowance.spend(allowance.length(left) + allowance.length(right))
        elif operator == "%":
            allowance.spend(allowance.formatted(left, right))
        return super().call_binop(context, operator, left, right)


def _repeated(value: Any, times: Any) -> int:
    return allowance.weight(value) * max(int(times), 0) if isinstance(times, Integral) else 0
