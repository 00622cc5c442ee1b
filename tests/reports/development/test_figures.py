"""The figures in `train --report`, each worked out again from the file with pandas."""

import html
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from svmscore.cli.main import run
from tests.support import SAMPLE, sets

COLUMNS = ["utilisation", "late_payments", "housing", "income", "flips", "spare_0"]
RULE = "{when: 'years_employed < 0.5', then: decline, code: K01, text: New job}"


def table_after(page, title):
    """As text, by the first column."""
    table = re.search(rf"<h3>{re.escape(title)}.*?</h3>.*?<table.*?</table>", page, re.DOTALL).group()
    rows = [re.findall(r"<t[dh]\b[^>]*>(.*?)</t[dh]>", row) for row in re.findall(r"<tr>(.*?)</tr>", table, re.DOTALL)]
    cells = [[html.unescape(re.sub("<.*?>", "", cell)) for cell in row] for row in rows]
    return pd.DataFrame(cells[1:], columns=cells[0]).set_index(cells[0][0])


def numbers(cells):
    return [float(cell.replace(",", "").removesuffix("%")) for cell in cells]


@pytest.fixture(scope="module")
def pack(tmp_path_factory):
    """The file's rows, the rows used with their scores, and the page."""
    folder = tmp_path_factory.mktemp("pack")
    book = pd.read_csv(SAMPLE, nrows=6000)
    late, noise = book.opened >= "2024-07-01", np.random.default_rng(0).normal(size=len(book))
    book["flips"] = (noise + np.where(book.opened < "2024", 0.8, -0.8) * book.default).round(2)
    book["default"] = book.default.astype(str).mask(book.index % 50 == 1, "").mask(book.index % 70 == 2, "open")
    book = book.join(pd.DataFrame({f"spare_{number}": noise for number in range(30)}))
    book.to_csv(folder / "book.csv", index=False)
    settings = sets(
        *(f"data.columns={COLUMNS}", "data.good=0", "data.bad=1", "data.where=loan_amount > 2000"),
        *("split.date=opened", "split.test_from=2024-07-01", "probability.folds=2"),
        *("features.cuts={utilisation: [0.2, 0.5, 0.8]}", "features.blanks={utilisation: worst}"),
        *("policy.max_pd=0.1", "policy.refer_pd=0.15", f"policy.rules=[{RULE}]"),
    )
    book_file, model = str(folder / "book.csv"), ["--model", str(folder / "m.json")]
    flags = ["--target", "default", "--method", "shaped", "--report", str(folder / "r.html")]
    assert run(["train", book_file, *flags, *model, *settings]) == 0
    used = book[(book.loan_amount > 2000) & book.default.isin(["0", "1"])].astype({"default": int})
    used = used.assign(set=np.where(late[used.index], "Test", "Train")).reset_index(drop=True)

    def scored(rows):
        rows.to_csv(folder / "used.csv", index=False)
        assert (
            run(["bucket", str(folder / "used.csv"), *model, "--reasons", "4", "--output", str(folder / "s.csv")]) == 0
        )
        return pd.read_csv(folder / "s.csv").drop(columns="id")

    used = used.join(scored(used))
    return book, used, (folder / "r.html").read_text()


def test_every_step_from_the_files_rows_to_the_models(pack):
    book, used, page = pack
    kept = book[book.loan_amount > 2000]
    steps = table_after(page, "From ")
    assert numbers(steps["Rows left"].iloc[[0, 1, -1]]) == [len(book), len(kept), len(used)]
    assert steps["Rows left out"]["Left out: the outcome is blank"] == str((kept.default == "").sum())
    assert steps["Rows left out"]['Left out: the outcome is "open"'] == str((kept.default == "open").sum())
    by_set, expected = table_after(page, "The sets"), used.groupby("set").opened
    assert dict(by_set["First date"]) == dict(expected.min()) and dict(by_set["Last date"]) == dict(expected.max())
    assert "By date: the test rows are those whose opened is 2024-07-01 or later" in page
    assert all(f"spare_{number}" in page for number in range(30)) and not re.search(r"and \d+ more", page)


def test_a_columns_bins(pack):
    _, used, page = pack
    shown = table_after(page, "utilisation: risk rises")
    bins = pd.cut(used.utilisation, [-np.inf, 0.2, 0.5, 0.8, np.inf], right=False)
    shares, measures = {}, []
    for name in ("Train", "Test"):
        counts = pd.crosstab(bins[used.set == name], used.default[used.set == name])
        good, bad, rows = counts[0] / counts[0].sum(), counts[1] / counts[1].sum(), counts.sum(axis=1)
        assert numbers(shown[f"{name} rows"]) == list(rows)
        assert numbers(shown[f"{name} rate"]) == pytest.approx(list(100 * counts[1] / rows), abs=0.051)
        assert numbers(shown[f"{name} WoE"]) == pytest.approx(list(np.log(good / bad)), abs=6e-4)
        measures.append(((good - bad) * np.log(good / bad)).sum())
        shares[name] = rows / rows.sum()
    measures.append(((shares["Test"] - shares["Train"]) * np.log(shares["Test"] / shares["Train"])).sum())
    assert "Train IV {:.3f}, Test IV {:.3f}, PSI {:.3f}.".format(*measures) in page
    assert "Imposed by the modeller: cuts at 0.2, 0.5, 0.8; blanks scored as worst." in page
    assert np.all(np.diff(numbers(shown["Effect on score"])) >= 0)


