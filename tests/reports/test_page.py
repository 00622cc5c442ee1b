"""The HTML reports: a user's text is escaped, the figures are right, and a browser draws the page."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support import RECOVERIES, sets

NAMES = {"utilisation": "<script>", "late_payments": "=1+1", "income": "[/x]\x1b[31m$a_$"}


def test_users_text_stays_text(frame, train, cli, score):
    frame = frame.rename(columns=NAMES).replace("rent", "<img src=x>$\\bad$")
    train(frame, flags=["--report", "r.html"])
    page = Path("r.html").read_text()
    assert "<script" not in page and "&lt;script&gt;" in page
    for shown in (cli("bucket").out, cli("explain").out, cli("explain", "train.csv", "--row", "1").out):
        assert "\x1b" not in shown and "[/x]\\x1b[31m" in shown and "<script>" in shown
    assert {"'=1+1", "<script>"} <= set(score(frame, "--reasons", "1", using="model.json").reason_1)


def test_the_tuning_and_regression_reports(frame, cli):
    frame.to_csv("a.csv", index=False)
    cli("tune", "a.csv", "--target", "default", "--grid", "--jobs", "1", "--report", "t.html")
    cli("tune", RECOVERIES, "--target", "lgd", "--grid", "--jobs", "1", "--report", "r.html", *sets("task=regression"))
    assert "Heat map" in Path("t.html").read_text() and "Predicted against actual" in Path("r.html").read_text()


def test_the_report_in_a_browser(frame, train, tmp_path):
    browser = shutil.which("chromium") or pytest.skip("Chromium is not installed (on Debian: apt-get install chromium)")
    train(frame.rename(columns=NAMES), flags=["--report", "r.html"])
    page = Path("r.html").read_text()
    assert all(link.startswith(("data:", "#")) for link in re.findall(r'(?:src|href)="([^"]*)"', page))
    # The page forbids scripts, so a probe runs in a copy without that rule.
    probe = (
        "<script>onload = () => document.title = 'drawn ' + [...document.images].filter(i => "
        "i.naturalWidth).length</script>"
    )
    Path("probe.html").write_text(re.sub(r"<meta http-equiv[^>]*>", probe, page))
    flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
    flags += ["--disable-component-update", "--disable-sync", f"--user-data-dir={tmp_path / 'profile'}"]
    flags += ["--no-sandbox"] * (os.geteuid() == 0)
    shown = subprocess.run(
        [browser, *flags, "--dump-dom", (tmp_path / "probe.html").as_uri()], capture_output=True, text=True, timeout=90
    ).stdout
    assert "<title>drawn 14</title>" in shown  # four charts, the correlations, and each of nine columns
    assert "&lt;script&gt;" in shown and "Logistic regression" in shown and shown.count("<script>") <= 2
    assert set(re.findall(r'href="#(.*?)"', shown)) <= set(re.findall(r' id="(.*?)"', shown))


def test_the_challengers_figures(frame, train, cli):
    from sklearn.linear_model import LogisticRegression
    from sklearn.metrics import brier_score_loss, roc_auc_score

    names, late = ["utilisation", "debt_ratio", "late_payments"], frame.opened >= "2024-07-01"
    settings = f"data.columns={names}", "features.numeric=standard", "split.date=opened", "split.test_from=2024-07-01"
    ours = train(frame, *settings, flags=["--report", "r.html"]).json["test"]
    x, y = frame[names].astype(float), frame.default.astype(int)
    x = (x - x[~late].mean()) / x[~late].std(ddof=0)
    pd = LogisticRegression(tol=1e-10).fit(x[~late], y[~late]).predict_proba(x[late])[:, 1]
    auc, page = roc_auc_score(y[late], pd), Path("r.html").read_text()
    shown = re.search(r"Logistic regression</td><td>(.*?)</td><td>(.*?)</td>", page).groups()
    assert list(map(float, shown)) == pytest.approx([auc, brier_score_loss(y[late], pd)], abs=2e-4)
    lead, low, high = map(float, re.search(r"\((\S+) in AUC; 95% interval (\S+) to (\S+)\)", page).groups())
    assert lead == pytest.approx(ours["auc"] - auc, abs=1e-3) and low < lead < high


@pytest.mark.parametrize(
    ("command", "words"),
    [
        (["cutoff", "--margin", "0.1"], "only for loans that were granted"),
        (["compare", "--against-column", "<script>", "--higher-is", "riskier"], "only for loans that were granted"),
        (["fairness", "--by", "housing"], "only for loans that were granted"),
        (["validate"], "Each predictor"),
    ],
    ids=lambda argument: argument[0],
)
def test_the_pages_of_a_graded_model(command, words, frame, train, cli):
    frame = frame[["utilisation", "housing", "default"]].rename(columns=NAMES).replace("rent", "<img src=x>$\\bad$")
    train(frame, "method=shaped", "groups={rule: pd, scale: {'$\\bad$': 0.05, <script>: 1}}")
    cli(*command, "train.csv", "--report", "r.html")
    page = Path("r.html").read_text()
    assert words in page and "training-file" in page and "model.gamma" not in page
    assert "<script" not in page and "<img src=x" not in page
