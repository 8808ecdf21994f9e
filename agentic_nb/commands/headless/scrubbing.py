"""Takes keys and secret parameters out of whatever a notebook's own cells have printed."""

from collections.abc import Iterable
from typing import Any

from agentic_nb.version import RECORD_TYPE


class Scrubber:
    def __init__(self, secrets: Iterable[Any]) -> None:
        from agentic_nb.guard.redaction import Redactor
        from agentic_nb.settings.loading import load_settings

        self._redact = Redactor()
        self._redact.add_keys(load_settings().variables.keys_at_hand())
        self.add(list(secrets))

    def add(self, secret: Any) -> None:
        self._redact.add(secret)

    def data(self, data: Any) -> Any:
        from agentic_nb.spec.text import map_text

        return map_text(data, self._redact.even_if_cut) if self._redact.has_secrets else data

    def clean(self, notebook: Any) -> None:
        """A run's own output was redacted as it was made, and has a checksum."""
        for output in (each for cell in notebook.cells for each in cell.get("outputs", ())):
            for field in output.keys() & {"text", "evalue", "traceback"}:
                output[field] = self.data(output[field])
            bundle = output.get("data", {})
            for kind in () if RECORD_TYPE in bundle else list(bundle):
                if kind.startswith("text/") or kind.endswith(("json", "xml")):
                    bundle[kind] = self.data(bundle[kind])
