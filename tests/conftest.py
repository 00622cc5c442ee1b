import gc
import json
from dataclasses import dataclass

import pandas as pd
import pytest

from svmscore.cli.main import run
from tests.support import SAMPLE, sets


def pytest_collection_finish():
    """As the program itself does, or each collection would search every library that the tests have imported."""
    gc.set_threshold(100_000)
    gc.freeze()


@dataclass
class Result:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def codes(self):
        return [each["code"] for each in self.json["warnings"]]

    @property
    def notes(self):
        return {each["code"]: each for each in self.json["notes"]}


@pytest.fixture
def cli(tmp_path, monkeypatch, capfd):
    """Runs a command in an empty folder, and checks its exit code."""
    monkeypatch.chdir(tmp_path)

    def invoke(*arguments, code=0):
        capfd.readouterr()
        result = Result(run([str(each) for each in arguments]), *capfd.readouterr())
        assert code in (result.code, None), result.err
        assert "Traceback" not in result.err
        return result

    return invoke


@pytest.fixture
def frame():
    """The first 2,000 sample borrowers, as text."""
    return pd.read_csv(SAMPLE, dtype=str, keep_default_na=False, nrows=2000)


@pytest.fixture
def train(cli):
    """Saves a frame, trains on it quickly, and returns the result with its JSON."""

    def fit(table, *settings, flags=(), code=0):
        table.to_csv("train.csv", index=False)
        own = [*settings, *map(str, flags)]
        takes_folds = not any(each.startswith(("probability.folds=", "task=regression")) for each in own)
        assignments = sets(*(["probability.folds=2"] if takes_folds else []), *settings)
        return cli("train", "train.csv", "--target", "default", "--format", "json", *assignments, *flags, code=code)

    return fit


@pytest.fixture
def score(cli, model):
    """Saves a frame, scores it, and returns the scored rows."""
    exact = dict.fromkeys(["score", "pd", "group_pd"], float)

    def bucket(table, *flags, using=model):
        table.to_csv("new.csv", index=False)
        cli("bucket", "new.csv", "--model", using, "--output", "scored.csv", *flags)
        return pd.read_csv("scored.csv", keep_default_na=False, dtype={"id": str, "model_id": str}, converters=exact)

    return bucket


def _trained(folder, *flags):
    assert run(["train", str(SAMPLE), "--target", "default", "--model", str(folder / "model.json"), "-q", *flags]) == 0
    return folder / "model.json"


@pytest.fixture(scope="session")
def model(tmp_path_factory):
    """The default model of the whole sample."""
    return _trained(tmp_path_factory.mktemp("model"))


@pytest.fixture(scope="session")
def shaped_model(tmp_path_factory):
    return _trained(tmp_path_factory.mktemp("shaped"), "--method", "shaped")
