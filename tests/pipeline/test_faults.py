"""Real stages in real notebooks, killed, cut short, out of disk, and spread over a cluster."""

import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
import pytest
import safetensors.numpy
from distributed import Client, LocalCluster

from helpers.pipeline import cluster

NOTEBOOK = """# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # Stages

# %%
from helpers import inference, stream
from helpers.pipeline import Run

run, survey = Run("toy"), stream.SURVEYS["present_6d"]
observer = stream.Observer(stream.Campaign(n_stars=1500), survey, stream.Offsets.of(stream.AAU))
dataset = run.dataset("stream/features/present_6d", observer, {"training": 1200, "validation": 100}, 100)
network = stream.chain_for(dataset, width=24, hidden=16)
schedule = inference.Schedule(200, batch_size=64, checks=10, patience=10)
run.train("stream/estimator/present_6d", stream.train, dataset, network, schedule)
run.publish("stream/estimator/present_6d", "present_6d")
"""
BUILD = """
from helpers.pipeline.building.builder import build, execute
from helpers.pipeline.building.jobs import Job
from helpers.pipeline import Run
import sys

run, jobs = Run("toy"), [Job("stages", "stages.py", {}, ("files.py",), writes=("stream/estimator/present_6d",))]
build(run, jobs, run.root / "site") if sys.argv[1:] else execute(run, jobs)
"""
SHARDS, CHECKPOINTS = "data/runs/toy/stream/features/*/*/training-*.npz", "data/runs/toy/stream/*/*/*/checkpoint.pt"


def project(root):
    files = {
        "data/profiles.toml": "[toy]",
        "notebooks/stages.py": NOTEBOOK,
        "book/_toc.yml": "format: jb-book\nroot: stages\nchapters:\n  - file: status\n",
        "_config.yml": "execute: {execute_notebooks: 'off'}",
    }
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return root


def start(root, render=False, **environment):
    command = [sys.executable, "-c", BUILD, *["render"] * render]
    return subprocess.Popen(
        command, cwd=root, env=os.environ | {"LOKY_MAX_CPU_COUNT": "2"} | environment, start_new_session=True
    )


def wait_for(root, pattern, process, count=1):
    while len(found := sorted(root.glob(pattern))) < count:
        assert process.poll() is None, f"the build ended with no {pattern}"
        time.sleep(0.01)
    return found


def kill(process):
    """It and all that it started, as a power cut would."""
    for each in (*psutil.Process(process.pid).children(recursive=True), psutil.Process(process.pid)):
        with suppress(psutil.NoSuchProcess):
            each.kill()
    process.wait()


def numbers(root):
    shards = {path.name: np.load(path)["features"].tobytes() for path in root.glob(SHARDS)}
    weights = safetensors.numpy.load_file(root / "data/runs/toy/estimators/present_6d.safetensors")
    assert len(shards) == 12
    return shards | {name: array.tobytes() for name, array in weights.items()}


def cut_short(path):
    path.write_bytes(path.read_bytes()[:-200])


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    root = project(tmp_path_factory.mktemp("unbroken"))
    assert start(root, render=True).wait() == 0
    return root


def test_a_build_killed_in_each_stage_resumes_to_the_same_numbers(tmp_path, unbroken):
    root = project(tmp_path)
    shutil.copytree(unbroken / "site", root / "site")
    (root / "site" / "stages.html").write_text("the last good site")

    whole, damaged, *_ = wait_for(root, SHARDS, process := start(root), count=2)
    kill(process)
    assert len(list(root.glob(SHARDS))) < 12
    cut_short(damaged)
    stamp = whole.stat().st_mtime_ns

    (checkpoint,) = wait_for(root, CHECKPOINTS, process := start(root))
    kill(process)
    assert checkpoint.exists()

    wait_for(root, "data/runs/toy/site/book/_build", process := start(root, render=True))
    kill(process)
    assert (root / "site" / "stages.html").read_text() == "the last good site"

    assert start(root, render=True).wait() == 0
    assert "<h1>Stages" in (root / "site" / "stages.html").read_text()
    assert whole.stat().st_mtime_ns == stamp
    assert numbers(root) == numbers(unbroken)


def test_a_full_disk_loses_nothing_and_a_truncated_checkpoint_is_remade(tmp_path, unbroken, capfd):
    if not Path("/dev/full").exists():
        pytest.skip("there is no /dev/full")
    root = project(tmp_path)
    # The second checkpoint goes to a device that is always full.
    filling = """
import contextlib
from helpers import files
from helpers.inference.training import loop

@contextlib.contextmanager
def filling(path):
    with files.atomic(path) as scratch:
        if path.exists():
            scratch.symlink_to("/dev/full")
        yield scratch

loop.atomic = filling
run.train("""
    (root / "notebooks/stages.py").write_text(NOTEBOOK.replace("run.train(", filling))
    assert start(root).wait() != 0
    assert "is full. All that had finished is kept" in capfd.readouterr().err

    stamps = [path.stat().st_mtime_ns for path in sorted(root.glob(SHARDS))]
    cut_short(*root.glob(CHECKPOINTS))
    (root / "notebooks/stages.py").write_text(NOTEBOOK)
    assert start(root).wait() == 0
    assert stamps == [path.stat().st_mtime_ns for path in sorted(root.glob(SHARDS))]
    assert numbers(root) == numbers(unbroken)


def test_a_cluster_gives_the_same_bits_though_workers_are_killed(tmp_path, unbroken):
    """One dies while it simulates, and then the one that is training."""
    root, options = project(tmp_path), {"host": "127.0.0.1", "dashboard_address": None, "scheduler_port": 0}
    with LocalCluster(n_workers=3, threads_per_worker=1, **options) as workers, Client(workers) as client:

        def kill_a_busy_worker():
            pids, busy = client.run(os.getpid), [name for name, tasks in client.processing().items() if tasks]
            os.kill(pids[busy[0]], signal.SIGKILL)

        process = start(root, **{cluster.SCHEDULER: workers.scheduler_address})
        wait_for(root, SHARDS, process)
        kill_a_busy_worker()
        wait_for(root, CHECKPOINTS, process)
        kill_a_busy_worker()
        assert process.wait() == 0
    assert numbers(root) == numbers(unbroken)


def test_a_worker_with_other_code_or_another_disk_is_refused(tmp_path):
    with pytest.raises(ValueError, match="another version"):
        cluster._on_worker(print, "other", tmp_path)
    with pytest.raises(ValueError, match="cannot see"):
        cluster._on_worker(print, cluster._code(), tmp_path)
