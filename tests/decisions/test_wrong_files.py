"""Well-formed files that are wrong, given to the commands that decide who gets a loan."""

import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest

from svmscore import load
from svmscore.cli.main import run
from tests.support import loan_book, sets

RECENT = loan_book(4000, 1)
BROKEN = {
    "out-of-range": RECENT.assign(usage=RECENT.usage * 100),
    "feed-blank": RECENT.assign(usage=np.nan),
    "special-codes": RECENT.assign(income=RECENT.income.mask(RECENT.index % 2 == 0, 9999999)),
}


@pytest.fixture(scope="session")
def lending_model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("guard")
    loan_book(4000).to_csv(folder / "train.csv", index=False)
    settings = sets("policy.max_pd=0.15", "data.special={income: [9999999]}", "method=shaped")
    assert not run(
        ["train", str(folder / "train.csv"), "--target", "default", "--model", str(folder / "m.json"), *settings]
    )
    return folder / "m.json"


@pytest.fixture
def on(cli, lending_model):
    shutil.copy(lending_model, "model.json")

    def ask(table, command, *flags, **options):
        table.to_csv("data.csv", index=False)
        return cli(command, "data.csv", "--format", "json", *flags, **options)

    return ask


@pytest.mark.parametrize("code", BROKEN)
def test_a_broken_feed_writes_no_live_model(code, on):
    assert code in on(BROKEN[code], "recalibrate", "-o", "new.json", code=4).codes
    assert not Path("new.json").exists()
    on(BROKEN[code], "recalibrate", "-o", "new.json", "--allow", code, "--allow", "immature-outcomes")


@pytest.mark.parametrize("code", BROKEN)
def test_every_decision_command_sees_a_broken_feed(code, on):
    stopped = on(BROKEN[code], "cutoff", "--approve", 0.8, code=4)
    assert code in stopped.codes and stopped.json["command"] is None
    assert code in on(BROKEN[code], "fairness", "--by", "home", code=4).codes
    assert code in on(BROKEN[code], "compare", "--against-column", "age", "--higher-is", "safer", code=4).codes


def test_a_sound_file_passes(on):
    on(RECENT, "recalibrate", "-o", "new.json", "--strict")
    on(RECENT, "cutoff", "--bad-rate", 0.08, "--strict")


@pytest.mark.parametrize("outcomes", [1 - RECENT.default, RECENT.default.sample(frac=1, random_state=0).to_numpy()])
def test_outcomes_that_the_scores_do_not_rank(outcomes, on):
    assert on(RECENT.assign(default=outcomes), "recalibrate", "-o", "new.json", code=4).codes == ["unranked-outcomes"]


def test_the_declined_have_no_outcome(on):
    declined = (RECENT.arrears >= 2) | (RECENT.usage > 0.6)
    thin = on(RECENT.assign(default=RECENT.default.mask(declined)), "cutoff", "--bad-rate", 0.09)
    whole = on(RECENT, "cutoff", "--bad-rate", 0.09).json["chosen"]["approved"]
    assert "thin-outcomes" in thin.notes and thin.json["chosen"]["approved"] == pytest.approx(whole, abs=0.06)


def test_a_special_code_is_no_exposure(on):
    coded, money = RECENT.assign(income=RECENT.income.mask(RECENT.index < 20, 9999999)), ["--exposure", "income"]
    assert "special code" in on(coded, "cutoff", *money, code=2).err
    assert (
        on(coded, "cutoff", *money, "--max-rejects", 0.01).json["cutoffs"][-1]["exposure"] == RECENT.income[20:].sum()
    )


@pytest.mark.parametrize(("margin", "codes"), [("4", ["percent-like"]), ("4%", []), ("0.04", [])])
def test_a_margin_in_percent(margin, codes, on):
    assert on(RECENT, "cutoff", "--margin", margin, code=4 if codes else 0).codes == codes


def test_the_printed_policy_does_what_cutoff_says(on, cli):
    gaps = RECENT.assign(income=RECENT.income.mask(RECENT.index % 10 == 0))
    cli("recalibrate", *sets("policy.required=income"), "-o", "required.json")
    found = on(gaps, "cutoff", "--approve", 0.8, "--model", "required.json").json
    cli(*shlex.split(found["command"])[1:])
    scored = load("required-policy.json").score_frame(gaps)
    assert scored.decision.value_counts(normalize=True).to_dict() == pytest.approx(found["policy"])
    limit = found["command"].split("max_score=")[1].split()[0]
    assert len(limit) < 10 and np.abs(scored.score - float(limit)).min() > 1e-9


def test_max_pd_is_inclusive(on):
    pds = np.sort(load("model.json").predict_pd(RECENT))
    assert on(RECENT, "cutoff", "--max-pd", repr(float(pds[2000]))).json["chosen"]["rows"] == (pds <= pds[2000]).sum()


def test_a_special_code_in_a_required_column_is_not_referred(on, cli):
    cli("recalibrate", *sets("policy={max_pd: 1, required: [income]}"), "-o", "required.json")
    rows = RECENT[:2].assign(income=[9999999, np.nan])
    assert list(load("required.json").score_frame(rows).decision) == ["approve", "refer"]


def test_grades_rank_in_natural_order(on):
    grades = (1 + RECENT.usage * 12).astype(int)
    rival = ["--against-column", "grade", "--higher-is"]
    as_text = on(RECENT.assign(grade="G" + grades.astype(str)), "compare", *rival, "riskier")
    assert (
        as_text.json["against_auc"] == on(RECENT.assign(grade=grades), "compare", *rival, "riskier").json["against_auc"]
    )
    assert "rival-order" not in as_text.notes
    assert "rival-order" in on(RECENT.assign(grade=grades), "compare", *rival, "safer", code=4).codes


def test_a_panel_is_no_surer_of_fairness_than_its_borrowers(on):
    def lows(table):
        return [
            segment["ratio_low"]
            for segment in on(table, "fairness", "--by", "home", *sets("data.id=id")).json["segments"]
        ]

    once = RECENT[:600].assign(id=range(600))
    assert lows(once.loc[once.index.repeat(6)]) == pytest.approx(lows(once))


def test_the_id_covers_how_cells_are_read(train):
    book = loan_book(800)
    assert train(book).json["model_id"] != train(book, "data.missing=[999]").json["model_id"]
