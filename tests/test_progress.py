"""A bar ends full, and only one process draws it."""

import joblib
import pytest

from helpers import progress as module
from helpers.files import read_json
from helpers.progress import PROGRESS_FILE, progress


def count(done):
    with progress(100, "steps") as report:
        report(done)


@pytest.mark.parametrize("done", [96, 100])
def test_a_bar_ends_full_even_if_the_work_stopped_early(monkeypatch, capsys, done):
    monkeypatch.setattr(module, "_DELAY", 0)
    count(done)
    last = "".join(capsys.readouterr()).split("\r")[-1]
    assert last.startswith("100%") and f" {done}/{done} " in last


def test_a_bar_that_was_interrupted_stays_short(monkeypatch, capsys):
    monkeypatch.setattr(module, "_DELAY", 0)
    with pytest.raises(KeyboardInterrupt), progress(100, "steps") as report:
        report(40)
        raise KeyboardInterrupt
    assert " 40/100 " in "".join(capsys.readouterr()).split("\r")[-1]


def test_a_short_step_draws_nothing(monkeypatch, capsys):
    monkeypatch.setattr(module, "_DELAY", 3600)
    count(100)
    assert not "".join(capsys.readouterr())


def test_joblibs_workers_leave_the_report_to_their_parent(tmp_path):
    def task():
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv(PROGRESS_FILE, str(tmp_path / "progress.json"))
            with progress(100, "steps") as report:
                report(7)

    joblib.Parallel(2, backend="loky")([joblib.delayed(task)()])
    assert not (tmp_path / "progress.json").exists()
    task()
    assert read_json(tmp_path / "progress.json") == {"done": 7, "total": 100, "unit": "steps"}
