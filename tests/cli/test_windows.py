"""What can be tested, on any system, of the paths that only Windows takes."""

from pathlib import Path
from types import SimpleNamespace

from svmscore.cli.main import with_patterns_expanded
from svmscore.core import errors


def test_a_remedy_is_quoted_for_cmd(monkeypatch):
    monkeypatch.setattr(errors, "os", SimpleNamespace(name="nt"))
    assert errors.set_option("data.drop", ["a b"]) == '--set "data.drop=[""a b""]"'


def test_patterns_are_expanded(cli):
    for name in ("b.csv", "a.csv"):
        Path(name).touch()
    assert with_patterns_expanded(["*.csv", "--where", "a * b > 1"]) == ["a.csv", "b.csv", "--where", "a * b > 1"]
