"""The search for narrow peaks on a plateau, where the answer is known."""

import numpy as np
import pytest
from scipy.special import logsumexp, softmax
from scipy.stats import multivariate_normal

from helpers.inference import evidence
from helpers.inference.box import Box

D = 6
# Each peak's centre, its width, and the evidence that it holds. The plateau holds one more.
PEAKS = [(np.full(D, 0.25), 0.012, 30.0), (np.array([0.8, 0.6, 0.3, 0.7, 0.4, 0.5]), 0.02, 10.0)]


class Cube:
    """Its prior is zero beyond one in the last coordinate."""

    box = Box((0,) * D, (1,) * (D - 1) + (2,), (False,) * D)
    jumps, discrete, strides = ((0, 1),), (), (0.1,) * D

    def promise(self, points):
        return np.where(points[:, 1] < 0.4, 1, 0.1)  # it favours the first peak, which must gain nothing by that

    def draw(self, n, rng):
        return rng.random((n, D))

    def log_prior(self, points):
        return np.where(points[:, -1] < 1, 0, -np.inf)

    def niches(self, points):
        return (points[:, 0] > 0.5).astype(int)


def peaks(points, which=PEAKS):
    assert (points[:, -1] < 1).all()
    # A broad skirt leads to each, as an impact's near misses do.
    logs = [
        np.log(mass * share) + multivariate_normal.logpdf(points, centre, (width * scale) ** 2)
        for centre, width, mass in which
        for scale, share in ((1, 0.99), (5, 0.01))
    ]
    return logsumexp([np.zeros(len(points)), *logs], axis=0)


def searched(log_likelihood, seed, rounds=24):
    run = evidence.Search(Cube(), log_likelihood, np.random.default_rng(seed))
    for _ in range(rounds):
        run.advance()
    return run


@pytest.fixture(scope="module")
def runs():
    return [searched(peaks, seed) for seed in (0, 1)]


def test_the_evidence_and_each_peaks_share_are_right(runs):
    assert not evidence.doubts(runs)
    pool = evidence.pooled(runs)
    assert pool.log_normaliser == pytest.approx(np.log(41), abs=0.1)
    assert softmax(pool.log_weights)[pool.theta[:, 0] > 0.5].sum() == pytest.approx(10.5 / 41, abs=0.04)


def test_runs_that_found_other_peaks_are_doubted(runs):
    doubts = evidence.doubts([runs[0], searched(lambda points: peaks(points, PEAKS[1:]), 2)])
    assert "log evidences differ" in doubts[0]
    assert "different peaks" in doubts[1]


def test_a_run_that_missed_a_peak_follows_the_one_that_found_it(runs):
    blind = searched(lambda points: peaks(points, []), 2, rounds=18)
    blind.log_likelihood = peaks
    own, lead = evidence.leads([runs[0], blind])
    assert own is None
    for _ in range(3):
        blind.advance(lead)
    assert blind.posterior.log_normaliser == pytest.approx(np.log(41), abs=0.3)


def test_a_run_that_has_just_begun_is_doubted():
    assert evidence.doubts([searched(peaks, seed, rounds=1) for seed in (0, 1)]) == ["a run is still climbing"]
