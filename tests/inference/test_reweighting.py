"""Importance sampling with a noisy likelihood, where the answer is known."""

import numpy as np
import pytest

from helpers.inference.box import Box
from helpers.inference.reweighting import ENOUGH, Reweighted

BOX, TRUTH, SIGMA = Box((-10,) * 4, (10,) * 4, (False,) * 4), np.array([0.5, -0.5, 0.2, 0]), 0.2


def noisy(point, seed):
    """Each seed has its own level, which is far more than the peak's shape, and its own ripples."""
    level, phase, *waves = np.random.default_rng(seed).normal(size=6)
    return -(((point - TRUTH) / SIGMA) ** 2).sum() / 2 + 30 * level + 0.3 * np.sin(5 * point @ waves + 9 * phase)


@pytest.mark.parametrize("seed", range(3))
def test_a_peak_far_narrower_than_the_rough_posterior_has_its_own_width_and_height(gaussian, seed):
    found = Reweighted(gaussian(BOX, np.zeros(4), 1.0), noisy, rng := np.random.default_rng(seed))
    draws = found.draw(4000, rng)
    assert draws.effective_size >= ENOUGH
    assert draws.theta.mean(axis=0) == pytest.approx(TRUTH, abs=0.4 * SIGMA)
    assert draws.theta.std(axis=0) == pytest.approx(SIGMA, rel=0.25)
    points = np.array([TRUTH, TRUTH + SIGMA])
    assert found.log_prob(points) == pytest.approx(gaussian(BOX, TRUTH, SIGMA).log_prob(points), abs=0.4)
    assert found.log_prob(np.full((1, 4), 11.0)) == -np.inf


def test_a_likelihood_that_is_all_noise_is_refused(gaussian):
    rng = np.random.default_rng(0)
    with pytest.raises(ValueError, match="effective samples"):
        Reweighted(gaussian(BOX, np.zeros(4), 1.0), lambda *_: 20 * rng.normal(), rng)
