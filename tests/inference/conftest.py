import numpy as np
import pytest

from helpers.inference.posterior import Density, Draws


class Gaussian(Density):
    """Independent normals, far enough inside the prior's box to ignore its walls."""

    def __init__(self, prior, mean, sigma):
        self.prior, self.mean, self.sigma = prior, np.asarray(mean), np.broadcast_to(sigma, len(prior.low))

    def draw(self, n, rng):
        theta = self.prior.wrap(rng.normal(self.mean, self.sigma, (n, len(self.mean))))
        return Draws(theta, self.log_prob(theta), n)

    def log_prob(self, theta):
        z = (self.prior.unwrap(theta, self.mean) - self.mean) / self.sigma
        return -(z**2 / 2 + np.log(self.sigma * np.sqrt(2 * np.pi))).sum(axis=-1)


@pytest.fixture(scope="session")
def gaussian():
    return Gaussian
