import nbformat
import pytest

from agentic_nb import WorkflowError
from agentic_nb.commands.headless.parameters import Parameters
from tests.support.kernels import write_notebook

WORKFLOW = """%%workflow
inputs: {p: TYPE, free: integer, computed: integer}
steps: [{name: a, assert: true}]
"""


def converted(default, given, declared="any"):
    cells = "computed = 1", WORKFLOW.replace("TYPE", declared)
    notebook = nbformat.read(write_notebook("n.ipynb", *cells, parameters=default), 4)
    return Parameters(notebook, "n.ipynb").converted(given)


@pytest.mark.parametrize(
    ("default", "declared", "text", "value"),
    [
        ("p = True", "any", "false", False),
        ("p = ''", "any", "007", "007"),
        ("p = 1", "any", "1.5", 1.5),
        ("p = 0.5", "any", "2", 2.0),
        ("p = [\n  1,\n]  # a = b", "any", '["a"]', ["a"]),
        ("p = None", "any", "1", "1"),
        ("p = None", "boolean", "no", False),
        ("p = 7", "string", "007", "007"),
        ("p = 'a,b'", "array", "c,d", "c,d"),
        ("p = []", "table", "rows.csv", "rows.csv"),
        ("p: int | None = None", "any", "3", 3),
        ("p: list[str] = None", "any", '["3"]', ["3"]),
        ("%env A=1\np = 1", "any", "2", 2),
    ],
)
def test_text_is_converted_by_the_declared_type(default, declared, text, value):
    assert repr(converted(default, {"p": text}, declared)) == repr({"p": value})


@pytest.mark.parametrize(
    ("default", "declared", "given", "words"),
    [
        ("p: int = 1", "any", {"p": "1.5"}, "must be an integer"),
        ("p = 1", "integer", {"p": "1.5"}, "must be an integer"),
        ("p = True", "any", {"p": "flase"}, "true or false"),
        ("p = ''", "any", {"p": 7}, "must be a string"),
        ("p = 1", "{secret: true}", {"p": "hunter2"}, "but is a string"),
        ("p = 1", "any", {"fre": "1"}, 'Did you mean "free"'),
        ("p = 1", "any", {"computed": "1"}, 'no parameter "computed"'),
    ],
)
def test_what_is_refused(default, declared, given, words):
    with pytest.raises(WorkflowError, match=words):
        converted(default, given, declared)


def test_an_input_that_no_cell_sets_is_a_parameter_too():
    assert converted("p = 1", {"free": "4"}) == {"free": 4}
