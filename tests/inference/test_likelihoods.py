"""Each tool meets a problem whose answer is known: mostly a linear model with Gaussian noise."""

import runpy
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.special import comb

from helpers.inference.box import Box
from helpers.inference.diagnostics import Report
from helpers.inference.fisher import Realisations, widths
from helpers.inference.information import information_gains
from helpers.inference.likelihood import Likelihood
from helpers.inference.networks.architecture import Architecture
from helpers.inference.polynomial import monomials
from helpers.inference.samplers import batched_posteriors
from helpers.inference.training.loop import Examples, train
from helpers.inference.training.schedule import Schedule

BOX = Box((-1.0, 2.0), (1.0, 6.0), (False, False))
SLOPES = np.array([[40.0, 10, -20], [30, -5, -10]])
FISHER = SLOPES @ SLOPES.T
functions_of = runpy.run_path(str(Path(__file__).parents[1] / "halo" / "cells.py"))["functions_of"]


def log_likelihood(data, theta):
    return -((data - theta @ SLOPES) ** 2).sum(axis=-1) / 2


@given(st.integers(1, 5), st.integers(0, 4))
def test_every_monomial_comes_once(d, degree):
    terms = monomials(np.array([2, 3, 5, 7, 11])[:d], degree)
    assert len(set(terms)) == len(terms) == comb(d + degree, d)


@pytest.mark.parametrize("kind", ["gaussian", "flow_matching"])
def test_a_density_is_normalised_and_its_samples_follow_it(kind):
    network = Architecture(kind, (1, 2), (False, False)).build()
    torch.manual_seed(0)
    torch.nn.init.normal_(network.out.weight, std=0.1)
    axis = torch.linspace(-7, 7, 141)
    grid = torch.cartesian_prod(axis, axis)[:, None]
    with torch.no_grad():
        density = network(torch.tensor([[[1.0, -2.0]]]))
        mass, samples = density.log_prob(grid).exp() * 0.1**2, density.sample(40_000)
    assert mass.sum() == pytest.approx(1, abs=2e-3)
    assert (mass[..., None] * grid).sum(0).abs().max() > 0.1
    for power in (1, 2):
        np.testing.assert_allclose((samples**power).mean(0), (mass[..., None] * grid**power).sum(0), atol=0.04)


def test_flow_matching_learns_a_known_conditional_density():
    rng = np.random.default_rng(0)
    shift = rng.uniform(-0.6, 0.6, 60_000)
    first = rng.normal(shift, 0.7)
    points = np.column_stack([first, rng.normal(0.4 * first**2 - 0.3, 0.7)]).astype(np.float32)
    truth = stats.norm.logpdf(first, shift, 0.7) + stats.norm.logpdf(points[:, 1], 0.4 * first**2 - 0.3, 0.7)
    features = shift.astype(np.float32)[:, None, None, None]
    network = Architecture("flow_matching", (1, 1), (False, False), {"width": 32}).build()
    examples = (Examples(features[rows], points[rows]) for rows in (slice(10_000, None), slice(5000, 10_000)))
    train(network, *examples, Schedule(400, batch_size=1024, learning_rate=6e-3, checks=4))
    with torch.no_grad():
        learnt = network(torch.tensor(features[:5000, 0])).log_prob(torch.tensor(points[:5000])).numpy()
    assert abs((truth[:5000] - learnt).mean()) < 0.015


def test_both_samplers_find_the_known_posterior():
    truths = np.array([[0.1, 4.0], [-0.5, 3.0]])
    posteriors = list(batched_posteriors(log_likelihood, truths @ SLOPES, BOX))
    found = [posterior.draw(20_000, np.random.default_rng(0)).theta for posterior in posteriors]
    found.append(functions_of("inference").nested_samples(log_likelihood, truths[0] @ SLOPES, BOX, 400, 0))
    for samples, truth, tolerance in zip(found, truths[[0, 1, 0]], (0.03, 0.03, 0.1), strict=True):
        assert (np.abs(samples.mean(axis=0) - truth) < tolerance * widths(FISHER)).all()
        np.testing.assert_allclose(np.cov(samples.T), np.linalg.inv(FISHER), rtol=1.5 * tolerance)
    exact = stats.multivariate_normal(truths[1], np.linalg.inv(FISHER)).logpdf(found[1][:5])
    np.testing.assert_allclose(posteriors[1].log_prob(found[1][:5]), exact, atol=0.02)


def test_the_batched_sampler_copes_with_data_from_outside_the_prior():
    posterior = next(batched_posteriors(log_likelihood, np.array([[1.5, 7.0]]) @ SLOPES, BOX))
    samples = posterior.draw(500, np.random.default_rng(0)).theta
    assert BOX.contains(samples).all()
    np.testing.assert_allclose(samples.mean(axis=0), BOX.high, atol=0.01)


