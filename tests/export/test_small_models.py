"""Small random models, where a list of one item or of none can trip a writer, give `bucket`'s rows."""

import json

import numpy as np
import pytest

from tests.support import loan_book, saved, sets

pytestmark = pytest.mark.filterwarnings("ignore::svmscore.SvmscoreWarning")
RULES = ["arrears >= 2", "home = 'rent' AND model.pd > 0.1", "model.group >= 6", "income < 15000"]


@pytest.mark.parametrize("seed", range(10))
def test_a_small_model(seed, once, agrees):
    random = np.random.default_rng(seed)
    columns = ["usage", *random.choice(["arrears", "income", "home"], seed % 3, replace=False)]
    rules = [
        {"when": str(when), "then": str(random.choice(["decline", "refer"])), "code": f"K{place}"}
        for place, when in enumerate(random.choice(RULES, random.integers(3), replace=False))
    ]
    policy = {"max_pd": 0.12, "rules": rules}
    if random.random() < 0.5:
        policy["refer_pd"] = 0.18
    if random.random() < 0.5:
        policy["offers"] = {"limit": "income - 20000"}
    settings = [f"data.columns=[{', '.join(columns)}]", f"method={random.choice(['classic', 'shaped', 'scorecard'])}"]
    settings += [f"policy={json.dumps(policy)}"] * (seed % 5 != 4)
    once(
        ("small", seed),
        saved(loan_book(1500, seed), "loans.csv"),
        "--target",
        "default",
        *sets(*settings, "allow=[no-skill]"),
    )

    rows = loan_book(150, seed + 100).drop(columns=["default", "age"])
    rows["income"] = rows.income.mask(rows.index % 15 == 0)
    if len(columns) > 1:
        rows["usage"] = rows.usage.mask(rows.index % 15 == 1)
    for target in ("python", "sqlite", "duckdb"):
        agrees(target, rows, reasons=int(random.integers(1, 4)) if seed else 1)
