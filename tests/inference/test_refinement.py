"""Refinement and its parts, on problems whose answers are known."""

import numpy as np
import pytest
import torch
from scipy import stats

from helpers.inference.box import Box
from helpers.inference.mixture import FREEDOM, Mixture
from helpers.inference.posterior import Density, Draws
from helpers.inference.refinement.projection import project
from helpers.inference.refinement.proposals import Proposal, adapt, weigh
from helpers.inference.refinement.rounds import Simulated, refine

BOX = Box((-1.0, 0.0), (3.0, 360.0), (False, True))


def test_a_mixture_is_scipys_students_and_is_found_again_from_its_draws():
    rng = np.random.default_rng(0)
    roots = np.array([[[1, 0], [0.9, 0.05]], [[0.3, 0], [-1, 2]]])
    true = Mixture(np.array([0.7, 0.3]), np.array([[0.0, 0], [20, 5]]), roots)
    points = true.draw(20_000, rng)
    parts = zip(true.shares, true.centres, roots, strict=True)
    expected = sum(share * stats.multivariate_t(at, root @ root.T, FREEDOM).pdf(points) for share, at, root in parts)
    assert true.log_prob(points) == pytest.approx(np.log(expected), abs=1e-6)
    fitted = Mixture.fit(points[:5000], 6, 30, rng)
    assert 0 < (true.log_prob(points) - fitted.log_prob(points))[5000:].mean() < 0.02


def test_proposals_measure_a_thin_curved_ridge_that_crosses_the_seam_and_a_face():
    def log_ridge(theta):
        turn = (theta[:, 1] + 180) % 360 - 180
        return stats.norm.logpdf(theta[:, 0], 3 - (turn / 30) ** 2, 0.002) + stats.norm.logpdf(turn, 0, 10)

    rng = np.random.default_rng(0)
    start = Proposal.fit(BOX, BOX.sample(rng, (2000,)), rng)
    pool = weigh(log_ridge, [start, adapt(log_ridge, [start], rng)], 20_000, rng)
    turns = np.linspace(-60, 60, 20_001)
    inside = np.trapezoid(stats.norm.pdf(turns, 0, 10) * stats.norm.cdf((turns / 30) ** 2 / 0.002), turns)
    assert pool.effective_size > 5000
    assert pool.log_normaliser == pytest.approx(np.log(inside), abs=0.02)


def test_a_projection_gives_its_own_rows_no_better_summaries_than_new_ones():
    torch.manual_seed(0)
    inputs, noise = torch.randn(1200, 3), torch.randn(1200, 400)
    features = noise + 0.15 * inputs @ torch.randn(3, 400)
    directions, left_out = project(inputs[:600], features[:600], 0)

    def scatter(summaries, x):
        return float((summaries - x @ torch.linalg.lstsq(x, summaries).solution)[:, :3].var(0).mean())

    new = scatter(features[600:] @ directions, inputs[600:])
    assert scatter(left_out, inputs[:600]) == pytest.approx(new, rel=0.2)


class Blurred(Density):
    """A calibrated posterior that reads only the first two features, which are the noisiest."""

    prior = BOX

    def __init__(self, features):
        (low, high), centre = (np.array([BOX.low[0], BOX.high[0]]) - features[0]) / 0.3, features[0]
        self.size, self.angle = stats.truncnorm(low, high, centre, 0.3), features[1]
        self.centre = centre

    def log_target(self, theta):
        turn = (theta[:, 1] - self.angle + 180) % 360 - 180
        return -(((theta[:, 0] - self.centre) / 0.3) ** 2 + (turn / 20) ** 2) / 2

    def log_prob(self, theta):
        peak = self.size.logpdf(self.centre) + stats.norm.logpdf(0, 0, 20)
        return np.where(BOX.contains(theta), self.log_target(theta) + peak, -np.inf)

    def draw(self, n, rng):
        theta = BOX.wrap(np.column_stack([self.size.rvs(n, rng), rng.normal(self.angle, 20, n)]))
        return Draws(theta, self.log_prob(theta), n)


MIXING = np.random.default_rng(1).normal(size=(4, 40))
TRUTH = np.array([1.0, 358.0])


def signal(theta, strength):
    size, angle = theta[:, 0], np.radians(theta[:, 1])
    return strength * np.column_stack([size, size**2 / 4, np.sin(angle), np.cos(angle)]) @ MIXING


def toy(strength, fault=0.0):
    def features(theta, rng):
        rough = theta + rng.normal(size=theta.shape) * (0.3, 20)
        rough[:, 1] = (rough[:, 1] + 180) % 360 - 180
        return np.hstack([rough, signal(theta, strength) + rng.normal(size=(len(theta), 40))])

    observed = features(TRUTH[None], np.random.default_rng(2))[0]
    observed[2:] += fault * strength * MIXING[3]
    return observed, lambda theta, _, rng: Simulated(observed, features(theta, rng), Blurred)


@pytest.mark.parametrize("strength", [0.0, 8.0])
def test_it_finds_the_exact_posterior_whether_or_not_there_is_more_to_learn(strength):
    observed, simulator = toy(strength)
    rng = np.random.default_rng(0)
    refined = refine(Blurred(observed), simulator, 2, 1200, rng)

    reach = (1.5, 100) if strength == 0 else (0.12, 8)
    grid = BOX.wrap(np.stack(np.meshgrid(*np.linspace(TRUTH - reach, TRUTH + reach, 150).T), -1).reshape(-1, 2))
    exact = Blurred(observed).log_target(grid) - ((observed[2:] - signal(grid, strength)) ** 2).sum(1) / 2
    cell = np.prod(2 * np.array(reach) / 149)
    exact -= np.logaddexp.reduce(exact) + np.log(cell)
    ours = refined.log_prob(grid)
    assert np.exp(ours).sum() * cell == pytest.approx(1, abs=0.04)
    assert (np.exp(exact) * (exact - ours)).sum() * cell < 0.15  # nats; the start is 6 away if there is a signal

    draws = refined.draw(4000, rng)
    assert draws.effective_size >= 4000
    assert draws.theta[:, 0].mean() == pytest.approx((np.exp(ours) * grid[:, 0]).sum() * cell, rel=0.05)
    # What it never simulated keeps the density that it had.
    far = np.array([[2.9, 170.0]])
    assert refined.log_prob(far) == pytest.approx(Blurred(observed).log_prob(far), abs=0.05)


def test_data_that_no_parameters_reproduce_are_refused():
    observed, simulator = toy(8.0, fault=0.5)
    with pytest.raises(ValueError, match="no parameters reproduce these data"):
        refine(Blurred(observed), simulator, 1, 1200, np.random.default_rng(0))
