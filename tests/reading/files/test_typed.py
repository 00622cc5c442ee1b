"""Files whose cells come with types: Parquet and its folders, workbooks, statistics packages and JSON."""

import gzip
import io
import json
import zipfile
from decimal import Decimal
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from svmscore.model.file import read_model
from tests.support import sets

NUMBER_TYPES = [pa.float16(), pa.float32(), pa.float64(), pa.decimal128(12, 3), pa.decimal256(40, 6)]


@pytest.fixture
def loans(frame):
    """With a column whose every value, such as 4.125, could be read as thousands."""
    typed = pd.read_csv(io.StringIO(frame.to_csv(index=False))).drop(columns="opened")
    return typed.assign(rate=3.125 + (typed.pop("utilisation") * 20).round() / 4).drop(
        columns="utilisation", errors="ignore"
    )


@pytest.fixture
def scored(cli):
    return lambda path, *flags: cli("bucket", path, "--output", "-", *flags).out


@pytest.fixture
def expected(loans, cli, scored):
    """The scores of the first rows, from text, under a model that remembers a decimal comma."""
    loans.to_csv("comma.csv", sep=";", decimal=",", index=False)
    cli("train", "comma.csv", "--target", "default", *sets("data.decimal=,", "probability.folds=0"))
    loans.loc[1, "rate"] = np.nan
    loans.head(9).to_csv("head.csv", sep=";", decimal=",", index=False)
    return scored("head.csv")


def workbook(frame):
    book = openpyxl.Workbook()
    for row in [list(frame), *frame.astype(object).where(frame.notna(), None).values.tolist()]:
        book.active.append(row)
    return book


@pytest.mark.parametrize("kind", NUMBER_TYPES, ids=str)
def test_a_stored_number_is_never_parsed(kind, loans, expected, scored):
    table = pa.Table.from_pandas(loans.head(9))
    rate = table["rate"].cast(pa.float32()).cast(kind)
    pq.write_table(table.drop_columns(["rate"]).append_column("rate", rate), "a.parquet")
    assert scored("a.parquet") == expected


@pytest.mark.parametrize("form", ["xlsx", "xlsx with text", "dta", "jsonl", "json", "zip", "json.gz"])
def test_each_format_scores_alike(form, loans, expected, scored):
    head = loans.head(9)
    if form.startswith("xlsx"):
        book = workbook(head)
        if form != "xlsx":
            book.active.cell(2, len(loans.columns), str(head.rate[0]).replace(".", ","))
        book.save("a.xlsx"), Path("a.xlsx").rename("a")
    elif form == "dta":
        head.astype({"housing": "category"}).rename(columns={"default": "bad"}).to_stata(
            "a", write_index=False, version=118
        )
    elif form == "zip":
        with zipfile.ZipFile("a", "w") as archive:
            archive.write("head.csv"), archive.writestr("__MACOSX/._head.csv", "")
    else:
        rows = [{key: value for key, value in row.items() if value == value} for row in head.to_dict("records")]
        text = "\n".join(map(json.dumps, rows)) if form == "jsonl" else json.dumps(rows, indent=1)
        Path("a").write_bytes(gzip.compress(text.encode()) if form.endswith("gz") else text.encode())
    assert scored("a") == expected


@pytest.mark.parametrize("form", ["sav", "xpt", "dta"])
def test_statistics_packages_train_alike(form, loans, cli):
    import pyreadstat

    short = loans[["id", "income", "late_payments", "rate", "housing", "default"]].set_axis(
        ["id", "income", "late", "rate", "home", "bad"], axis=1
    )
    short.to_csv("a.csv", index=False)
    codes = dict(enumerate(sorted(set(short.home))))
    coded = short.assign(home=short.home.map({name: code for code, name in codes.items()}))
    if form == "xpt":
        pyreadstat.write_xport(short, "a", file_format_version=5)
    else:  # a few labelled values leave a number a number
        getattr(pyreadstat, f"write_{form}")(coded, "a", variable_value_labels={"home": codes, "late": {0: "never"}})
    first, second = (
        cli("train", name, "--target", "bad", "--format", "json", *sets("probability.folds=0")).json
        for name in ("a", "a.csv")
    )
    assert first["model_id"] == second["model_id"]


def test_every_arrow_type_with_nulls(frame, train, cli):
    flags = [None, *(frame.default[1:] == "1")]
    kinds = {
        "bool": pa.array(flags),
        "null": pa.nulls(2000),
        "bytes": pa.array([None, *[b"\xff", b"\xfe\x00"] * 999, b""]),
    }
    for kind in (pa.int8(), pa.uint64(), pa.date32(), pa.timestamp("ms", "UTC"), pa.time32("s"), pa.duration("s")):
        kinds[str(kind)] = pa.array([None, *(row % 3 for row in range(1999))], kind)
    words = pa.array([None, *frame.housing[1:]])
    kinds |= {
        "large": words.cast(pa.large_string()),
        "dictionary": words.dictionary_encode(),
        "list": pa.array([None, *[[1]] * 1999]),
    }
    kinds |= {"struct": pa.array([None, *[{"a": 1}] * 1999]), "text": pa.array([None, *frame.debt_ratio[1:]])}
    pq.write_table(
        pa.table(kinds | {"x": pa.array(frame.utilisation), "default": pa.array(frame.default)}), "a.parquet"
    )
    found = cli(
        "train",
        "a.parquet",
        "--target",
        "default",
        "--format",
        "json",
        *sets("model.kernel=linear", "data.drop=[bool]"),
    ).json
    assert {"int8", "uint64", "large", "dictionary", "text", "bytes"} <= set(found["columns"])
    assert cli("bucket", "a.parquet", "--keep", "bool", "-o", "o.csv", "--format", "json").json["scored"] == 2000
    assert pd.read_csv("o.csv")["bool"].tolist()[1:] == flags[1:]


