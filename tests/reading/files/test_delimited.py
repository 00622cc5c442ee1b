"""Reading CSV and other delimited text: dialects, ways to write a number, encodings and malformed files."""

import csv
import gzip
import io
import random
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from svmscore.config.schema import Reading
from svmscore.core.errors import InputError
from svmscore.reading.columns.inference import Inference
from svmscore.reading.files import delimited
from svmscore.reading.files.mixed import as_text
from svmscore.reading.files.reader import Table, open_source
from tests.support import process, sets


def read(tmp_path, text, **reading):
    (tmp_path / "file.csv").write_bytes(text.encode())
    with open_source(str(tmp_path / "file.csv"), Reading(**reading), ["y"], hashed=True) as source:
        return Table(source, source.whole())


def numbers(tmp_path, cells, separator=";", **reading):
    table = read(tmp_path, f"x{separator}y\n" + "".join(f'"{cell}"{separator}1\n' for cell in cells), **reading)
    inference = Inference(table, Reading(**reading))
    values = inference.number_or_category("x").values
    inference.require_no_stray_words("y", [])
    return values


@pytest.mark.parametrize("seed", range(120))
def test_random_tables_in_random_dialects(seed, tmp_path, monkeypatch):
    chance = random.Random(seed)
    monkeypatch.setattr(delimited, "CHUNK", 30_000)
    monkeypatch.setattr(delimited, "_TAIL", 300)
    separator, newline, comma = chance.choice(",;\t|"), chance.choice(["\n", "\r\n", "\r"]), chance.random() < 0.4
    grouped, ending = chance.random() < 0.4, [""] * (chance.random() < 0.2)
    words = ["plain", "a,b", "semi;colon", 'say "hi"', "two\nlines", "None", "naïve", "tab\there", "Total"]
    count = chance.choice([3, 40, 2500])
    amounts = [0.25] + [round(chance.uniform(-9e6, 9e6), 2) for _ in range(count - 1)]
    texts, ids = chance.choices(words, k=count), [f"{chance.randrange(10**17):020d}" for _ in range(count)]
    text = io.StringIO()
    writer = csv.writer(
        text, delimiter=separator, lineterminator="\n", quoting=chance.choice([csv.QUOTE_ALL, csv.QUOTE_MINIMAL])
    )
    above = chance.choice([[], [["Loan book, 2024"], []], [["Loans", "", "", ""]], [["X1", "X2", "X3", "Y1"]]])
    writer.writerows([*above, ["id", "amount", "text", "y", *ending]])
    skipped, lines = len(above), []
    for row in range(count):
        if chance.random() < 0.02:
            writer.writerow(chance.choice([[], [""] * 4 + ending]))
            skipped += 1
        written = format(amounts[row], ",.2f" if grouped else ".2f").translate(
            str.maketrans(".,", ",.") if comma else {}
        )
        lines.append(text.getvalue().count("\n") + 1)
        writer.writerow([ids[row], chance.choice(["", " "]) + written, texts[row], row % 2, *ending])
    below = chance.choice([[], [[], ["Total", "12", "", ""]], [["Exported by the loans desk"]]])
    writer.writerows(below)
    table = read(tmp_path, chance.choice(["", "\ufeff"]) + text.getvalue().replace("\n", newline))
    assert table.source.columns == ["id", "amount", "text", "y"]
    assert (table.source.skipped, table.rows.lines.tolist()) == (skipped + len(below), lines)
    assert [as_text(table.rows.column(name)).to_pylist() for name in ("id", "text")] == [ids, texts]
    assert Inference(table, Reading()).number_or_category("amount").values.tolist() == amounts


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1,5", "2", "1.234,5"], [1.5, 2, 1234.5]),
        (["1,500", "1,234,567"], [1500, 1234567]),
        (["1.500", "0.5"], [1.5, 0.5]),
        (["83.70%", "0", "5 %"], [83.7, 0, 5]),
        (["5.00E+05", "-1e-2", ".5"], [500000, -0.01, 0.5]),
        (["$1,200.50", "($3.00)", "\u22124", "1\u00a0000"], [1200.5, -3, -4, 1000]),
        (["NA", "null", "?", "", "3"], [np.nan] * 4 + [3]),
    ],
)
def test_numbers_as_written(cells, expected, tmp_path):
    np.testing.assert_array_equal(numbers(tmp_path, cells), expected)


@pytest.mark.parametrize(("cell", "separator"), [("1,500", ","), ("1,500", ";"), ("1.500", ";")])
def test_an_ambiguous_number_names_the_setting(cell, separator, tmp_path):
    with pytest.raises(InputError, match=r"(?s)line 3.*data\.decimal"):
        numbers(tmp_path, ["7", cell], separator)
    readings = {numbers(tmp_path, ["7", cell], separator, decimal=mark)[1] for mark in ".,"}
    assert readings == {1.5, 1500}


