"""Real processes: killed, interrupted, starved of disk or memory, and run two at once."""

import os
import resource
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pyarrow import csv as arrow_csv

from svmscore.model.file import read_model
from svmscore.training.fitting import limits
from tests.support import COMMAND, SAMPLE, process, sets, start, wait_until


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    header, _, rows = SAMPLE.read_text().partition("\n")
    path = tmp_path_factory.mktemp("large") / "large.csv"
    path.write_text(f"{header}\n{rows * 60}")
    return path


def capped(**limits):
    return lambda: [resource.setrlimit(getattr(resource, name), (most, most)) for name, most in limits.items()]


@pytest.mark.parametrize(
    ("sent", "code"), [(signal.SIGKILL, -9), (signal.SIGINT, 130), (signal.SIGTERM, 143), (signal.SIGHUP, 129)]
)
def test_stopped_in_mid_write(sent, code, large, model, cli):
    Path("o.csv").write_text("yesterday")
    job = start("bucket", large, "--model", model, "--output", "o.csv")
    wait_until(lambda: any(part.stat().st_size > 1000 for part in Path().glob(".svmscore-*/*")), job)
    job.send_signal(sent)
    assert "Traceback" not in job.communicate()[1] and job.returncode == code
    assert Path("o.csv").read_text() == "yesterday"
    assert sent == signal.SIGKILL or os.listdir() == ["o.csv"]


def test_a_signal_reaches_python_while_a_block_is_parsed(model, cli, monkeypatch):
    """pyarrow's own handler would hold it back, and now and then lose it."""
    events = []
    parse_options = arrow_csv.ParseOptions

    def signalling(invalid_row_handler, **options):
        def on_ragged_row(row):
            signal.raise_signal(signal.SIGTERM)
            events.append("parsing goes on")
            return invalid_row_handler(row)

        return parse_options(**options, invalid_row_handler=on_ragged_row)

    monkeypatch.setattr(arrow_csv, "ParseOptions", signalling)
    lines = SAMPLE.read_text().splitlines()
    Path("ragged.csv").write_text("\n".join([*lines[:500], "1,2", *lines[500:900], ""]))
    usual_handler = signal.signal(signal.SIGTERM, lambda number, frame: events.append("signal"))
    try:
        cli("bucket", "ragged.csv", "--model", model, "--rejects", "rejects.csv")
    finally:
        signal.signal(signal.SIGTERM, usual_handler)
    assert events == ["signal", "parsing goes on"]


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_ctrl_c_stops_tune_and_its_workers(cli):
    job = start("tune", SAMPLE, "--target", "default", "--jobs", "2", "--model", "m.json")
    wait_until(lambda: len(Path(f"/proc/{job.pid}/task/{job.pid}/children").read_text().split()) >= 3, job)
    os.killpg(job.pid, signal.SIGINT)
    assert "Traceback" not in job.communicate(timeout=60)[1] and job.returncode == 130 and not os.listdir()


@pytest.mark.parametrize("output", ["o.csv", "o.parquet", "model.json"])
def test_a_full_disk(output, model, cli):
    Path(output).write_text("yesterday")
    command = (
        ["train", SAMPLE, "--target", "default"]
        if output == "model.json"
        else ["bucket", SAMPLE, "--model", model, "--output", output]
    )
    result = process(*command, preexec_fn=capped(RLIMIT_FSIZE=4000))
    assert result.returncode == 2 and "can't be written" in result.stderr and "Traceback" not in result.stderr
    assert os.listdir() == [output] and Path(output).read_text() == "yesterday"


def test_an_unwritable_folder_is_found_before_the_data_is_read(cli):
    Path("file").touch()
    for flag, path in (("--model", "absent/m.json"), ("--report", "file/r.html")):
        assert f"{path} can't be written" in cli("train", "no-such-data.csv", "--target", "y", flag, path, code=2).err


def test_two_jobs_at_once(cli):
    jobs = [start("train", SAMPLE, "--target", "default", *sets(f"model.C={C}")) for C in (0.001, 0.002)]
    assert [job.wait() for job in jobs] == [0, 0] and read_model("model.json").history.optimum.C in (0.001, 0.002)


def test_piped_into_head(model):
    job = start("bucket", SAMPLE, "--model", model, "--output", "-")
    assert job.stdout.readline().startswith("id,score")
    job.stdout.close()
    assert "rror" not in job.stderr.read() and job.wait() == 0


def wide(columns, rows=60):
    table = pd.DataFrame(np.random.default_rng(0).random((rows, columns)).round(2)).add_prefix("x")
    return table.assign(default=np.arange(rows) % 3 == 0).to_csv(index=False)


BOMB = "a0: &a0 [x]\n" + "".join(f"a{i + 1}: &a{i + 1} [{', '.join([f'*a{i}'] * 9)}]\n" for i in range(12))
TRAIN = ["train", "file", "--target", "default"]


@pytest.mark.parametrize(
    ("text", "command", "limit"),
    [
        (lambda: wide(5001, 3), TRAIN, "5,000"),
        (lambda: "a,default\n1,0\n" + "x" * 1_100_000 + ",1\n", TRAIN, "1 MB"),
        (lambda: "a,default\n" + "x" * 40_000_000, TRAIN, "1 MB"),
        (lambda: "# comment\n" * 110_000, ["train", "--config", "file"], "1 MB"),
        (lambda: BOMB, ["train", "--config", "file"], "1 MB"),
        (
            lambda: f"tune: {{grid: {{C: {list(range(1, 102))}, delta: {list(range(1, 102))}}}}}",
            ["tune", "--grid", "--config", "file"],
            "10,000",
        ),
        (lambda: wide(301), [*TRAIN, *sets("features.numeric=rank")], "300"),
        (lambda: wide(2, 75_000), [*TRAIN, *sets("model.kernel=rbf")], "50,000"),
        (lambda: wide(2, 75_000), [*TRAIN, *sets("model.kernel=rbf", "model.landmarks=5000")], "GB"),
    ],
    ids=["columns", "cell", "line", "config", "aliases", "grid", "features", "kernel rows", "memory"],
)
def test_each_limit_refuses_within_caps_on_memory_and_time(text, command, limit, cli):
    Path("file").write_text(text())
    result = process(*command, preexec_fn=capped(RLIMIT_AS=4 * 2**30, RLIMIT_CPU=30))
    assert result.returncode == 2 and "limit" in result.stderr and limit in result.stderr, result.stderr


def test_the_machine_has_a_memory_size():
    assert 1e8 < limits.machine_memory() < 1e15


def test_help_and_bucket_stay_light(model):
    def imported(*arguments):
        return subprocess.run(
            [sys.executable, "-X", "importtime", *COMMAND[1:], *map(str, arguments)],
            capture_output=True,
            text=True,
            check=True,
        ).stderr

    assert not any(heavy in imported("--help") for heavy in ("numpy", "pydantic", "rich"))
    assert "sklearn" not in imported("bucket", SAMPLE, "--model", model)


@pytest.mark.parametrize(("rows", "code"), [(180, 0), (220, 4)])
def test_a_feed_is_broken_when_a_tenth_of_a_full_column_is_blank(rows, code, frame, model, cli):
    frame.loc[: rows - 1, "utilisation"] = ""
    frame.to_csv("feed.csv", index=False)
    cli("bucket", "feed.csv", "--model", model, code=code)
