"""SAS, Stata and SPSS files give what the same rows give as CSV."""

import struct
from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from tests.support import loan_book, sets


@pytest.fixture
def fit(cli):
    def train(path, *settings, flags=()):
        settings = sets("probability.folds=0", "method=shaped", "allow=[possible-leak]", *settings)
        return cli("train", path, "--target", "default", "--format", "json", *settings, *flags)

    return train


@pytest.mark.parametrize("version", [5, 8])
@pytest.mark.parametrize("rows", range(596, 601))
def test_a_transport_file_keeps_its_last_borrower(rows, version, fit):
    book = loan_book(rows)[["usage", "arrears", "default"]].assign(
        job=np.resize(["self-employed builder", "nurse"], rows)
    )
    pyreadstat.write_xport(book, "loans.xpt", file_format_version=version)
    assert fit("loans.xpt").json["target"]["rows"] == rows


def delete_in_place(path, row_bytes, every):
    """As SAS deletes rows on the last page: they stay, and a bitmap after them marks them. Gives the marks."""
    content = bytearray(Path(path).read_bytes())
    (page_bytes,) = struct.unpack_from("<I", content, 204)
    page = len(content) - page_bytes
    kind, rows = struct.unpack_from("<2H", content, page + 32)
    is_deleted = np.arange(rows) % every == 0
    bitmap = np.packbits(is_deleted).tobytes()
    after_rows = page + 40 + rows * row_bytes
    content[after_rows : after_rows + len(bitmap)] = bitmap
    struct.pack_into("<QH", content, page + 24, 0, kind | 0x80)  # no gap before the bitmap; "has deleted rows"
    sizes = content.index(b"\xf7" * 4)
    struct.pack_into("<Q", content, sizes + 56, is_deleted.sum())
    Path(path).write_bytes(content)
    return is_deleted


def test_rows_deleted_in_sas_are_not_trained_on(fit):
    book = loan_book(3000)[["age", "usage", "arrears", "default"]].astype(float)
    pyreadstat.write_sas7bdat(book, "loans.sas7bdat")
    is_deleted = delete_in_place("loans.sas7bdat", row_bytes=8 * book.shape[1], every=3)
    kept = book.drop(book.tail(len(is_deleted)).index[is_deleted])
    kept.to_csv("loans.csv", index=False)
    trained = fit("loans.sas7bdat").json
    assert trained["target"]["rows"] == len(kept) < 2900
    assert trained["test"]["auc"] == pytest.approx(fit("loans.csv").json["test"]["auc"])


def test_a_date_is_known_by_its_format(fit):
    book = loan_book(600).assign(signed=pd.date_range("2021-01-01", periods=600).date)
    pyreadstat.write_xport(book, "loans.xpt", file_format_version=5)
    assert fit("loans.xpt").json["left_out"]["columns"] == {"signed": "dates"}


@pytest.mark.parametrize("form", ["sav", "dta"])
def test_kinds_of_missing_stay_apart_when_named(form, fit):
    book = loan_book(1500).assign(id=range(1500))  # the two files' codes differ, so only an id splits them alike
    book.loc[(book.index % 3 == 0) & (book.default == 1), "age"] = 998
    book.loc[book.index % 7 == 0, "age"] = 999
    book.to_csv("loans.csv", index=False)
    if form == "sav":
        pyreadstat.write_sav(book, "loans.sav", missing_ranges={"age": [998, 999]})
    else:
        lettered = book.assign(age=book.age.astype(object).replace({998: "a", 999: "b"}))
        pyreadstat.write_dta(lettered, "loans.dta", missing_user_values={"age": ["a", "b"]})
    advice = fit(f"loans.{form}").notes["kinds-of-missing"]["message"].split("--set ")[1].strip("'")
    expected = fit("loans.csv", "data.special=[998, 999]").json["test"]["auc"]
    assert fit(f"loans.{form}", advice).json["test"]["auc"] == pytest.approx(expected)


def test_a_code_and_its_label_are_one_level(fit, score, cli):
    book = loan_book(900)
    coded = book.assign(home=book.home.map({"own": 1, "rent": 2, "family": 3}))
    coded.loc[::10, "income"] = 999
    labels = {"home": {1: "Own", 2: "Rent", 3: "Family"}, "default": {0: "No", 1: "Yes"}, "income": {999: "Refused"}}
    pyreadstat.write_sav(coded, "loans.sav", variable_value_labels=labels)
    fit("loans.sav", "data.missing=[Refused]", flags=["--bad", "1"])
    by_label = score(book.assign(income=book.income.mask(book.index % 10 == 0)), using="model.json")
    assert score(coded, using="model.json").equals(by_label) and "unseen" not in "".join(by_label["flags"])
    scorer = {}
    exec(cli("export", "--to", "python").out, scorer)
    assert [scorer["score"](row)["score"] for row in coded.to_dict("records")] == pytest.approx(list(by_label.score))


@pytest.mark.parametrize("form", ["dta", "parquet"])
def test_a_marker_matches_in_single_precision(form, cli):
    book = loan_book(600)
    book = book.assign(income=book.income.mask(book.index % 4 == 0, 888888.3).astype("float32"))
    book = book.rename(columns={"default": "bad"})  # Stata reserves the word
    book.to_parquet("loans.parquet")
    book.to_stata("loans.dta", write_index=False)
    settings = sets("data.missing=[888888.3]", "split.test_size=0")
    columns = cli("screen", f"loans.{form}", "--target", "bad", "--format", "json", *settings).json["columns"]
    assert {column["column"]: column["missing"] for column in columns}["income"] == 0.25


def test_the_encoding_is_honoured(cli):
    stored = "租房".encode("gbk").decode("latin-1")
    loan_book(600).replace({"rent": stored}).rename(columns={"default": "bad"}).to_stata(
        "loans.dta", version=114, write_index=False
    )
    cli("train", "loans.dta", "--target", "bad", *sets("data.encoding=gbk", "probability.folds=0"))
    assert "\\u79df\\u623f" in Path("model.json").read_text()
