"""A report as a workbook."""

from itertools import takewhile
from pathlib import Path
from zipfile import ZipFile

import openpyxl
import pytest

from tests.support import SAMPLE, loan_book, saved

CARD = ["--target", "default", "--method", "scorecard", "--set", "probability.folds=0"]


def cells_of(file):
    return [cell for sheet in openpyxl.load_workbook(file) for row in sheet for cell in row if cell.value is not None]


def table_under(file, header):
    """The rows of cells under the first header that starts so, down to the first empty row."""
    rows = (row for sheet in openpyxl.load_workbook(file) for row in sheet)
    next(row for row in rows if [cell.value for cell in row[: len(header)]] == header)
    return list(takewhile(lambda row: row[1].value is not None, rows))


def test_the_development_report(cli):
    loans = loan_book(2000)
    loans["home"] = loans.home.map({"own": "=1+1", "rent": "@SUM(A1)", "family": "007"})
    trained = cli("train", saved(loans, "loans.csv"), *CARD, "--report", "report.xlsx", "--format", "json").json
    book = openpyxl.load_workbook("report.xlsx")
    assert {"Summary", "The columns", "The model", "Sign-off"} < set(book.sheetnames)
    assert all(sheet.freeze_panes for sheet in book)
    assert sum(name.startswith("xl/media/") for name in ZipFile("report.xlsx").namelist()) >= 5

    train, _ = table_under("report.xlsx", ["Set", "Gini"])
    assert train[3].value == pytest.approx(trained["train"]["auc"], abs=5e-4) and train[3].number_format == "0.000"
    assert train[5].value == pytest.approx(trained["train"]["rate"], abs=5e-5) and train[5].number_format == "0.00%"
    cells = cells_of("report.xlsx")
    assert {"=1+1", "007"} < {cell.value for cell in cells}
    assert {cell.data_type for cell in cells} == {"s", "n"}


def test_a_red_pack_is_written_and_coloured(model, frame, cli):
    saved(frame.assign(utilisation=frame.utilisation.astype(float) * 100), "percent.csv")
    cli("validate", "percent.csv", "--model", model, "--report", "PACK.XLSX", code=4)
    Path("PACK.XLSX").rename("pack.xlsx")
    fills = {cell.value: cell.fill.fgColor.rgb for cell in cells_of("pack.xlsx") if cell.value in ("red", "green")}
    assert len(set(fills.values())) == 2 and "00000000" not in fills.values()


def test_one_borrowers_explanation(model, cli):
    found = cli("explain", SAMPLE, "--row", 1, "--model", model, "--report", "one.xlsx", "--format", "json").json
    shown = {row[0].value: row[2].value for row in table_under("one.xlsx", ["Column", "Value"])}
    assert shown == pytest.approx({part["column"]: part["contribution"] for part in found["contributions"]}, abs=1e-3)


def test_any_other_suffix_is_a_page(model, cli):
    cli("explain", "--model", model, "--report", "report.xls")
    assert Path("report.xls").read_text().lower().startswith("<!doctype html")


def test_the_expected_loss(model, cli):
    terms = ["--exposure", "loan_amount", "--lgd", 0.45, "--stress", 1.5]
    found = cli("bucket", SAMPLE, "--model", model, *terms, "--report", "loss.xlsx", "--format", "json").json["loss"]
    total = [cell.value for cell in table_under("loss.xlsx", ["Group", "Exposure"])[-1]]
    assert (total[0], total[2], total[4]) == ("All", round(found["expected"]), round(found["stressed"]))
