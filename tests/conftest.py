"""Fixtures for all the tests: running commands, the sample borrowers, and ready-trained models."""

import gc
import json
import shutil
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from svmscore import load
from svmscore.cli.main import run
from tests.support import SAMPLE, loan_book, sets


def pytest_collection_finish():
    """Makes garbage collection rare, and spares it what is already imported.

    The program does so too. Otherwise each collection would search every library that the tests have imported.
    """
    gc.set_threshold(100_000)
    gc.freeze()


@dataclass
class Result:
    """A finished command's exit code, standard output and standard error."""

    code: int
    out: str
    err: str

    @property
    def json(self):
        """The standard output, parsed as JSON."""
        return json.loads(self.out)

    @property
    def codes(self):
        """The codes of the warnings, in order."""
        return [warning["code"] for warning in self.json["warnings"]]

    @property
    def notes(self):
        """The notes, by their codes."""
        return {note["code"]: note for note in self.json["notes"]}


@pytest.fixture
def cli(tmp_path, monkeypatch, capfd):
    """Runs a command in an empty folder, and checks its exit code."""
    monkeypatch.chdir(tmp_path)

    def invoke(*arguments, code=0):
        capfd.readouterr()
        result = Result(run([str(argument) for argument in arguments]), *capfd.readouterr())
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
        words = [*settings, *map(str, flags)]
        takes_folds = not any(word.startswith(("probability.folds=", "task=regression")) for word in words)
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
    """Trains on the whole sample, and returns the path of the model file in `folder`."""
    assert run(["train", str(SAMPLE), "--target", "default", "--model", str(folder / "model.json"), "-q", *flags]) == 0
    return folder / "model.json"


@pytest.fixture(scope="session")
def model(tmp_path_factory):
    """The default model of the whole sample."""
    return _trained(tmp_path_factory.mktemp("model"))


@pytest.fixture(scope="session")
def shaped_model(tmp_path_factory):
    """The model of the whole sample by the shaped method."""
    return _trained(tmp_path_factory.mktemp("shaped"), "--method", "shaped")


@pytest.fixture
def book(cli, shaped_model):
    """A book of 900 loans with weights, ties and unknown outcomes.

    It is saved as book.csv, and the shaped model as model.json. The frame has the scores too.
    """
    shutil.copy(shaped_model, "model.json")
    random = np.random.default_rng(1)
    book = pd.read_csv(SAMPLE, nrows=500).sample(900, replace=True, random_state=random).reset_index(drop=True)
    book = book.assign(id=range(900), n=random.integers(1, 4, 900), lgd=random.uniform(0.2, 0.9, 900).round(2))
    book["default"] = book.default.mask(random.random(900) < 0.1)
    book["band"] = pd.cut(book.utilisation, [-1, 0.2, 0.4, 0.7, 9], labels=list("ABCD")).astype(object)
    book.to_csv("book.csv", index=False)
    scored = load("model.json").score_frame(book)
    return book.assign(score=scored.score, pd=scored.pd, group=scored.group)


@pytest.fixture
def ask(cli):
    """Runs a command on book.csv, weighted by its column `n`, with JSON output."""

    def run(command, *flags, **options):
        return cli(command, "book.csv", "--set", "data.weight=n", "--format", "json", *flags, **options)

    return run


RULE = "policy.rules=[{when: arrears >= 4, then: decline, code: K01}]"


@dataclass
class Year:
    """A live card, and its applications over twelve months. `rows` has their true outcomes and the card's outputs."""

    model: Path
    rows: pd.DataFrame

    @property
    def applications(self):
        """The rows as they were known at application, with no outcome and no output of the card."""
        return self.rows[["id", "month", "age", "usage", "arrears", "income", "home"]]

    @property
    def is_approved(self):
        """Whether the card approves each row."""
        return self.rows.decision == "approve"

    def save(self, booked=None, **changes):
        """Writes apps.csv and booked.csv, and returns the arguments that give them to a command.

        The booked loans are the approved ones, unless `booked` picks others.
        """
        self.applications.to_csv("apps.csv", index=False)
        chosen = self.is_approved if booked is None else booked
        self.rows.assign(**changes)[chosen][["id", "default"]].to_csv("booked.csv", index=False)
        return ["apps.csv", "--outcomes", "booked.csv", "--format", "json"]


@pytest.fixture(scope="session")
def year(tmp_path_factory):
    """A `Year` of 6,000 applications, for a card that approves up to a PD of 13% and has one decline rule."""
    folder = tmp_path_factory.mktemp("year")
    loan_book(6000).rename_axis("id").to_csv(folder / "loans.csv")
    flags = ["--target", "default", "--method", "scorecard", *sets("policy.max_pd=0.13", RULE), "-q"]
    assert run(["train", str(folder / "loans.csv"), *flags, "--model", str(folder / "live.json")]) == 0
    rows = loan_book(6000, seed=1)
    rows = rows.assign(id=[f"A{row}" for row in rows.index], month=[f"2025-{1 + row % 12:02}" for row in rows.index])
    return Year(folder / "live.json", rows.join(load(folder / "live.json").score_frame(rows)))
