from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pytest

from svmscore import load
from svmscore.cli.main import run
from tests.support import loan_book, sets

RULE = "policy.rules=[{when: arrears >= 4, then: decline, code: K01}]"


@dataclass
class Year:
    """A live card, and its applications over twelve months. `rows` has their true outcomes and the card's outputs."""

    model: Path
    rows: pd.DataFrame

    @property
    def applications(self):
        return self.rows[["id", "month", "age", "usage", "arrears", "income", "home"]]

    @property
    def is_approved(self):
        return self.rows.decision == "approve"

    def save(self, booked=None, **changes):
        """As apps.csv and booked.csv."""
        self.applications.to_csv("apps.csv", index=False)
        chosen = self.is_approved if booked is None else booked
        self.rows.assign(**changes)[chosen][["id", "default"]].to_csv("booked.csv", index=False)
        return ["apps.csv", "--outcomes", "booked.csv", "--format", "json"]


@pytest.fixture(scope="session")
def year(tmp_path_factory):
    folder = tmp_path_factory.mktemp("year")
    loan_book(6000).rename_axis("id").to_csv(folder / "loans.csv")
    flags = ["--target", "default", "--method", "scorecard", *sets("policy.max_pd=0.13", RULE), "-q"]
    assert run(["train", str(folder / "loans.csv"), *flags, "--model", str(folder / "live.json")]) == 0
    rows = loan_book(6000, seed=1)
    rows = rows.assign(
        id=[f"A{each}" for each in rows.index], month=[f"2025-{1 + each % 12:02}" for each in rows.index]
    )
    return Year(folder / "live.json", rows.join(load(folder / "live.json").score_frame(rows)))
