"""The studies' machinery, at a token size, and their tracked results."""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from helpers import stream
from helpers.pipeline import studies
from helpers.pipeline.run import Run
from helpers.stream import experiments
from helpers.stream.campaign import Campaign
from helpers.stream.experiments import Experiment
from helpers.stream.features.offsets import Offsets

ROOT = Path(__file__).parents[2]


@pytest.fixture
def project(tmp_path, monkeypatch):
    (tmp_path / "data").mkdir()
    shutil.copy(ROOT / "data" / "profiles.toml", tmp_path / "data")
    shutil.copytree(ROOT / "notebooks" / "studies", tmp_path / "notebooks" / "studies")
    monkeypatch.chdir(tmp_path)
    return Run(studies.PROFILE)


@pytest.mark.parametrize("one_seed", [True, False])
def test_one_seed_takes_the_shot_noise_out_of_the_difference_between_streams(one_seed):
    faint = stream.Prior(low=(4, -1, -100, -100, 0, 0), high=(5, 0, 100, 100, 3, 360))
    campaign, survey = Campaign({}, prior=faint, one_seed=one_seed), stream.SCENARIOS["ideal_2d"][0]
    made = campaign.featurise("test", range(8), {survey: Offsets.of(stream.AAU)}, {survey: 1})
    scatter = made[survey]["features"][:, 0, :, 0].astype(float).std(axis=0)
    assert (np.median(scatter) < 0.025) == one_seed


def test_an_experiment_is_kept_and_a_different_one_is_not_mistaken_for_it(project):
    sizes = {"training": 200, "validation": 50, "test": 100}
    ours, other = (
        experiments.store_streams(project, f"{seed}", Campaign(sizes, seed, n_stars=300), ["present_6d"])
        for seed in (0, 1)
    )
    short, long = (Experiment.ours(ours, "present_6d", steps, width=16, depth=1, hidden=16) for steps in (2, 30))
    first = long.outcome(also_on=other)
    assert long.outcome(also_on=other) == first  # its seconds too, so it was not run again
    assert first["gain"] != first["other_gain"]
    assert short.outcome()["steps"] == 2 < first["steps"]
    assert short.outcome()["gain"] != first["gain"]


def test_a_budget_is_filled():
    for seconds in (10, 10_000):
        steps, surrogate_steps = experiments.steps_within(seconds, (0.03, 0.01))
        assert 0.03 * steps + 0.01 * surrogate_steps == pytest.approx(seconds, abs=0.03)
    assert experiments.steps_within(10, (0.1, 0)) == (100, 0)


def command(*arguments):
    return subprocess.run([sys.executable, "-m", "helpers", "studies", *arguments], capture_output=True, text=True)


def test_the_command_writes_a_study_with_its_settings_and_cost(project):
    done = command("--only=refinement", "--set=scenario=present_6d n_impacts=0 rounds=1 n_streams=500 seed=5")
    assert done.returncode == 0, done.stderr
    study = studies.load(project, "refinement")
    assert (study.settings["seed"], len(study.where(mock=True)), len(study.rows)) == (5, 1, 1)
    assert study.core_seconds > 0
    assert "seed 5" in study.origin
    assert "unknown study tunning; choose from" in command("--only=tunning").stderr


def test_every_study_has_a_small_result_from_a_clean_commit(monkeypatch):
    monkeypatch.chdir(ROOT)
    for notebook in (ROOT / "notebooks" / "studies").glob("*.py"):
        assert studies.load(Run(studies.PROFILE), notebook.stem).commit.isalnum()
        assert (ROOT / "data" / "studies" / f"{notebook.stem}.json").stat().st_size < 100_000
