"""Loads YAML that came in a request. Its errors quote files, so it may name only workflows."""

from agentic_nb.errors import Invalid
from agentic_nb.events.state import RunState
from agentic_nb.runtime import library
from agentic_nb.runtime.catalogue import Library
from agentic_nb.spec.definition import Definition
from agentic_nb.spec.document import Source
from agentic_nb.views.subject import Subject


def load_draft(source: Source) -> Subject:
    definition = _Confined(source).load_root()
    return Subject(definition, RunState(definition.steps))


class _Confined(Library):
    def workflow(self, name: str, caller: Source) -> Definition:
        root = self.snapshot.root
        assert root.path
        folder = root.path.parent.resolve()
        if caller is root and name not in library.available(folder):
            named = (folder / name.replace("\0", "")).resolve()
            is_inside = named.is_relative_to(folder) and not name.startswith("~")
            if not (is_inside and named.suffix in (".yaml", ".yml") and named.is_file()):
                remedy = "Over HTTP, name a workflow, or a YAML file in or below this one's folder."
                raise Invalid(f'can\'t find a workflow named "{name}".', remedy)
        return super().workflow(name, caller)
