"""The public credit data sets, found through SVMSCORE_DATA, and generated stand-ins for them."""

import os
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import csv as arrow_csv

from svmscore.config.loading import build_settings
from svmscore.config.schema import Settings
from svmscore.training.synthetic import as_csv, borrowers

FOLDER = Path(os.environ.get("SVMSCORE_DATA", Path(__file__).parents[2] / "shared" / "data"))
SETS: dict[str, dict[str, Any]] = {
    "gmsc": {"data.target": "SeriousDlqin2yrs"},
    "taiwan": {"data.target": "default_payment_next_month"},
    "hmeq": {"data.target": "BAD"},
    "heloc": {"data.target": "RiskPerformance"},
    "germancredit": {"data.target": "creditability"},
    "polish_5year": {"data.target": "class"},
    "homecredit": {"data.target": "bad"},
}
MORE = (
    "thomas pakdd2010 polish_1year auto_accepts sas_cs_accepts kaggle_credit_risk vub_romania superlender bondora "
    "lendingclub2018 mortgage_dcr sba_ca taiwan_firms us_listed us_compustat greene_cards europe_sme prosper pakdd2009 "
    "india_firms peru_micro russia_bank"
).split()
FIRST_SETS = tuple(SETS)  # enough where a benchmark is slow
SETS |= {name: {"data.target": "bad"} for name in MORE}


def path_of(name: str) -> Path:
    path = next(FOLDER.rglob(f"{name}.csv*"), None)
    if path is None:
        raise SystemExit(f"{name} is missing. Point SVMSCORE_DATA at the folder of data sets; see docs/benchmarks.md.")
    return path


def real(name: str, **values: Any) -> Settings:
    return build_settings({"data.path": str(path_of(name))} | SETS[name] | values)


def generated(rows: int, folder: Path) -> Settings:
    path = folder / f"generated_{rows}.csv"
    path.write_text(as_csv(borrowers(rows, seed=rows)[0]))
    return build_settings({"data.path": str(path), "data.target": "default"})


def bureau(rows: int, columns: int, folder: Path) -> Settings:
    """A wide file from a dozen latent factors. A third of its columns are skewed, and a fifth are 20% blank."""
    random = np.random.default_rng(0)
    factors = random.standard_normal((12, rows))
    risk = random.normal(0, 0.35, 12) @ factors + 0.3 * factors[0] * factors[1] + 0.4 * np.abs(factors[2])
    table = {"default": (random.random(rows) < 1 / (1 + np.exp(3.2 - risk))).astype(int)}
    for column in range(columns):
        loadings = random.standard_normal(12) * (random.random(12) < 0.2) + np.eye(12)[column % 12]
        values = (loadings @ factors + random.standard_normal(rows)) / np.sqrt(loadings @ loadings + 1)
        values = (np.exp(values) if column % 3 == 0 else values).round(4)
        table[f"x{column + 1}"] = pa.array(values, mask=(random.random(rows) < 0.2) & (column % 5 == 0))
    path = folder / f"bureau_{rows}_{columns}.csv"
    arrow_csv.write_csv(pa.table(table), path)
    return build_settings({"data.path": str(path), "data.target": "default", "split.test_size": 0})


def wide(rows: int, columns: int, folder: Path) -> Settings:
    """A bureau's attributes: noisy views of a dozen latent factors, five of which drive the defaults."""
    random = np.random.default_rng(0)
    factors = random.normal(size=(rows, 12))
    loadings = random.normal(size=(12, columns)) * (random.random((12, columns)) < 0.2)
    values = factors @ loadings + random.normal(size=(rows, columns))
    values[:, ::3] = np.exp(values[:, ::3] / 2)
    log_odds = 0.55 * factors[:, :5].sum(axis=1) - 2.7
    table = {f"x{column}": values[:, column].round(3) for column in range(columns)}
    table["default"] = (random.random(rows) < 1 / (1 + np.exp(-log_odds))).astype(int)
    path = folder / f"wide{columns}.csv"
    arrow_csv.write_csv(pa.table(table), path)
    return build_settings({"data.path": str(path), "data.target": "default"})


def enlarged_gmsc(rows: int, folder: Path) -> Settings:
    """gmsc's rows drawn again and again. Amounts are jittered; counts, special codes and blanks stay as they are."""
    random = np.random.default_rng(0)
    real_rows = arrow_csv.read_csv(path_of("gmsc")).drop_columns([""])
    drawn = real_rows.take(random.integers(len(real_rows), size=rows))
    for name, digits in (("RevolvingUtilizationOfUnsecuredLines", 9), ("DebtRatio", 9), ("MonthlyIncome", 0)):
        values = (drawn[name].to_numpy() * random.normal(1, 0.01, rows)).round(digits)
        drawn = drawn.set_column(drawn.column_names.index(name), name, pa.array(values, mask=np.isnan(values)))
    path = folder / f"gmsc_{rows}.csv"
    arrow_csv.write_csv(drawn, path)
    return build_settings({"data.path": str(path)} | SETS["gmsc"])


def ratio(value: float) -> str:
    return f"{value:,.0f}" if value >= 10 else f"{value:.2f}"


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_header(*names: str) -> None:
    print()
    print_row(*names)
    print_row(*["---"] * len(names))
