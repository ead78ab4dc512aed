"""A known stream, star by star."""

from dataclasses import replace

import numpy as np
import pytest

from helpers import stream
from helpers.inference import reweighting
from helpers.stream.known_stream import SimulatedLikelihood

HIT = stream.Impact(2e7, 0.5, 70, 40, 0.8, 250)


@pytest.fixture(scope="module")
def seen():
    return stream.observe(stream.simulate(HIT, seed=0), "present_6d", seed=0)


@pytest.fixture(scope="module")
def log_likelihood(seen):
    return SimulatedLikelihood(seen, stream.AAU, stream.PRIOR)


def test_the_true_impact_fits_best(log_likelihood):
    wrong = replace(HIT, mass=1e6), replace(HIT, mass=8e7), replace(HIT, alpha=70)
    assert log_likelihood(HIT.theta, 0) > 5 + max(log_likelihood(each.theta, 0) for each in wrong)


def test_one_seed_changes_less_between_like_impacts_than_two_seeds_do(log_likelihood):
    logs = np.array([[log_likelihood(replace(HIT, b=b).theta, seed) for b in (0.8, 0.805)] for seed in range(12)])
    assert np.diff(logs).std() < 0.6 * np.diff(logs[:, 0]).std()


def test_its_posterior_holds_the_truth_and_repeats(seen, monkeypatch):
    monkeypatch.setattr(reweighting, "ENOUGH", 30)
    estimator = stream.load_estimator("present_6d")
    first, second = (stream.fit_known(seen, estimator, seed=1).sample(2000, seed=0) for _ in range(2))
    assert (first == second).all()
    assert 30 <= first.meta["N_EFF"] < 2000
    assert 0.005 < np.mean(first["mass"] < HIT.mass) < 0.995


def test_what_it_cannot_fit_is_refused(seen):
    with pytest.raises(ValueError, match=r"use stream\.fit"):
        stream.fit_known(seen, stream.load_estimator("real_stream"))
    with pytest.raises(ValueError, match="at most 500"):
        stream.fit_known(stream.simulate(HIT, 600, seed=0), stream.load_estimator("ideal_6d"))
    with pytest.raises(TypeError, match="load_estimator"):
        stream.fit_known(seen, "present_6d")
