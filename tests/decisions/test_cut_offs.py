"""`cutoff`, against plain sums over the rows, each written out as often as its weight says."""

import shlex

import numpy as np
import pandas as pd
import pytest

from tests.support import SAMPLE

MONEY = ["--exposure", "loan_amount", "--lgd", "lgd", "--margin", "0.08"]


def every_cutoff(book):
    rows, found = book.loc[book.index.repeat(book.n)], []
    for score in sorted(set(rows.score)):
        took = rows[rows.score <= score]
        at_risk, earns = took.loan_amount * took.lgd, took.loan_amount * 0.08
        loss, expected_loss = at_risk[took.default == 1].sum(), (at_risk * took.pd).sum()
        found.append(
            {
                "score": score,
                "pd": took.pd.max(),
                "points": 600 + 20 * np.log2((1 / took.pd.max() - 1) / 50),
                "rows": len(took),
                "approved": len(took) / len(rows),
            }
            | {"defaults": took.default.sum(), "bad_rate": took.default.mean(), "expected_bad_rate": took.pd.mean()}
            | {"exposure": took.loan_amount.sum(), "loss": loss, "expected_loss": expected_loss}
            | {"profit": earns[took.default == 0].sum() - loss}
            | {"expected_profit": (earns * (1 - took.pd)).sum() - expected_loss}
        )
    return pd.DataFrame(found)


def test_every_figure_and_every_target(book, ask):
    steps, found = every_cutoff(book), ask("cutoff", *MONEY).json
    for percent, cutoff in enumerate(found["cutoffs"], 1):
        assert cutoff == pytest.approx(steps[steps.approved <= percent / 100].iloc[-1].to_dict())
    assert percent == 100 and found["chosen"] == pytest.approx(steps.loc[steps.profit.idxmax()].to_dict())
    for option, figure, limit in (("approve", "approved", 0.7), ("bad-rate", "bad_rate", 0.03), ("max-pd", "pd", 0.1)):
        chosen = ask("cutoff", *MONEY, f"--{option}", limit).json["chosen"]
        assert chosen == pytest.approx(steps[steps[figure] <= limit].iloc[-1].to_dict())


def test_without_outcomes_the_pds_serve(book, ask):
    steps = every_cutoff(book)
    book.drop(columns="default").to_csv("book.csv", index=False)
    chosen = ask("cutoff", *MONEY).json["chosen"]
    assert chosen["score"] == pytest.approx(steps.score[steps.expected_profit.idxmax()])
    assert [chosen[key] for key in ("defaults", "bad_rate", "loss", "profit")] == [None] * 4
    chosen = ask("cutoff", "--bad-rate", 0.03).json["chosen"]
    assert chosen["rows"] == steps.rows[steps.expected_bad_rate <= 0.03].max()


def test_the_printed_line_stores_the_choice(book, cli):
    chosen = cli("cutoff", "book.csv", "--approve", 0.7, "--format", "json").json["chosen"]
    (line,) = (
        printed for printed in cli("cutoff", "book.csv", "--approve", 0.7).out.splitlines() if "recalibrate" in printed
    )
    words = shlex.split(line[line.index("svmscore") :])
    cli(*words[1:])
    cli("bucket", "book.csv", "--model", words[-1], "--output", "decided.csv")
    assert (pd.read_csv("decided.csv").decision == "approve").sum() == chosen["rows"]


def test_a_target_that_nothing_meets(book, ask):
    result = ask("cutoff", "--max-pd", 1e-6, code=4)
    assert result.json["chosen"] is None and "target-unmet" in result.codes


@pytest.mark.parametrize("value", [None, -5])
def test_a_blank_or_negative_exposure_is_a_bad_row(value, book, ask):
    book.assign(owed=book.loan_amount.mask(book.index == 6, value)).to_csv("book.csv", index=False)
    assert "line 8" in ask("cutoff", "--exposure", "owed", code=2).err
    kept = ask("cutoff", "--exposure", "owed", "--max-rejects", 0.01)
    assert kept.json["cutoffs"][-1]["rows"] == book.n.sum() - book.n[6] and "rejected-rows" in kept.notes


@pytest.mark.parametrize(
    "flags",
    [["--approve", 70], ["--approve", "nan"], ["--lgd", 45], ["--lgd", "x"], ["--approve", 0.5, "--max-pd", 0.1]],
)
def test_a_bad_request(flags, book, ask):
    assert flags[0] in ask("cutoff", *flags, code=2).err


@pytest.mark.parametrize(
    "command",
    [["cutoff"], ["compare", "--against-column", "income", "--higher-is", "safer"], ["recalibrate", "-o", "new.json"]],
)
def test_the_training_file_is_noted(command, book, cli):
    assert "training-file" in cli(*command, SAMPLE, "--format", "json").notes
    assert "training-file" not in cli(*command, "book.csv", "--format", "json").notes


def test_the_table_shows_a_loss_only_in_money(model, cli):
    assert "Loss" not in cli("cutoff", SAMPLE, "--model", model).out
    assert "Loss" in cli("cutoff", SAMPLE, "--model", model, "--lgd", 0.5).out
