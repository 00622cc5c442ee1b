"""A remedy that is printed for pasting is pasted here, through a shell's own quoting, and must end the fault."""

import re
import shlex
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest

from svmscore.reading.files import delimited
from svmscore.training.fitting import limits
from tests.support import sets

PASTED = re.compile(r"--(?:set|allow|target) (?:'[^']*'|\"[^\"]*\"|[^\s'\"])+")
TRAIN, BUCKET = (
    ["train", "a.csv", "--target", "default"],
    ["bucket", "a.csv", "--model", "m.json"],
)
WORDS = ["unknown", "it's $HOME", 'a "long" ' + "word " * 20, "n/d: [x], #1", "né\u202e", "inf"]


def with_words(frame):
    frame.loc[[3, 700, 1999], "income"], frame.loc[[9, 10, 1500], "credit_lines"] = WORDS[:3], WORDS[3:]
    return frame


def two_headers(frame):
    return pd.DataFrame([list(frame), *frame.values], columns=[f"X{i}" for i in range(12)])


def first_of_the_month(frame):
    return frame.assign(opened=pd.to_datetime(frame.opened).dt.strftime("01.%m.%Y 09:30"))


CASES = {
    "words": (with_words, TRAIN, "numbers", 3),
    "words, with a list set": (with_words, [*TRAIN, *sets("data.missing=[unknown]")], "numbers", 3),
    "words, with a column set": (
        with_words,
        [*TRAIN, *sets("data.missing={income: unknown}", "data.recode={income: {x: 1}}")],
        "numbers",
        3,
    ),
    "words when scoring": (with_words, [*BUCKET, *sets("data.missing={income: unknown}")], "number", 2),
    "words when validating": (with_words, ["validate", *BUCKET[1:]], "number", 2),
    "decimal mark": (
        lambda frame: frame[["late_payments", "default"]].assign(x=["1,500", "2,250"] * 1000),
        TRAIN,
        "two ways",
        2,
    ),
    "second header": (two_headers, [*TRAIN[:3], "X11"], "second header", 1),
    "dates": (first_of_the_month, [*TRAIN, *sets("split.date=opened", "split.test_from=2024-01-05")], "could be", 2),
    "continuous target": (lambda frame: frame.assign(default=frame.pop("debt_ratio")), TRAIN, "labels", 1),
    "weights": (
        lambda frame: frame.assign(w=frame.loan_amount),
        [*TRAIN, *sets("data.weight=w")],
        "stop [weight-scale",
        3,
    ),
    "weights when scoring": (lambda frame: frame, [*BUCKET, *sets("data.weight=loan_amount")], "weight-scale", 2),
    "sampling weight": (
        lambda frame: frame.assign(w=np.where(frame.default == "1", 1, 2)),
        TRAIN,
        "stop [leak]",
        3,
    ),
    "leak": (lambda frame: frame.assign(**{"it's $paid": frame.default + "7"}), TRAIN, "stop [leak]", 3),
    "screen": (lambda frame: frame.assign(recovered=frame.default), ["screen", *TRAIN[1:4]], "To leave them out", 1),
}


@pytest.mark.parametrize("case", CASES)
def test_each_remedy_works(case, frame, model, cli, monkeypatch):
    change, command, fault, count = CASES[case]
    monkeypatch.setattr(delimited, "CHUNK", 20_000)
    shutil.copy(model, "m.json")
    change(frame).to_csv("a.csv", index=False)
    first = cli(*command, code=None)
    remedies = [remedy for remedy in dict.fromkeys(PASTED.findall(first.out + first.err)) if "VALUE" not in remedy]
    assert fault in first.out + first.err and len(remedies) == count
    for remedy in remedies:
        words = subprocess.run(["sh", "-c", f"printf '%s\\0' {remedy}"], capture_output=True, text=True).stdout.split(
            "\0"
        )[:-1]
        kept = command[: command.index("--target")] if words[0] == "--target" else command
        mended = cli(*kept, *words)
        assert fault not in (mended.err if case != "screen" else mended.out)


def test_remedies_for_limits(frame, train, monkeypatch):
    monkeypatch.setattr(limits, "MAX_EXACT_KERNEL_ROWS", 100)
    monkeypatch.setattr(limits, "MAX_QUADRATIC_FEATURES", 45)
    wide = frame.join(pd.DataFrame(np.random.default_rng(0).random((2000, 40)).round(2)).add_prefix("x"))
    for table, settings in (
        (frame, ["model.kernel=rbf", "model.C=0.1"]),
        (wide, ["features.numeric=rank", "model.delta=balanced", "probability.folds=0"]),
    ):
        (remedy,) = PASTED.findall(train(table, *settings, code=2).err.partition("error:")[2])
        train(table, *settings, flags=shlex.split(remedy))


def test_remedies_for_how_a_file_was_saved(frame, cli):
    frame.replace("rent", "loué").to_csv("a.csv", index=False, encoding="cp1252")
    cli(*TRAIN, *shlex.split(*PASTED.findall(cli(*TRAIN, code=2).err)))
    frame.to_csv("a.csv", index=False, header=False)
    command = "train", "a.csv", "--target", "c12"
    cli(*command, *shlex.split(*PASTED.findall(cli(*command, code=2).err)))


@pytest.mark.parametrize(
    ("command", "words"),
    [
        (["score", "a.csv"], "is 'bucket'"),
        (["cutoff", "a.csv", "--approve", "80%"], "0.8 for 80%"),
        (["cutoff", "a.csv", "--approve", "nan"], "0.8 for 80%"),
        (["train", "a.csv", "--target", "y", "--set", "reasons={x: {code: R1, text: High, for you}}"], "in quotes"),
    ],
)
def test_a_newcomers_slips(command, words, cli):
    assert words in cli(*command, code=2).err
