"""Fixtures for the checks on a live book: made-up applicants, a model with a policy, and its decisions."""

import numpy as np
import pandas as pd
import pytest

from svmscore.cli.main import run
from tests.support import sets


def applicants(rows, seed):
    """Made-up applicants over two years. Car loans are larger and have a loan to value, and the base rate rises."""
    random = np.random.default_rng(seed)
    month = random.integers(24, size=rows)
    product = random.choice(["card", "loan", "car"], rows, p=[0.5, 0.3, 0.2])
    table = pd.DataFrame(
        {
            "id": [f"A{seed}-{row}" for row in range(rows)],
            "opened": (np.datetime64("2022-01") + month).astype(str),
            "bureau": random.normal(680, 60, rows).clip(300, 850).round(),
            "income": random.lognormal(10.6, 0.5, rows).round(-2),
            "usage": (100 * random.beta(2, 3, rows)).round(1),
            "arrears": random.choice(["N", "Y"], rows, p=[0.85, 0.15]),
            "product": product,
            "amount": (random.lognormal(8, 0.5, rows) * np.where(product == "car", 6, 1)).round(-1),
            "ltv": np.where(product == "car", random.uniform(0.5, 1.1, rows).round(2), np.nan),
            "base_rate": 2 + 0.25 * (month // 2),
            "fraud": (random.random(rows) < 0.04).astype(int),
            "area": random.choice(["north", "south"], rows),
        }
    )
    risk = -3 - (table.bureau - 680) / 65 - 0.8 * np.log(table.income / 40_000) + 0.03 * (table.usage - 40)
    return table.assign(default=(random.logistic(size=rows) < risk + 1.3 * (table.arrears == "Y")).astype(int))


POLICY = sets(
    "policy.max_pd=0.15",
    "data.drop=[fraud, area]",
    "policy.rules=[{when: fraud > 0, then: decline, code: K1}]",
)


@pytest.fixture(scope="session")
def live(tmp_path_factory):
    """A model that approves up to a PD of 15%, and declines fraud by a rule."""
    folder = tmp_path_factory.mktemp("vetting")
    applicants(6000, 0).to_csv(folder / "loans.csv", index=False)
    flags = ["--target", "default", *POLICY, "--model", str(folder / "live.json"), "-q"]
    assert run(["train", str(folder / "loans.csv"), *flags]) == 0
    return folder / "live.json"


@pytest.fixture
def later():
    """3,000 made-up applicants that the live model was not trained on."""
    return applicants(3000, 1)


@pytest.fixture
def decide(cli, live):
    """Scores a frame with the live model, and returns the scored rows. They are also left in decisions.csv."""

    def rows(table, using=live):
        table.to_csv("feed.csv", index=False)
        cli("bucket", "feed.csv", "--model", using, "--output", "decisions.csv", "--reasons", 1)
        return pd.read_csv("decisions.csv", keep_default_na=False).set_axis(table.index)

    return rows
