"""The diagnostics are themselves tested, on posteriors whose faults are known."""

import numpy as np
import pytest

from helpers.inference.box import Box
from helpers.inference.diagnostics import Report, evaluate, tarp_curves
from helpers.inference.posterior import Density, Draws
from helpers.inference.product import Product

# Sides of very different lengths, as the real prior has.
BOX = Box(low=(6, -100, 0), high=(8, 100, 360), periodic=(False, False, True))
NAMES = ("mass", "speed", "angle")
SIGMA = np.array([0.01, 1, 4])


class Flat(Density):
    prior = BOX

    def draw(self, n, rng):
        theta = BOX.sample(rng, (n,))
        return Draws(theta, self.log_prob(theta), n)

    def log_prob(self, theta):
        return np.full(len(theta), BOX.log_density)


@pytest.fixture(scope="module")
def run(gaussian):
    rng = np.random.default_rng(0)
    truths = BOX.sample(rng, (2000,))
    data = truths + SIGMA * rng.normal(size=truths.shape)

    def run(bias=0, scale=1):
        return evaluate((gaussian(BOX, x + np.multiply(bias, SIGMA), scale * SIGMA) for x in data), truths, 100, seed=0)

    return run


def test_exact_posteriors_pass(run, tmp_path):
    report = run()
    assert report.problems(NAMES) == []
    assert report.coverage(0.95) == pytest.approx(0.95, abs=0.02)
    assert report.gain == pytest.approx(
        np.log(BOX.span / (SIGMA * np.sqrt(2 * np.pi * np.e))).sum(), abs=3 * report.gain_error
    )
    assert np.median(report.widths, axis=0) == pytest.approx(SIGMA, rel=0.05)
    assert np.abs(BOX.unwrap(report.best, report.truth) - report.truth).mean(axis=0) == pytest.approx(
        0.8 * SIGMA, rel=0.1
    )
    curve, low, high = report.tarp[:, 50]
    assert low < curve < high
    assert high - low == pytest.approx(2 * np.sqrt(0.25 / 2000), rel=0.35)
    report.save(tmp_path / "report.npz")
    assert (Report.load(tmp_path / "report.npz").ranks == report.ranks).all()


@pytest.mark.parametrize(
    ("fault", "expected"),
    [
        ({"bias": [0.4, 0, 0]}, ["mass is biased"]),
        ({"bias": [10, 0, 0]}, ["mass is biased", "TARP"]),
        ({"scale": 0.6}, ["TARP", "mass is too narrow", "speed is too narrow", "angle is too narrow"]),
        ({"scale": np.array([1 / 3, 1, 1])}, ["mass is too narrow"]),
        ({"scale": 1.6}, ["TARP", "mass is too wide", "speed is too wide", "angle is too wide"]),
    ],
)
def test_faults_are_caught(run, fault, expected):
    problems = run(**fault).problems(NAMES)
    assert all(any(words in problem for problem in problems) for words in expected), problems


def test_on_few_cases_exact_posteriors_pass_and_a_gross_fault_does_not(gaussian):
    def problems(seed, bias):
        rng = np.random.default_rng(seed)
        truths = BOX.sample(rng, (200,))
        data = truths + SIGMA * (rng.normal(size=truths.shape) + bias)
        return evaluate((gaussian(BOX, x, SIGMA) for x in data), truths, 100, 1000 + seed).problems(NAMES)

    assert sum(bool(problems(seed, 0)) for seed in range(40)) <= 1
    assert any("mass is biased" in problem for problem in problems(0, [0.7, 0, 0]))


def test_the_prior_passes_tarp_and_is_caught_by_its_gain():
    truths = BOX.sample(np.random.default_rng(0), (4000,))
    (problem,) = evaluate([Flat()] * 4000, truths, 100, seed=1).problems(NAMES)
    assert "no more than the prior" in problem


def test_tarp_leaves_its_inputs_and_numpys_generator_alone():
    rng = np.random.default_rng(0)
    samples, truths = BOX.sample(rng, (200, 50)), BOX.sample(rng, (200,))
    kept, state = (samples.copy(), truths.copy()), np.random.get_state()[1].copy()  # noqa: NPY002
    first, second = (tarp_curves(samples, truths, BOX, np.random.default_rng(1), 10) for _ in range(2))
    assert (first == second).all()
    assert (samples == kept[0]).all()
    assert (truths == kept[1]).all()
    assert (np.random.get_state()[1] == state).all()  # noqa: NPY002


def test_product_of_gaussians(gaussian):
    first, second = gaussian(BOX, [7, 0, 355], [0.01, 8, 10]), gaussian(BOX, [7.05, 3, 9], [0.1, 1, 10])
    sigma = (first.sigma**-2 + second.sigma**-2) ** -0.5
    mean = sigma**2 * (first.mean / first.sigma**2 + BOX.unwrap(second.mean, first.mean) / second.sigma**2)
    product, exact = Product([first, second]), gaussian(BOX, mean, sigma)
    draws = product.draw(5000, np.random.default_rng(0))
    z = (BOX.unwrap(draws.theta, mean) - mean) / sigma
    assert draws.effective_size >= 5000
    assert z.mean(axis=0) == pytest.approx(0, abs=0.06)
    assert z.std(axis=0) == pytest.approx(1, abs=0.05)
    assert draws.log_prob == pytest.approx(exact.log_prob(draws.theta), abs=0.06)
    assert product.log_prob(draws.theta[:9]) == pytest.approx(exact.log_prob(draws.theta[:9]), abs=0.06)


def test_a_product_of_contradictory_posteriors_is_refused(gaussian):
    product = Product([gaussian(BOX, [6.5, 0, 0], SIGMA), gaussian(BOX, [7.5, 0, 0], SIGMA)])
    with pytest.raises(ValueError, match="barely overlap"):
        product.draw(1000, np.random.default_rng(0))
    assert Product(product.factors, rough=True).draw(1000, np.random.default_rng(0)).effective_size < 100


def test_a_product_refuses_more_samples_than_it_can_draw_in_good_time(gaussian):
    product = Product([gaussian(BOX, [7, 0, 0], [0.01, 20, 60]), gaussian(BOX, [7, 0, 0], [0.2, 1, 60])])
    with pytest.raises(ValueError, match="would take too long"):
        product.draw(10_000_000, np.random.default_rng(0))
