"""How the command line prints and exits."""

import sys
from typing import Any

from agentic_nb.events.status import SUCCEEDED, WAITING, Status
from agentic_nb.printing import printable

INVALID = 2


def exit_code(status: Status) -> int:
    return {SUCCEEDED: 0, WAITING: 3}.get(status, 1)


def print_json(value: Any) -> None:
    from agentic_nb.spec.text import json_for_a_file, to_data

    print(json_for_a_file(to_data(value), indent=2))


def tell(message: object) -> None:
    print(printable(str(message)), file=sys.stderr)