def test_a_decimal_code_is_its_level(frame, train, score, scored):
    train(frame, "data.categorical=[late_payments]")
    codes = pa.array(map(Decimal, frame.late_payments), pa.decimal128(9, 3))
    pq.write_table(
        pa.Table.from_pandas(frame.drop(columns="late_payments")).append_column("late_payments", codes), "a.parquet"
    )
    assert scored("a.parquet") == scored("train.csv")


def test_only_the_needed_columns_are_read(frame, model, scored):
    frame.assign(essay="x" * 10).to_csv("a.csv", index=False)
    frame.assign(essay=["x" * 2_000_000] + [""] * 1999).to_parquet("a.parquet")  # past the limit for a cell
    assert scored("a.parquet", "--model", model) == scored("a.csv", "--model", model)


@pytest.mark.parametrize("column", ["utilisation", "housing"])
def test_an_error_cell_is_a_bad_row(column, frame, model, cli):
    frame.loc[3, column] = "#REF!"
    workbook(frame.head(300)).save("a.xlsx")
    for command in (["bucket", "--model", model], ["train", "--target", "default"]):
        assert f'row 5: column "{column}" holds "#REF!"' in cli(*command, "a.xlsx", code=2).err


def test_hidden_sheets_and_stray_cells(frame, model, cli):
    book = workbook(frame.head(3))
    book.active.title, book.active.sheet_state = "Old", "hidden"
    book.active = book.create_sheet("Now")
    book.active.append(["id", "utilisation"]), book.active.append(["a", 1])
    book.save("a.xlsx")
    assert 'no column "income"' in cli("bucket", "a.xlsx", "--model", model, code=2).err
    assert "3 scored" in cli("bucket", "a.xlsx", "--model", model, *sets("data.sheet=old")).out
    book = workbook(frame.head(3))
    book.active["AB900000"] = "."
    book.save("a.xlsx")
    assert "AB900000" in cli("bucket", "a.xlsx", "--model", model, code=2).err


def save_parts(frame, names):
    for name, rows in zip(names, np.array_split(frame.index, len(names)), strict=True):
        Path("book", name).parent.mkdir(parents=True, exist_ok=True)
        frame.loc[rows].to_parquet(Path("book", name), index=False)


def test_a_folder_is_one_dataset_for_every_command(frame, train, cli):
    save_parts(
        frame, ["m=007/a.parquet", "m=007/b.pq", "m=2024%2F02/000_0", "m=__HIVE_DEFAULT_PARTITION__/x.parquet/part"]
    )
    frame.loc[500:999].astype({"credit_lines": int}).to_parquet("book/m=007/b.pq", index=False)
    save_parts(frame, ["_temporary/0/a.parquet", "m=007/.a.parquet.crc"])
    Path("book/_SUCCESS").touch(), Path("book/notes.txt").write_text("x")
    train(frame)
    assert "notes.txt" in cli("bucket", "book", "--keep", "m", "-o", "o.csv").err
    assert pd.read_csv("o.csv", dtype=str).m.fillna("").tolist() == ["007"] * 1000 + ["2024/02"] * 500 + [""] * 500
    flags = "--format", "json", *sets("data.drop=[m]", "probability.folds=2")
    assert (
        cli("train", "book", "--target", "default", "--model", "m.json", *flags).json["model_id"]
        == read_model("model.json").id
    )
    checked = cli("validate", "book", "--by", "m", "--model", "m.json", "--format", "json")
    assert checked.json["data"]["rows"] == 2000 and "training-file" in checked.err
    assert cli("explain", "book", "--row", "1700", "--format", "json").json["id"] == frame.id[1699]


@pytest.mark.parametrize(
    ("extra", "words"),
    [("_delta_log/0.json", "Delta"), ("metadata/v1.metadata.json", "Iceberg"), ("data/cut.parquet", "cut.parquet")],
)
@pytest.mark.parametrize("path", ["book", "book/data"])
def test_folders_that_would_give_the_wrong_rows(extra, words, path, frame, model, cli):
    save_parts(frame, ["data/a.parquet"])
    Path("book", extra).parent.mkdir(exist_ok=True)
    Path("book", extra).write_text("{}")
    assert words in cli("bucket", path, "--model", model, code=2).err


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"% loans\n@RELATION loans\n@attribute a numeric\n@data\n1,2\n", "ARFF"),
        (b'{"a": 1, "y": 0}\n{"a": 2, "y"\n', "line 2: it is not valid JSON"),
        (b'{"a": 1, "a": 2, "y": 0}\n{"a": 1, "y": 0}', '"a" is given twice'),
        (b'[{"a": 1, "y": 0}, 7]', "row 2: it is not an object"),
        (b"<stata_dta>cut short", "not a Stata file"),
        (b"$FL2 cut short", "not a SPSS file"),
        (b"\0" * 12 + b"\xc2\xea\x81\x60", "not a SAS file"),
    ],
)
def test_other_files_are_refused_by_name(content, words, cli):
    Path("a").write_bytes(content)
    assert words in cli("train", "a", "--target", "y", code=2).err


def test_a_zip_of_two_files(cli):
    with zipfile.ZipFile("a.zip", "w") as archive:
        archive.writestr("a.csv", "x"), archive.writestr("b.csv", "x")
    assert '"a.csv", "b.csv"' in cli("train", "a.zip", "--target", "y", code=2).err
