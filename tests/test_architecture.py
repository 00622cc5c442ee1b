"""The rules of docs/architecture.md."""

import ast
import re

import svmscore
from tests.support import ROOT

PACKAGE = ROOT / "svmscore"
SOURCES = sorted(set(PACKAGE.rglob("*.py")) - {PACKAGE / "__init__.py"})
# A module may import only from its own layer or those after it.
LAYERS = (
    "__main__ cli commands estimator export reports decisions monitoring batch training book outcomes model risk svm "
    "features formulas reading writing config core __version__"
).split()


def imported_layers(source):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import | ast.ImportFrom):
            assert not getattr(node, "level", 0), "imports are absolute"
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            paths = ((prefix + alias.name).split(".") for alias in node.names)
            yield from (path[1] for path in paths if path[0] == "svmscore")


def lines_matching(pattern):
    return [
        f"{path.name}: {line}" for path in SOURCES for line in path.read_text().splitlines() if re.search(pattern, line)
    ]


def test_imports_point_one_way():
    for path in SOURCES:
        importer = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        for layer in imported_layers(path.read_text()):
            assert LAYERS.index(layer) >= LAYERS.index(importer), f"{path} imports {layer}"


def test_every_form_of_import_is_seen():
    source = "import svmscore.cli\nfrom svmscore import reports\ndef f():\n  from svmscore.model.file import read_model"
    assert list(imported_layers(source)) == ["cli", "reports", "model"]


def test_few_lines_ask_which_task_it_is():
    asking = lines_matching(
        r'[=!]= "(regression|classification)"|isinstance\(.*(Risk|Regression)Model|\.regression\b(?!\()'
    )
    assert 0 < len(asking) <= 10, asking


def test_few_lines_go_untyped():
    assert len(untyped := lines_matching(r"\bAny\b(?! [a-z])")) < 50, untyped


def test_the_public_names_are_shown_and_documented():
    assert dir(svmscore) == sorted(svmscore.__all__) and (PACKAGE / "py.typed").exists()
    for estimator in (svmscore.SVMScorer, svmscore.SVMRegressor):
        assert all(f"\n{name} : " in estimator.__doc__ for name in estimator().get_params())
