"""`tune`: how a grid or a search picks its winner, on one machine and on a Dask cluster."""

import io
import socket
import subprocess
import sys
import threading
import time
from functools import partial
from pathlib import Path

import pandas as pd
import pytest

from svmscore.core import executors
from tests.support import RECOVERIES, ROOT, sets


@pytest.fixture
def tune(cli, frame):
    frame.to_csv("a.csv", index=False)
    Path("grid.yaml").write_text("kernel: [linear, quadratic]\nC: [1e-3, auto]\ndelta: [0.01, 7, 40]\n")

    def run(*flags, code=0):
        as_json = [] if "--format" in flags else ["--format", "json"]
        return cli("tune", "a.csv", "--target", "default", *as_json, *flags, code=code)

    return run


@pytest.fixture
def cluster():
    from distributed import LocalCluster

    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "scheduler_port": 0,
        "dashboard_address": None,
    }
    with LocalCluster(**options, silence_logs=50) as running:
        yield running


def test_the_grid_its_winner_and_what_is_kept(tune, cli):
    found = tune("--grid", "grid.yaml", "--jobs", "1", "--model", "won.json", "--save-config", "won.yaml").json
    assert len(found["candidates"]) == 12 and found["candidates"][0]["status"] == "constant"
    assert found["best"]["cv"] == max(candidate["cv"] for candidate in found["candidates"] if candidate["ordered"])
    assert tune("--grid", "grid.yaml", "--jobs", "2").json == found
    again = cli("train", "--config", "won.yaml", "--format", "json").json
    assert again["model"]["id"] == cli("bucket", "--model", "won.json", "--format", "json").json["model_id"]
    assert [group["rate"] for group in again["test"]["groups"]] == [
        group["rate"] for group in found["best"]["test"]["groups"]
    ]


def test_the_test_rows_do_not_choose(tune, frame):
    results = []
    for labels in (frame.default, frame.default[::-1].to_numpy()):
        frame.assign(default=labels).to_csv("t.csv", index=False)
        results.append(tune("--grid", "--test", "t.csv", "--jobs", "1", "--allow", "test-overlap").json)
    assert [candidate["cv"] for candidate in results[0]["candidates"]] == [
        candidate["cv"] for candidate in results[1]["candidates"]
    ]
    assert results[0]["best"]["params"] == results[1]["best"]["params"]


def test_the_default_model_is_tuned_in_c_and_delta_and_keeps_its_shapes(tune):
    found = tune("--jobs", "1", *sets("tune.folds=2")).json
    assert [candidate["params"].keys() for candidate in found["candidates"]] == [{"C", "delta"}] * 12


def test_the_search_leaves_fixed_values_alone(tune):
    found = tune("--jobs", "1", *sets("model.loss=hinge", "features.numeric=rank", "features.ramps=0")).json
    assert all(candidate["params"].keys() == {"C", "delta", "interaction"} for candidate in found["candidates"])
    assert found["best"]["ordered"] and len({candidate["params"]["C"] for candidate in found["candidates"]}) > 1


def test_other_grids(tune, cli):
    rows = pd.read_csv(io.StringIO(tune("--grid", ROOT / "configs/grid.yaml", "--jobs", "1", "--format", "csv").out))
    assert len(rows) == 18 * 2 * 7
    assert "no candidate" in tune("--grid", *sets("tune.grid={delta: [0.01], kernel: [linear]}"), code=3).err
    assert "model.delta" in tune("--grid", *sets("tune.grid={detla: [1]}"), code=2).err
    found = cli(
        "tune", RECOVERIES, "--target", "lgd", "--grid", "--jobs", "1", "--format", "json", *sets("task=regression")
    ).json
    assert found["best"]["cv"] == min(candidate["cv"] for candidate in found["candidates"])


def test_a_cluster_gives_the_local_results_though_a_worker_dies(cluster, tune, cli, model):
    local = tune("--grid", "grid.yaml", "--jobs", "1").json
    killed = []

    def kill_a_busy_worker():
        deadline = time.monotonic() + 60
        while not killed and time.monotonic() < deadline:
            for nanny in cluster.workers.values():
                state = cluster.scheduler.workers.get(nanny.worker_address)
                if not killed and state and len(state.processing) and len(state.has_what) > 1:
                    nanny.process.process._process.kill()
                    killed.append(nanny)
            time.sleep(0.005)

    killer = threading.Thread(target=kill_a_busy_worker)
    killer.start()
    assert tune("--grid", "grid.yaml", "--scheduler", cluster.scheduler_address).json == local
    killer.join()
    assert killed

    Path("parts").mkdir()
    for number in range(4):
        pd.read_csv("a.csv")[number::4].to_parquet(f"parts/{number}.parquet", index=False)
    here = cli("bucket", "parts", "--model", model, "--output", "here.csv")
    there = cli("bucket", "parts", "--model", model, "--output", "there.csv", "--scheduler", cluster.scheduler_address)
    assert here.out == there.out and Path("here.csv").read_bytes() == Path("there.csv").read_bytes()


def test_a_scheduler_that_is_down_or_dask_absent(tune, monkeypatch):
    monkeypatch.setattr(executors, "CONNECT_SECONDS", 1)
    with socket.socket() as ours:  # bound but not listening, so the port is ours and refuses
        ours.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{ours.getsockname()[1]}"
        assert "does not answer" in tune("--grid", "--scheduler", address, code=2).err
        monkeypatch.setitem(sys.modules, "distributed", None)
        assert 'pip install ".[cluster]"' in tune("--grid", "--scheduler", address, code=2).err


@pytest.mark.parametrize("dies", ["worker", "scheduler"])
def test_a_cluster_that_dies_in_mid_job(dies, tune):
    dask, local = (
        [sys.executable, "-m", "dask"],
        ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"],
    )
    start = partial(subprocess.Popen, stderr=subprocess.DEVNULL)
    parts = {"scheduler": start([*dask, "scheduler", *local, "--port", "0", "--scheduler-file", "s.json"])}
    try:
        parts["worker"] = start(
            [*dask, "worker", *local, "--scheduler-file", "s.json", "--nthreads", "1", "--no-nanny"]
        )
        from distributed import Client

        with Client(scheduler_file="s.json", timeout=60) as watcher:
            watcher.wait_for_workers(1, timeout=60)
            job = "import svmscore.core.executors as e, svmscore.cli.main as m; e.WORKER_SECONDS = 2; m.main()"
            command = [
                sys.executable,
                "-c",
                job,
                "tune",
                "a.csv",
                "--target",
                "default",
                "--scheduler",
                watcher.scheduler.address,
            ]
            parts["job"] = subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
            while not any(watcher.processing().values()) and parts["job"].poll() is None:
                time.sleep(0.02)
        parts[dies].kill()
        said = parts["job"].communicate(timeout=90)[1]
        assert parts["job"].returncode == 2 and said.startswith("error: the scheduler at") and "Traceback" not in said
    finally:
        for part in parts.values():
            part.kill()
            part.wait()
