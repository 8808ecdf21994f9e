"""The words that surround a step's task."""

from collections.abc import Mapping

from agentic_nb.engine.call import Feedback
from agentic_nb.spec.assignments import CRITICISM, task_with_inputs
from agentic_nb.spec.outputs import Output
from agentic_nb.spec.text import to_json

_SKETCHES = {
    "boolean": "true | false",
    "array": "[...]",
    "object": "{...}",
    "table": "[{...}, ...]",
    "any": "...",
}


def default_persona(role: str | None) -> str:
    title = f"the {role.replace('_', ' ')}" if role else "one step"
    return (
        f"You are {title} in an automated workflow. Do the task you are given, completely and "
        "accurately. A program reads your reply, so give the result alone and ask no questions."
    )


def reply_format(declared: Mapping[str, Output]) -> str:
    """Said in words as well, since some servers ignore the schema that a request carries.

    Small models follow a sketch at the end of the task far more often than a schema.
    """
    fields = ", ".join(f"{to_json(name)}: {_sketch(output)}" for name, output in declared.items())
    schemas = [
        f"{to_json(name)} must fit this JSON Schema: {to_json(output.schema)}"
        for name, output in declared.items()
        if output.validator
    ]
    return "\n".join([*schemas, "Reply with only a JSON object of this form:", f"{{{fields}}}"])


def _sketch(output: Output) -> str:
    if output.choices:
        return " | ".join(map(to_json, output.choices))
    return _SKETCHES.get(output.type, f"<{output.type}>")


def correction_request(feedback: Feedback) -> str:
    task = "Your last answer did not pass its check. Do the task again, and mend what is named."
    return task_with_inputs(task, {"last_answer": feedback.result, CRITICISM: feedback.criticism})


def repair_request(faults: list[str], declared: Mapping[str, Output]) -> str:
    return f"That reply can't be used: {'; '.join(faults)}.\n\n{reply_format(declared)}"