def test_a_tenth_holds_the_rows_that_its_label_says(pack):
    _, used, page = pack
    shown = table_after(page, "income")["Train rows"].drop("missing", errors="ignore")
    income = used.income[used.set == "Train"]
    for label, rows in zip(shown.index, numbers(shown), strict=True):
        ends = dict(re.findall(r"(over|up to) (\d+)", label.replace(",", "")))
        assert income.between(float(ends.get("over", "-inf")), float(ends.get("up to", "inf")), "right").sum() == rows
    assert len(shown) == 10


def test_gini_by_set_and_by_vintage(pack):
    _, used, page = pack

    def ginis(groups):
        return [2 * roc_auc_score(rows.default, rows.score) - 1 for _, rows in groups]

    overall = table_after(page, "Performance").loc[["Test", "Train"]]
    assert numbers(overall.Gini) == pytest.approx(ginis(used.groupby("set")), abs=6e-4)
    low, high = numbers(overall["95% interval"].Test.split(" to "))
    assert low < float(overall.Gini.Test) < high
    held = used[used.set == "Test"]
    resampled = ginis((seed, held.sample(frac=1, replace=True, random_state=seed)) for seed in range(300))
    assert high - low == pytest.approx(2 * 1.96 * np.std(resampled), rel=0.2)
    by_quarter = used.groupby(pd.to_datetime(used.opened).dt.to_period("Q"))
    vintages = table_after(page, "Performance by vintage")
    assert list(vintages.index) == [f"{quarter.year} Q{quarter.quarter}" for quarter in by_quarter.groups]
    assert numbers(vintages.Gini) == pytest.approx(ginis(by_quarter), abs=6e-4)
    assert numbers(vintages["Mean PD"]) == pytest.approx(list(100 * by_quarter.pd.mean()), abs=0.051)


def test_only_the_column_that_reverses_is_listed(pack):
    reversals = table_after(pack[2], "Columns whose trend reverses")
    assert list(reversals.index) == ["flips"]
    assert set(re.findall(r"\d{4}", reversals["Rises in"].flips)) == {"2023"}
    assert "2024" in reversals["Falls in"].flips and "2023" not in reversals["Falls in"].flips


def test_the_policy_is_buckets(pack):
    _, used, page = pack
    decisions = table_after(page, "Decisions").set_index("Decision", append=True)
    expected = used.groupby(["set", "decision"]).default
    assert dict(zip(decisions.index, numbers(decisions.Rows), strict=True)) == dict(expected.size())
    assert dict(zip(decisions.index, numbers(decisions.Defaults), strict=True)) == dict(expected.sum())
    rule = table_after(page, "Rules").loc["K01"]
    assert numbers(rule[["Fired", "Undecided"]]) == [
        (used.years_employed < 0.5).sum(),
        used.years_employed.isna().sum(),
    ]
    reasons = table_after(page, "Who gets each reason")
    first = used.reason_code_1.fillna(used.reason_1)[used.decision != "approve"].value_counts()
    assert numbers(reasons.First[first.index]) == list(first)
    helped = table_after(page, "What a blank is worth")
    assert "income" in helped.index and "utilisation" not in helped.index


def test_the_limitations_come_before_the_solver(pack):
    page = pack[2]
    before, _, appendix = page.partition(">Appendix: the solver</h2>")
    assert "<h3>A filter left rows out</h3>" in before and "primal" not in before and "primal" in appendix


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        (["method=scorecard", "data.date=opened"], ["<h3>The scorecard", "Performance by vintage", "At random"]),
        (["model.kernel=rbf", "split.test_size=0"], ["gives no reasons", "There are no test rows", "data.date"]),
        (["data.weight=loan_amount", "data.weight_kind=relative"], ["which is a size"]),
    ],
)
def test_other_kinds_of_model(settings, words, frame, train):
    train(frame, "data.columns=[utilisation, housing]", *settings, flags=["--report", "r.html"])
    page = Path("r.html").read_text()
    assert all(phrase in page for phrase in words) and ">nan" not in page


def test_counts_are_borrowers_throughout(frame, train, cli):
    frame = frame.assign(
        w=5, opened=frame.opened.str[:4].mask(frame.index < 30, "") + np.where(frame.index < 30, "", "-01-01")
    )
    settings = "data.weight=w", "data.weight_kind=count", "data.date=opened", "data.columns=[utilisation, debt_ratio]"
    assert "too good" in train(frame, *settings, flags=["--report", "r.html"]).notes["divided-counts"]["message"]
    page = Path("r.html").read_text()
    cited = cli("bucket", "train.csv", "--reasons", "4", "--output", "o.csv", "--format", "json").json["reasons"]
    assert numbers(table_after(page, "Who gets each reason").First) == [5 * reason["first"] for reason in cited]
    assert "150 rows have no date" in page
    assert set(table_after(page, "Performance by vintage").index) == {"2023", "2024"}


def test_the_summary_says_when_the_model_ranks_backwards(frame, train):
    late = frame.opened >= "2024-07-01"
    frame = frame.assign(utilisation=frame.utilisation.astype(float) * np.where(late, -1, 1) + late)
    settings = "data.columns=[utilisation]", "split.date=opened", "split.test_from=2024-07-01"
    train(frame, "method=scorecard", *settings, flags=["--report", "r.html"])
    assert "and 1 column." in Path("r.html").read_text() and "ranks backwards" in Path("r.html").read_text()
