"""What a cell means, what a column is, and whether the model is any good."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from svmscore.reading.columns.cells import as_levels
from svmscore.training.synthetic import borrowers
from tests.support import sets


def test_recoded_words_are_their_numbers(frame, train, score):
    worded = frame.assign(
        late_payments=frame.late_payments.replace({"0": "None ", "1": "n/a"}), utilisation=frame.utilisation + "%"
    )
    worded.loc[0, "utilisation"], frame.loc[0, "utilisation"] = "maxed", "1"
    expected = train(frame).json["test"]
    recode = "data.recode={late payments: {none: 0, N/A: 1}, utilisation: {Maxed: 1}}"
    assert train(worded, recode).json["test"] == expected
    plain = score(worded, using="model.json")
    assert score(
        worded.replace("None ", "nil"), *sets("data.recode={late_payments: {nil: 0}}"), using="model.json"
    ).equals(plain)


@pytest.mark.parametrize("spelling", ["Orle\u0301ans", "ＯＲＬÉＡＮＳ"])
def test_levels_and_names_match_under_normalisation(spelling, frame, train, score):
    composed, other = (frame.replace("rent", word).rename(columns={"housing": word}) for word in ("Orléans", spelling))
    train(composed)
    expected = score(composed, using="model.json")
    assert score(other, using="model.json").equals(expected)
    train(composed.mask((composed == "Orléans") & (frame.index % 2 == 0)[:, None], spelling))
    assert score(composed, using="model.json").score.to_numpy() == pytest.approx(expected.score)


def test_a_cell_that_matches_a_saved_level_keeps_it():
    saved = {"orléans", "orle\u0301ans", ".00"}
    levels = as_levels(pa.array(["Orléans", "Orle\u0301ans", ".00", "ΒΟΛΟΣ"]), frozenset(), saved | {"βολοσ"})
    assert [levels.names[code] for code in levels.codes] == ["orléans", "orle\u0301ans", ".00", "βολοσ"]


def test_a_bare_zero_is_a_label(frame, train):
    assert (
        train(frame.assign(default=frame.default.map({"0": ".00", "1": "1.00"}))).json["model_id"]
        == train(frame).json["model_id"]
    )


def test_rows_that_bucket_rejects_are_not_trained_on(frame, train):
    empty = frame.head(10).assign(id=[f"E{i}" for i in range(10)], **dict.fromkeys(frame.columns[2:-1], ""))
    found = train(pd.concat([empty, frame])).json
    assert found["left_out"]["rows"] == 10 and found["model_id"] == train(frame).json["model_id"]


def test_roles_are_judged_by_name_and_values(frame, train):
    random, days = np.random.default_rng(0), pd.to_datetime(frame.opened)
    left_out = {
        "cohort": days.dt.strftime("%Y%m"),
        "closed": days.dt.strftime("%Y%m%d").mask(frame.index % 3 == 0, "99999999"),
        "start_date": (days - pd.Timestamp("1899-12-30")).dt.days,
        "deal": 7000 + random.integers(1, 9, 2000).cumsum(),
        "Account": 10**7 + random.permutation(90_000)[:2000],
    }
    kept = {
        "limit": random.integers(199_000, 203_000, 2000),
        "balance": np.sort(random.choice(np.unique(random.lognormal(11, 1, 5000).round()), 2000, replace=False)),
        "loan": random.integers(1000, 9999, 2000) * 10,
        "id_checked": frame.index % 2,
        "postal_code": frame.index % 7,
    }
    result = train(frame.assign(**left_out, **kept), "model.kernel=linear")
    assert (
        set(result.json["left_out"]["columns"]) == {"id", "opened", *left_out}
        and result.notes["code-as-number"]["column"] == "postal_code"
    )
    assert train(frame.assign(**left_out), "data.columns=[cohort, deal, utilisation]").json["columns"] == [
        "utilisation",
        "cohort",
        "deal",
    ]


QUALITY = {"no-skill", "overfit", "possible-leak"}


@pytest.mark.parametrize("seed", range(6))
def test_sound_data_gets_no_note_on_quality(seed, train):
    assert not QUALITY & set(
        train(pd.DataFrame(borrowers(4000, seed)[0]), f"method={('classic', 'shaped')[seed % 2]}").notes
    )


def test_bad_models_get_a_note_and_deny_stops_on_it(frame, train):
    random = np.random.default_rng(0)
    for code, table in {
        "overfit": frame.join(pd.DataFrame(random.random((2000, 20))).add_prefix("x")),
        "unused-setting": frame,
    }.items():
        assert code in train(table, "features.numeric=rank", "data.special={housing: [1]}").notes
        Path("model.json").unlink()
        stopped = train(
            table, "features.numeric=rank", "data.special={housing: [1]}", flags=["--deny", code, "--quiet"], code=4
        )
        assert f"note [{code}]" in stopped.err and not Path("model.json").exists()
    train(frame, flags=["--deny", "no-skill", "--deny", "left-out-columns:other"])
    assert "Did you mean" in train(frame, flags=["--deny", "overfits"], code=2).err


def test_validate_on_noise_and_on_the_training_file(frame, train, cli):
    noise = pd.DataFrame(borrowers(6000, 5)[0]).assign(default=np.random.default_rng(1).random(6000) < 0.1)
    train(noise[:3000], "probability.folds=5")
    assert "training-file" in cli("validate", "train.csv", "--deny", "training-file", code=4).err
    noise[3000:].to_csv("later.csv", index=False)
    found = cli("validate", "later.csv", "--format", "json", code=None)
    assert found.json["status"] != "green" and "no-skill" in found.codes and "training-file" not in found.notes


def test_a_last_line_that_may_be_cut_and_an_option_given_twice(frame, model, cli):
    Path("a.csv").write_text(frame.to_csv(index=False))
    assert "unended-line" not in cli("bucket", "a.csv", "--model", model, "--format", "json").notes
    twice = sets("data.encoding=x", "data.encoding=utf8")
    assert "given twice" in cli("bucket", "a.csv", "--model", model, *twice, code=2).err
    cli("export", "--to", "sql", "--model", "x", "--model", model, "-o", "o", code=2)
    Path("a.csv").write_text(frame.to_csv(index=False).rstrip())
    cli("bucket", "a.csv", "--model", model, "-o", "o", "--deny", "unended-line", code=4)
    assert not Path("o").exists()
