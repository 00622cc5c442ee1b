"""Made-up borrowers for the demo, the tests and the simulations. No row describes a real person."""

import numpy as np

from svmscore.core.arrays import Floats
from svmscore.writing.rows import csv_text

SAMPLE_ROWS, SAMPLE_SEED = 10_000, 1
LAST_MONTH, LONGEST_LOAN = np.datetime64("2025-06"), 29  # of the sample's history
_HOUSING = {"rent": (0.42, 0.25), "mortgage": (0.38, -0.15), "own": (0.15, -0.35), "other": (0.05, 0.45)}  # share, risk
_PURPOSE = {"consolidation": (0.45, 0.05), "car": (0.22, -0.3), "home repair": (0.2, -0.1), "business": (0.13, 0.55)}


def borrowers(count: int, seed: int) -> tuple[dict[str, np.ndarray], Floats]:
    """Makes up `count` borrowers, and gives their columns and each one's true probability of default."""
    random = np.random.RandomState(seed)  # the legacy generator's stream never changes

    def category(levels: dict[str, tuple[float, float]]) -> tuple[np.ndarray, Floats]:
        shares, risks = np.array(list(levels.values())).T
        chosen = random.choice(len(levels), count, p=shares)
        return np.array(list(levels))[chosen], risks[chosen]

    strain = random.normal(size=count)  # unobserved; it ties the warning signs together
    income = np.round(np.exp(10.8 + 0.55 * random.normal(size=count) - 0.1 * strain), -2)
    amount = np.round(np.exp(9.2 + 0.7 * random.normal(size=count)) * (income / 50_000) ** 0.4, -1)
    utilisation = np.round(1.1 / (1 + np.exp(0.6 - 0.7 * strain - random.normal(size=count))), 3)
    debt_ratio = np.round(np.exp(-1.4 + 0.2 * strain + 0.5 * random.normal(size=count)), 3)
    late = random.poisson(np.exp(-1.2 + 0.7 * strain))
    years = np.round(random.gamma(1.6, 4.0, count), 1)
    lines = 1 + random.poisson(6, count)
    housing, housing_risk = category(_HOUSING)
    purpose, purpose_risk = category(_PURPOSE)
    undeclared = random.rand(count) < 0.06
    used = (utilisation - 0.42) / 0.25
    indebted = (np.log(debt_ratio) + 1.4) / 0.55
    log_odds = -3.75 + 0.75 * used + 0.4 * indebted + 0.45 * used * indebted + 1.1 * np.log1p(late)
    log_odds += 0.6 * np.log(amount / income / 0.2) - 0.05 * (years - 6) + 0.025 * (lines - 7) ** 2
    pd = 1 / (1 + np.exp(-(log_odds - 0.3 + housing_risk + purpose_risk + 0.4 * undeclared)))
    default = random.rand(count) < pd
    columns = {
        "id": np.array([f"B{number:06d}" for number in range(1, count + 1)]),
        "opened": np.datetime64("2023-01-01") + random.randint(0, 730, count),
        "income": np.where(undeclared, np.nan, income),
        "loan_amount": amount,
        "utilisation": utilisation,
        "debt_ratio": debt_ratio,
        "late_payments": late,
        "years_employed": np.where(random.rand(count) < 0.03, np.nan, years),
        "credit_lines": lines,
        "housing": housing,
        "purpose": purpose,
        "default": default.astype(int),
    }
    return columns, pd


def as_csv(columns: dict[str, np.ndarray]) -> str:
    """The columns as the text of a CSV file, with NaN as a blank."""

    def cells(values: np.ndarray) -> list[str]:
        if values.dtype.kind == "f":
            return ["" if np.isnan(value) else f"{value:.10g}" for value in values]
        return values.astype(str).tolist()

    return csv_text([list(columns), *zip(*map(cells, columns.values()), strict=True)], raw_text=True)


def sample_csv() -> str:
    """The sample borrowers, as the text of a CSV file."""
    return as_csv(borrowers(SAMPLE_ROWS, SAMPLE_SEED)[0])


def sample_history_csv() -> str:
    """The sample's loans by month, until June 2025. Its `default` is 90 days past due within twelve months."""
    columns = borrowers(SAMPLE_ROWS, SAMPLE_SEED)[0]
    random = np.random.RandomState(SAMPLE_SEED)
    defaults = columns["default"][:, None] == 1
    ages = np.arange(LONGEST_LOAN + 1)

    def for_each_loan(low: int, high: int) -> np.ndarray:
        return random.randint(low, high + 1, (SAMPLE_ROWS, 1))

    is_late_default = random.rand(SAMPLE_ROWS, 1) < 0.02
    default_age = np.where(defaults, for_each_loan(3, 12), np.where(is_late_default, for_each_loan(13, 18), 99))
    repaid_age = np.where(default_age < 99, 99, for_each_loan(6, 3 * LONGEST_LOAN))
    slips = (random.rand(SAMPLE_ROWS, len(ages)) < 0.03) & (ages > 0) & (ages != repaid_age)
    overdue = 30 * np.maximum(ages - default_age + 3, slips)
    months = columns["opened"].astype("datetime64[M]")[:, None] + ages
    loans, age = np.nonzero((ages <= np.minimum(default_age, repaid_age)) & (months <= LAST_MONTH))
    status = np.where(ages == repaid_age, "repaid", "open")
    rows = {"month": months, "dpd": overdue, "status": status}
    firsts = {"id": columns["id"][loans], "opened": columns["opened"][loans]}
    return as_csv(firsts | {name: values[loans, age] for name, values in rows.items()})
