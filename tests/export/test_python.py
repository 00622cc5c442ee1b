"""What is particular to the exported Python file: it stands alone, and reads a row as `bucket` does."""

import ast
import runpy
import subprocess
import sys

import pytest

from svmscore.export.python.module import to_python
from svmscore.formulas import expressions as ex
from tests.export.targets import bucketed


@pytest.fixture
def exported(cli, shaped_model):
    cli("recalibrate", "--model", shaped_model, "--set", "policy.max_pd=0.1", "--output", "model.json")
    cli("export", "--to", "python", "--reasons", 2, "--output", "scorer.py")
    return runpy.run_path("scorer.py")["score"]


def test_it_is_typed_and_needs_only_the_standard_library(exported):
    with open("scorer.py") as file:
        nodes = list(ast.walk(ast.parse(file.read())))
    imported = {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names}
    imported |= {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
    assert {module.split(".")[0] for module in imported} <= sys.stdlib_module_names
    checked = subprocess.run([sys.executable, "-m", "mypy", "--strict", "scorer.py"], capture_output=True, text=True)
    assert checked.returncode == 0, checked.stdout


def test_its_keys_are_the_scored_rows_columns(exported, frame, cli):
    assert list(exported(frame.iloc[0].to_dict())) == list(bucketed(cli, frame[:1], 2))


@pytest.mark.parametrize("value", ["plenty", "12%", float("inf"), "inf", True, 10**400, "1 2", [1]])
def test_what_bucket_rejects_is_an_error_that_names_the_column(value, exported, frame, cli):
    with pytest.raises(ValueError, match="income"):
        exported(frame.iloc[0].to_dict() | {"income": value})
    frame[:5].assign(income=["1", "2", str(value), "4", "5"]).to_csv("bad.csv", index=False)
    assert "income" in cli("bucket", "bad.csv", code=2).err


@pytest.mark.parametrize("value", ["$52,000.5", "5.2E+04", " 52 000 ", "(52)", "n/a", "NaN", "52-"])
def test_numbers_are_read_as_bucket_reads_them(value, exported, frame, cli):
    row = frame[:1].assign(income=value)
    assert exported(row.iloc[0].to_dict())["score"] == pytest.approx(bucketed(cli, row, 0).score[0], abs=1e-12)


def test_an_absent_key_is_no_blank(exported, frame):
    with pytest.raises(ValueError, match="housing"):
        exported(frame.iloc[0].drop("housing").to_dict())
    with pytest.raises(ValueError, match="every column"):
        exported(dict.fromkeys(frame))


def test_names_match_as_they_do_in_a_file(exported, frame):
    row = frame.iloc[0].to_dict()
    assert (
        exported({name.title().replace("_", "\n"): value for name, value in row.items()})["pd"] == exported(row)["pd"]
    )


@pytest.mark.parametrize("band", [[], ["--set", "policy.refer_pd=0.99"]], ids=["no refer band", "refer band"])
def test_a_score_on_the_limit_is_approved(band, exported, frame, cli):
    row = frame.iloc[0].to_dict()
    cli("recalibrate", "--set", f"policy.max_score={exported(row)['score']!r}", *band, "--output", "limit.json")
    cli("export", "--model", "limit.json", "--to", "python", "--output", "limit.py")
    assert runpy.run_path("limit.py")["score"](row)["decision"] == "approve"


def test_two_curves_in_one_value_keep_their_own_tables():
    x = ex.Ref("c1")
    both = ex.Sum([ex.Interpolate(x, [0.0, 1.0], [0.0, 1.0]), ex.Interpolate(x, [0.0, 1.0], [0.0, 10.0])])
    source = ex.Input("c1", "x", frozenset({""}), None, {}, ".", False)
    module = {}
    exec(to_python(ex.Program("id", [source], [("scored", {"score": both})], {"score": ex.Ref("score")}), []), module)
    assert module["score"]({"x": 0.5})["score"] == 5.5
