"""A cluster on this machine, whose workers come late and leave early."""

import os
from pathlib import Path

import pytest
from distributed import Client, LocalCluster

from helpers.inference.training.device import DEVICE
from helpers.pipeline import cluster
from helpers.pipeline.building import scheduler, workers
from helpers.pipeline.building.builder import execute
from helpers.pipeline.building.jobs import Job
from helpers.pipeline.run import Run

NOTEBOOK = """# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %%
from helpers.pipeline import cluster

assert list(cluster.results([lambda: 7])) == [7]
"""
JOBS = [Job("remote", "remote.py", {}, ("files.py",))]


@pytest.fixture
def dask(tmp_path, monkeypatch):
    """With no workers yet, and a build that has no patience."""
    monkeypatch.chdir(tmp_path)
    for folder in ("data/runs", "book", "notebooks"):
        Path(folder).mkdir(parents=True)
    for name, text in {"data/profiles.toml": "[toy]", "book/_toc.yml": "", "notebooks/remote.py": NOTEBOOK}.items():
        Path(name).write_text(text)
    monkeypatch.setattr(workers, "_INTERVAL", 0)
    monkeypatch.setattr(workers, "_PATIENCE", 0)
    monkeypatch.setattr(scheduler, "_QUIET_SECONDS", 0)
    options = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_port": 0}
    with LocalCluster(n_workers=0, threads_per_worker=1, **options) as dask:
        monkeypatch.setenv(cluster.SCHEDULER, dask.scheduler_address)
        yield dask


def scale(dask, n_workers):
    dask.scale(n_workers)
    dask.sync(dask._correct_state)


def after_each_look(monkeypatch, act):
    look = workers.Workers.look
    monkeypatch.setattr(workers.Workers, "look", lambda self: (look(self), act()))


def test_a_build_waits_for_its_first_worker_with_no_countdown(dask, monkeypatch, capsys):
    waiting = []

    def start_one_once_it_is_needed():
        if dask.scheduler.tasks and not waiting:
            waiting.extend(capsys.readouterr().out.splitlines()[1:])
            scale(dask, 1)

    after_each_look(monkeypatch, start_one_once_it_is_needed)
    execute(Run("toy"), JOBS)
    assert {line.partition("] ")[2] for line in waiting} == {"waiting for Dask's workers; remote"}
    assert "remote: done" in capsys.readouterr().out


def test_a_build_stops_once_its_workers_are_gone_and_the_next_carries_on(dask, monkeypatch, capsys):
    scale(dask, 1)
    with monkeypatch.context() as patch, pytest.raises(TimeoutError, match="workers have all gone"):
        after_each_look(patch, lambda: scale(dask, 0))
        execute(Run("toy"), JOBS)
    scale(dask, 1)
    execute(Run("toy"), JOBS)
    assert "remote: done" in capsys.readouterr().out


def test_a_build_that_no_longer_needs_its_workers_finishes_without_them(dask, monkeypatch, capsys):
    Path("notebooks/remote.py").write_text(NOTEBOOK.partition("assert")[0])
    scale(dask, 1)
    after_each_look(monkeypatch, lambda: scale(dask, 0))
    execute(Run("toy"), JOBS)
    assert "remote: done" in capsys.readouterr().out


def test_a_worker_trains_on_the_device_that_was_asked_for_or_else_on_its_own(dask, monkeypatch):
    scale(dask, 1)
    with Client(dask) as client:
        client.run(lambda: os.environ.update({DEVICE: "cuda:3"}))
    for asked, used in (("cpu", "cpu"), ("", "cuda:3")):
        monkeypatch.setenv(DEVICE, asked)
        assert cluster.train(lambda: os.environ[DEVICE]) == used
