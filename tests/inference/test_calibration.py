import numpy as np
import pytest
import torch

from helpers.inference.box import Box
from helpers.inference.networks.chain import Chain
from helpers.inference.networks.conditional import Conditional, Network
from helpers.inference.ranks import coverage, ranks_of
from helpers.inference.training import calibration

CUBE = Box((-1, -1), (1, 1), (False, False))
SIGMA = 0.01
RNG = np.random.default_rng(0)
TRUTHS = RNG.uniform(-0.9, 0.9, (2000, 2))
FIRST, SECOND = (TRUTHS + SIGMA * RNG.normal(size=(2, 2000, 2))).astype(np.float32)


class Blob(Conditional):
    def __init__(self, centre, sigma, widening):
        self.centre, self.sigma, self.widening = centre, sigma, widening

    @property
    def normal(self):
        return torch.distributions.Normal(self.centre, self.sigma * self.widening.exp())

    def log_prob(self, cube):
        return self.normal.log_prob(cube).sum(-1)

    def sample(self, n):
        return self.normal.sample((n,))


class Reporter(Network):
    """Takes its features for the answer, and claims an error of ``claimed``."""

    def __init__(self, claimed):
        super().__init__((1, 2))
        self.claimed, self.widening = claimed, torch.zeros(2)

    def fit_scaler(self, features):
        raise NotImplementedError

    def forward(self, features):
        return Blob(features, self.claimed, self.widening)


@pytest.mark.parametrize(("claimed", "expected"), [(SIGMA / 1.5, np.log(1.5)), (SIGMA, 0), (2 * SIGMA, -np.log(2))])
def test_widening_corrects_each_parameter_by_itself(claimed, expected):
    network = Reporter(torch.tensor([claimed, SIGMA]))
    calibration.widen(network, FIRST, TRUTHS)
    assert network.widening.tolist() == pytest.approx([expected, 0], abs=0.05)


def test_evening_out_mends_the_coverage_that_the_greatest_gain_leaves_wrong():
    """A logistic fitted to errors with heavier tails is too wide in its core."""
    rng, network = np.random.default_rng(0), Chain.seeded(0, (4, 1), (False, False), components=1).eval()
    with torch.no_grad():
        network.head.out.zero_()
        network.head.out_bias[:] = torch.tensor([0, 0, -3.0])  # the same narrow density for any features
    truths, features = (0.02 * rng.standard_t([2.5, 30], (8000, 2))).clip(-1, 1), np.zeros((8000, 4, 1), np.float32)

    def errors():
        samples = network(torch.as_tensor(features[:1])).sample(50_000).detach().numpy()[:, 0]
        return np.abs((np.abs(truths) < np.quantile(np.abs(samples), 0.68, axis=0)).mean(axis=0) - 0.68)

    calibration.widen(network, features, truths)
    before = errors()
    calibration.even_out_coverage(network, features, truths, CUBE)
    assert before.max() > 0.04
    assert errors().max() < before.max() / 2  # one step, and it is held back by the gain


@pytest.mark.parametrize(("other", "expected"), [(SECOND, 1), (FIRST, 0.5)])
def test_tempering_finds_how_much_two_samples_share(other, expected):
    coverages = calibration.product_coverage([Reporter(SIGMA)] * 2, [FIRST, other], TRUTHS, CUBE, n_each=100)
    assert calibration.first_calibrated(calibration.POWERS, coverages) == pytest.approx(expected, abs=0.07)


@pytest.mark.parametrize("spread", [20, 2000])
def test_ranks_are_uniform_however_few_the_samples(spread):
    circle, rng = Box((0,), (360,), (True,)), np.random.default_rng(1)
    draws = rng.normal(0, spread, (4, 20_000, 1)) % 360
    assert coverage(ranks_of(draws[0], draws[1:], circle, rng), 0.68) == pytest.approx(0.68, abs=0.01)
