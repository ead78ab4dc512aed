"""The studies' machinery, at a token size, and their tracked results."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from helpers.pipeline import Run, load_study

ROOT = Path(__file__).parents[2]


@pytest.fixture
def project(tmp_path, monkeypatch):
    (tmp_path / "data").mkdir()
    shutil.copy(ROOT / "data" / "profiles.toml", tmp_path / "data")
    shutil.copytree(ROOT / "notebooks" / "studies", tmp_path / "notebooks" / "studies")
    monkeypatch.chdir(tmp_path)
    return Run("full")


def command(*arguments):
    return subprocess.run([sys.executable, "-m", "helpers", "studies", *arguments], capture_output=True, text=True)


def test_the_command_writes_a_study_with_its_settings_and_cost(project):
    done = command("--only=refinement", "--set=scenario=present_6d n_impacts=0 rounds=1 n_streams=500 seed=5")
    assert done.returncode == 0, done.stderr
    study = load_study("refinement")
    assert (study.settings["seed"], len(study.where(mock=True)), len(study.rows)) == (5, 1, 1)
    assert study.core_seconds > 0
    assert "seed 5" in study.origin
    assert "unknown study tunning; choose from" in command("--only=tunning").stderr


def test_one_seed_takes_the_shot_noise_out_of_the_difference_between_streams(project):
    """The study's own campaign, as its notebook defines it."""
    cells = (ROOT / "notebooks/studies/one_seed.py").read_text().partition("campaigns =")[0]
    exec(cells, names := {})
    stream, np = names["stream"], names["np"]
    for kind, steady in ((names["OneSeed"], True), (stream.Campaign, False)):
        campaign = kind(prior=stream.Prior(mass=(1e4, 1e5)))
        observer = stream.Observer(campaign, stream.SURVEYS["ideal_2d"], stream.Offsets.of(stream.AAU))
        offsets = np.array([observer("test", k)["features"][0, :, 0] for k in range(8)], float)
        assert (np.median(offsets.std(axis=0)) < 0.025) == steady


def test_a_training_study_tells_its_runs_apart(project):
    done = command("--only=one_seed", "--set=n_streams=40 n_tests=20 steps=2")
    assert done.returncode == 0, done.stderr
    study = load_study("one_seed")
    assert len({row["gain"] for row in study.rows}) == 4
    assert [row["gain"] == row["other_gain"] for row in study.rows] == [not row["one_seed"] for row in study.rows]


def test_every_study_has_a_small_result_from_a_clean_commit(monkeypatch):
    monkeypatch.chdir(ROOT)
    for notebook in set((ROOT / "notebooks" / "studies").glob("*.py")) - {ROOT / "notebooks/studies/flyby.py"}:
        assert load_study(notebook.stem).commit.isalnum()
        assert (ROOT / "data" / "studies" / f"{notebook.stem}.json").stat().st_size < 100_000