def test_a_learnt_likelihood_follows_a_changing_covariance(tmp_path):
    rng = np.random.default_rng(0)

    def noisier_to_one_side(n):
        theta = BOX.sample(rng, (n,))
        return theta, theta @ SLOPES + np.exp(0.7 * theta[:, :1]) * rng.normal(size=(n, 3))

    likelihood = Likelihood.fit(BOX, noisier_to_one_side(4000), noisier_to_one_side(1000), steps=300)
    theta, summaries = noisier_to_one_side(500)
    report = likelihood.diagnose(theta, summaries)
    for side in (theta[:, 0] < -0.3, theta[:, 0] > 0.3):
        assert 0.85 < np.std(((report.medians - theta) / report.widths)[side]) < 1.15
    heavier = likelihood.diagnose(theta[:40], summaries[:40], weight=4)
    assert np.median(heavier.widths / report.widths[:40]) == pytest.approx(0.5, abs=0.04)

    np.savez(tmp_path / "0.1.npz", **{name: each for name, each in vars(report).items() if name != "medians"})
    assert Report.load(tmp_path / "0.1.npz").gain == report.gain


def test_mutual_information_has_its_known_value_and_obeys_the_chain_rule():
    rng, prior = np.random.default_rng(0), Box((0.0, 0.0), (1.0, 1.0), (False, False))
    splits = []
    for n in (8000, 1000, 6000):
        theta = prior.sample(rng, (n,))
        splits.append((theta, theta + 0.03 * rng.normal(size=(n, 2))))
    # For one parameter it is the entropy of the summary, less that of the noise.
    s = np.linspace(-0.2, 1.2, 5000)
    density = stats.norm.cdf(s / 0.03) - stats.norm.cdf((s - 1) / 0.03)
    each = np.trapezoid(-density * np.log(density), s) - stats.norm(0, 0.03).entropy()
    one, both = (information_gains(prior, *[(t, x[:, :k]) for t, x in splits], 300).mean() for k in (1, 2))
    assert each - 0.06 < one < each + 0.03
    assert each - 0.06 < both - one < each + 0.04


def realisations(rng, n, m, extra=0, stretch=0.0):
    """``extra`` summaries are pure noise; the first one's variance grows with the first parameter by ``stretch``."""
    steps, slopes = np.array([0.01, 0.02]), np.pad(SLOPES, [(0, 0), (0, extra)])
    shifted = rng.normal(size=(2, 2, m, 3 + extra))
    shifted[0, :, :, 0] *= np.sqrt(1 + stretch * steps[0] * np.array([[-1], [1]]))
    shifted += (steps[:, None] * slopes)[:, None, None] * np.array([-1, 1])[:, None, None]
    return Realisations(rng.normal(size=(n, 3 + extra)), shifted, steps)


def test_noisy_derivatives_inflate_a_fisher_matrix_unless_debiased():
    rng = np.random.default_rng(0)
    trials = [realisations(rng, 80, 30, extra=17) for _ in range(600)]
    np.testing.assert_allclose(np.mean([each.fisher() for each in trials], axis=0), FISHER, rtol=0.07)
    assert np.mean([each.fisher(debias=False)[0, 0] for each in trials]) > 2 * FISHER[0, 0]


def test_summaries_at_the_points_asked_for_give_the_derivatives():
    points = Realisations.points(np.array([-0.5, 4.0]), [0.1, 0.02], central=7, shifted=3)
    found = Realisations.gather(points, points @ SLOPES)
    assert (found.central.shape, found.shifted.shape) == ((7, 3), (2, 2, 3, 3))
    np.testing.assert_allclose(found.derivatives, SLOPES)


def test_the_covariance_term_has_its_known_value():
    term = realisations(np.random.default_rng(0), 50_000, 50_000, stretch=30).covariance_term()
    np.testing.assert_allclose(term, [[30**2 / 2, 0], [0, 0]], atol=30)


def test_peaks_of_exact_quadratics_are_found():
    truths = np.array([[0.1, 4.0], [0.2, 3.9], [0.0, 4.1]])
    find_peaks = functions_of("field_level").find_peaks
    peaks = find_peaks(lambda theta: log_likelihood(truths @ SLOPES, theta[:, None]), truths[0], np.diag([900.0, 300]))
    np.testing.assert_allclose(peaks["centres"], truths, atol=1e-8)
    np.testing.assert_allclose(peaks["curvatures"], [FISHER] * 3)
