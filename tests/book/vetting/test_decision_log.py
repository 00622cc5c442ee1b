"""`validate --decisions`: what was really decided, and whether the model decides the same again."""

import pytest

from tests.support import saved, sets

JSON = ["--format", "json"]


@pytest.fixture
def log(later, decide):
    return decide(later)


def validate(cli, model, *flags, code=0):
    return cli("validate", "feed.csv", "--model", model, *flags, *JSON, code=code)


def test_the_counts_stay_true_after_the_policy_changes(live, later, log, cli):
    is_booked = (log.decision == "approve") | (log.index % 100 == 0)
    flags = ["--outcomes", saved(later[is_booked][["id", "default"]], "booked.csv")]
    cli("recalibrate", "--model", live, *sets("policy.max_pd=0.05", "policy.rules=[]"), "-o", "strict.json")
    assert validate(cli, "strict.json", *flags).json["book"]["overrides"] > 300
    book = validate(cli, "strict.json", *flags, "--decisions", "decisions.csv").json["book"]
    assert book["decisions"] == {"refer": 0} | log.decision.value_counts().to_dict()
    assert book["rules"] == {"K1": later.fraud.sum()}
    assert book["overrides"] == (is_booked & (log.decision == "decline")).sum()
    assert book["replay"]["rows"] == 0


def test_the_replay_is_red_if_a_decision_differs(live, log, cli):
    assert validate(cli, live, "--decisions", "decisions.csv").json["book"]["replay"] == {
        "rows": len(log),
        "differ": 0,
        "newly_referred": 0,
    }
    wrong = log[log.decision == "decline"][:2].assign(decision="APPROVE")
    flags = ["--decisions", "decisions.csv", "--decisions", saved(wrong, "later.csv")]
    found = validate(cli, live, *flags, code=4).json
    assert found["book"]["replay"]["differ"] == 2
    assert found["findings"][0]["check"] == "replay"
    assert wrong.id.iloc[1] in found["findings"][0]["finding"]
    validate(cli, live, *flags[2:], *flags[:2])  # an id's last entry counts


def test_a_far_number_that_was_once_approved_is_counted_apart(live, later, log, cli):
    row = log.index[log.decision == "approve"][0]
    saved(later.assign(bureau=later.bureau.mask(later.index == row, 999)), "feed.csv")
    replay = validate(cli, live, "--decisions", "decisions.csv").json["book"]["replay"]
    assert (replay["differ"], replay["newly_referred"]) == (0, 1)


def test_a_bare_log_that_lacks_some_rows(live, log, cli):
    result = validate(cli, live, "--decisions", saved(log[100:][["id", "decision"]], "bare.csv"), "--by", "product")
    assert sum(result.json["book"]["decisions"].values()) == len(log) - 100
    assert sum(sum(segment["decisions"].values()) for segment in result.json["segments"]) == len(log) - 100
    assert result.notes["unlogged-rows"]["message"].startswith("100 rows")
    printed = cli("validate", "feed.csv", "--model", live, "--decisions", "bare.csv").out
    assert f"approved {(log.decision[100:] == 'approve').mean():.1%} of the 2,900 rows that it has" in printed


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda log: log.drop(columns="decision"), 'no column "decision"'),
        (lambda log: log.assign(decision=log.decision.mask(log.index == 5, "maybe")), 'line 7: column "decision"'),
        (lambda log: log.assign(id="X" + log.id), "no id in common"),
        (lambda log: log.assign(id=log.id.str.lower()), "leading zeros or case"),
        (lambda log: log[:0], "no rows"),
    ],
)
def test_a_faulty_log(change, words, live, log, cli):
    assert words in validate(cli, live, "--decisions", saved(change(log), "log.csv"), code=2).err


def test_a_row_that_an_export_could_not_decide_is_not_replayed(live, log, cli):
    blanks = saved(log.assign(decision=log.decision.mask(log.index < 5, "")), "log.csv")
    replay = validate(cli, live, "--decisions", blanks).json["book"]["replay"]
    assert (replay["rows"], replay["differ"]) == (len(log) - 5, 0)
