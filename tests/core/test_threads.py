"""How training uses threads and memory: the same model however much it has, and a clean stop on Ctrl-C."""

import os
import signal
import sys
import threading
from pathlib import Path

import pytest

from svmscore.core import threads
from svmscore.training.fitting import limits
from tests.support import SAMPLE, sets, start, wait_until


@pytest.mark.parametrize("method", ["classic", "shaped", "scorecard"])
def test_the_model_file_is_the_same_on_any_number_of_cores(method, cli, monkeypatch):
    monkeypatch.setattr(threads, "FEWEST_SHARED_ROWS", 0)
    for jobs in (1, 2, 5):
        cli("train", SAMPLE, "--target", "default", "--method", method, "--jobs", jobs, "--model", f"{jobs}.json")
    assert Path("1.json").read_bytes() == Path("2.json").read_bytes() == Path("5.json").read_bytes()


@pytest.mark.parametrize("method", ["classic", "shaped", "scorecard"])
def test_a_large_book_gets_the_same_model_in_less_memory(method, cli, monkeypatch):
    command = "train", SAMPLE, "--target", "default", "--method", method, "--model"
    cli(*command, "small.json")
    monkeypatch.setattr(limits, "MOST_ROWS_HELD", 100)
    cli(*command, "large.json")
    assert Path("small.json").read_bytes() == Path("large.json").read_bytes()


def test_work_on_a_thread_starts_no_more_threads():
    with threads.using_threads(4):
        assert threads.on_threads(lambda _: threads.thread_count(), range(3)) == [1, 1, 1]
        assert threading.get_ident() not in threads.on_threads(lambda _: threading.get_ident(), range(3))
    assert threads.on_threads(lambda _: threading.get_ident(), range(2)) == [threading.get_ident()] * 2


def test_a_fit_that_would_not_fit_in_memory_is_refused(cli, monkeypatch):
    monkeypatch.setattr(limits, "machine_memory", lambda: 4e6)
    error = cli("train", SAMPLE, "--target", "default", "--method", "shaped", code=2).err
    assert "GB of memory" in error and not os.listdir()


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_ctrl_c_stops_train_and_its_threads(cli):
    header, *rows = SAMPLE.read_text().splitlines(keepends=True)
    Path("large.csv").write_text(header + "".join(rows) * 20)
    job = start("train", "large.csv", "--target", "default", "--method", "shaped", *sets("probability.folds=20"))
    wait_until(lambda: "scipy/optimize" in Path(f"/proc/{job.pid}/maps").read_text(), job)  # the fit has begun
    job.send_signal(signal.SIGINT)
    assert "Traceback" not in job.communicate(timeout=60)[1]
    assert job.returncode == 130 and os.listdir() == ["large.csv"]


def test_overlapping_fits_leave_blas_as_they_found_it():
    from threadpoolctl import threadpool_info, threadpool_limits

    def counts():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    first, second = threads.one_blas_thread(), threads.one_blas_thread()
    with threads.one_blas_thread():  # loads every BLAS
        pass
    with threadpool_limits(2, "blas"):
        first.__enter__()
        second.__enter__()
        first.__exit__(None, None, None)
        assert counts() == {1}
        second.__exit__(None, None, None)
        assert counts() == {2}
