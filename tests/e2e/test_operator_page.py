"""docs/operators.md says what the program does."""

from onnx import TensorProto, helper
from scripts.document_operators import PAGE, READ_AS, find_missing, list_operators, render
from tests.e2e.graphs import save_model
from tests.e2e.support import PROGRAM, edgewise, error_of


def test_the_page_is_current():
    assert PAGE.read_text() == render(list_operators(PROGRAM)), "run `python -m scripts.document_operators`"


def test_the_text_lists_the_same_operators():
    rows = edgewise("operators").stdout.splitlines()[1:]
    assert [row.split()[0] for row in rows] == [operator["name"] for operator in list_operators(PROGRAM)]


def is_refused_by_name(domain, name, tmp_path):
    """The node reads a value that nothing defines, so the import always fails."""
    output = helper.make_tensor_value_info("y", TensorProto.FLOAT, None)
    graph = helper.make_graph([helper.make_node(name, ["x"], ["y"], domain=domain)], "probe", [], [output])
    model = save_model(helper.make_model(graph), tmp_path / "model.onnx")
    return f"{name} is not supported" in error_of("compile", model, "-o", tmp_path / "model.engine")


def test_import_refuses_just_what_the_page_calls_unsupported(tmp_path):
    for domain, names in find_missing(list_operators(PROGRAM)).items():
        assert [name for name in names if not is_refused_by_name(domain, name, tmp_path)] == []
    assert [name for name in READ_AS if is_refused_by_name("", name, tmp_path)] == []
