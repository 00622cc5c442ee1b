"""Fixtures for a model in use: a live model, later applicants, and its decisions on them."""

import pytest

from svmscore.cli.main import run
from tests.support import loan_book


@pytest.fixture(scope="session", params=["classic", "scorecard"])
def live(request, tmp_path_factory):
    """A model that approves up to a PD of 15%."""
    folder = tmp_path_factory.mktemp("live")
    loan_book(5000).to_csv(folder / "loans.csv", index=False)
    flags = ["--target", "default", "--method", request.param, "--set", "policy.max_pd=0.15", "-q"]
    assert run(["train", str(folder / "loans.csv"), *flags, "--model", str(folder / "live.json")]) == 0
    return folder / "live.json"


@pytest.fixture
def later():
    """2,500 made-up loans that the live model was not trained on."""
    return loan_book(2500, seed=1)


@pytest.fixture
def decide(cli, live):
    """Scores a frame with the live model, and returns the scored rows."""
    import pandas as pd

    def rows(table, *flags, using=live):
        table.to_csv("feed.csv", index=False)
        cli("bucket", "feed.csv", "--model", using, "--output", "decided.csv", *flags)
        return pd.read_csv("decided.csv", keep_default_na=False)

    return rows
