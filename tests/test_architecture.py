import ast

from tests.support import ROOT

# A module may import only from its own layer or those after it.
LAYERS = (
    "__main__ cli estimator render workflows fitting export model risk svm features tables config notices "
    "progress record arrays errors"
).split()


def test_imports_point_one_way():
    package = ROOT / "svmscore"
    for path in set(package.rglob("*.py")) - {package / "__init__.py"}:
        own = path.relative_to(package).parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("svmscore."):
                assert LAYERS.index(node.module.split(".")[1]) >= LAYERS.index(own), f"{path} imports {node.module}"