@pytest.mark.parametrize("word", ["n.a.", "inf", "1e999", "12,5", "5%"])
def test_a_stray_word_among_numbers_is_an_error(word, tmp_path):
    with pytest.raises(InputError, match=f'line 32: column "x" holds "{word}"'):
        numbers(tmp_path, ["1.5"] * 30 + [word] + ["2.5"] * 30)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("a,b,y\n", "no rows"),
        ("a,a,y\n1,2,3\n", 'both named "a"'),
        ("a,b,y\n1,2,3\n1,2\n1,2,3\n", "line 3: it has 2 fields"),
        ("a,b,y\n1,2,3\n1,2,3\n1,2,3,4\n", "line 4: it has 4 fields"),
        ("a,b,y,\n1,2,3,\n" + "1,2,3,\n" * 300 + "1,2,3,4\n", "line 303"),
        ("a,b,y\n1,2,3\n1,2,3\nB77,2", "line 4: it has 2 fields"),
        ("a,b,y\n1,2,3\nSubtotal for March\n1,2,3\n", "line 3"),
        ("5,6,7\na,b,y\n1,2,3\n", "line 1: this looks like a row"),
        ('a,y,b\n1,2,"x\n1,2,x\n', "line 2: a quote"),
        ('a,y,b\n1,2,"x\n1,2,x\n1,2,x"\n1,2,x\n', "line 2: a quote"),
        ("a\0,\0y\0", "data.encoding"),
    ],
    ids=lambda value: repr(value[:25]),
)
def test_malformed_files(text, message, tmp_path):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)


def test_a_last_row_that_only_looks_like_a_total(tmp_path):
    assert len(read(tmp_path, "cover,b,y\nTotal,2,0\nPartial,2,1\nTotal,3,0\n").rows) == 3
    assert len(read(tmp_path, "cover,b,y\nFull,2,0\nPartial,2,1\nTotal,4,1\n").rows) == 2


def saved_as(frame, form):
    """The same borrowers in another form; returns the file's name."""
    text = frame.to_csv(index=False)
    typed = pd.read_csv(io.StringIO(text))
    name = {"gzip": "a.csv.gz", "parquet": "a.parquet", "excel": "a.xlsx"}.get(form, "a.csv")
    if form == "parquet":
        typed.astype({"housing": "category"}).to_parquet(name)
    elif form == "excel":
        with pd.ExcelWriter(name) as book:
            pd.DataFrame({"Read me": ["The loans are on the next sheet"]}).to_excel(book, sheet_name="Notes")
            typed.to_excel(book, sheet_name="Loans", index=False, startrow=2, startcol=1)
            book.sheets["Loans"]["B1"] = "Loan book"
    elif form == "gzip":
        Path(name).write_bytes(gzip.compress(text.encode()))
    else:
        mixed = frame.assign(
            housing=[level.upper() if i % 2 else f" {level} " for i, level in enumerate(frame.housing)]
        )
        texts = {
            "european": "sep=;\n" + typed.to_csv(index=False, sep=";", decimal=","),
            "spaces": frame.replace("", "NA")
            .to_csv(index=False, sep=" ")
            .replace(" ", "   ")
            .replace("home   repair", "home repair"),
            "index": frame.to_csv(),
            "row names": frame.to_csv(index_label=False),
            "closing separator": text.replace("\n", ",\n").replace("default,", "default"),
            "space after comma": frame.to_csv(index=False, quoting=csv.QUOTE_ALL).replace('","', '", "'),
            "mixed case": mixed.assign(default=frame.default + ".00").to_csv(index=False),
            "words": frame.assign(default=frame.default.map({"1": "Yes", "0": "NO"})).to_csv(index=False),
        }
        Path(name).write_text(texts[form])
    return name


@pytest.mark.parametrize(
    "form",
    [
        "gzip",
        "parquet",
        "excel",
        "european",
        "spaces",
        "index",
        "row names",
        "closing separator",
        "space after comma",
        "mixed case",
        "words",
    ],
)
def test_every_form_gives_the_same_model_and_scores(form, frame, train, cli):
    expected, name = train(frame).json["model"]["id"], saved_as(frame, form)
    clean = cli("bucket", "train.csv", "--output", "-").out
    assert cli("bucket", name, "--output", "-").out == clean
    assert (
        cli("train", name, "--target", "default", "--format", "json", *sets("probability.folds=2")).json["model"]["id"]
        == expected
    )


def test_standard_input_and_output(model, frame, cli):
    frame.to_csv("a.csv", index=False)
    piped = process("bucket", "-", "--model", model, "--output", "-", input=frame.to_csv(index=False))
    assert piped.stdout == cli("bucket", "a.csv", "--model", model, "--output", "-").out and "Borrowers" in piped.stderr


def test_text_is_decoded_as_told_and_never_guessed(frame, cli):
    frame.replace("rent", "loué").to_csv("a.csv", index=False, encoding="cp1252")
    assert "data.encoding" in cli("train", "a.csv", "--target", "default", code=2).err
    cli("train", "a.csv", "--target", "default", *sets("data.encoding=cp1252"))
    assert "lou\\u00e9" in Path("model.json").read_text()


@pytest.mark.parametrize("start", [b"\x1f\x8b\x08", b"PAR1", b"PK\x03\x04", b"\xd0\xcf\x11\xe0"])
def test_a_damaged_binary_file(start, cli):
    Path("a").write_bytes(start + b"\1" * 50)
    assert cli("train", "a", "--target", "y", code=2).err.startswith("error: a ")
