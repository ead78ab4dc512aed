"""A mixture of Student's t distributions, for a density that is thin, curved or in several pieces."""

from dataclasses import dataclass

import numpy as np
import torch
from scipy.special import gammaln
from torch import Tensor

FREEDOM = 6
_CHUNK = 2048


def _products(points: np.ndarray) -> Tensor:
    """(n, d) gives (n, (d + 1)^2): every product of two of the coordinates and one."""
    padded = torch.nn.functional.pad(torch.tensor(points, dtype=torch.float64), (0, 1), value=1.0)
    return (padded[:, :, None] * padded[:, None]).flatten(1)


@dataclass(frozen=True)
class Mixture:
    shares: np.ndarray
    centres: np.ndarray
    #: Lower triangular roots of the scale matrices.
    roots: np.ndarray

    @property
    def whiteners(self) -> np.ndarray:
        """Shape (components, d, d + 1). Each takes a point, with a one appended, to its offset in scales."""
        inverses = np.linalg.inv(self.roots)
        return np.concatenate([inverses, -inverses @ self.centres[..., None]], axis=2)

    @property
    def log_heights(self) -> np.ndarray:
        d = self.centres.shape[1]
        constant = gammaln((FREEDOM + d) / 2) - gammaln(FREEDOM / 2) - d / 2 * np.log(FREEDOM * np.pi)
        return constant + np.log(self.shares) - np.log(self.roots.diagonal(axis1=1, axis2=2)).sum(axis=1)

    def _components(self, products: Tensor) -> tuple[Tensor, Tensor]:
        """Each one's log density at each point, and 1 + r^2 / freedom."""
        forms = (self.whiteners.mT @ self.whiteners).reshape(len(self.shares), -1)
        bases = 1 + products @ torch.as_tensor(forms.T / FREEDOM)
        return torch.as_tensor(self.log_heights) - (FREEDOM + self.centres.shape[1]) / 2 * bases.log(), bases

    def log_prob(self, points: np.ndarray) -> np.ndarray:
        chunks = np.array_split(points, len(points) // _CHUNK + 1)
        return torch.cat([self._components(_products(chunk))[0].logsumexp(1) for chunk in chunks]).numpy()

    def nearest(self, points: np.ndarray) -> np.ndarray:
        """The component that each most likely came from."""
        return self._components(_products(points))[0].argmax(1).numpy()

    def plus(self, shares: np.ndarray, centres: np.ndarray, roots: np.ndarray) -> Mixture:
        """With more components, which take these shares of the whole."""
        kept = self.shares * (1 - shares.sum())
        return Mixture(np.r_[kept, shares], np.vstack([self.centres, centres]), np.vstack([self.roots, roots]))

    def draw(self, n: int, rng: np.random.Generator) -> np.ndarray:
        picks = rng.choice(len(self.shares), n, p=self.shares)
        z = rng.standard_normal((n, self.centres.shape[1], 1)) / np.sqrt(rng.chisquare(FREEDOM, (n, 1, 1)) / FREEDOM)
        return self.centres[picks] + (self.roots[picks] @ z)[..., 0]

    @classmethod
    def fit(cls, points: np.ndarray, most: int, iterations: int, rng: np.random.Generator) -> Mixture:
        """By expectation-maximisation, from clusters about random points. A component with few points is dropped."""
        d, products, scaled = points.shape[1], _products(points), torch.tensor(points / (points.std(axis=0) + 1e-9))
        nearest = torch.cdist(scaled, scaled[rng.choice(len(points), most)]).argmin(1)
        memberships = weights = torch.nn.functional.one_hot(nearest, most).double()
        for _ in range(iterations):
            counts = memberships.sum(0).numpy()
            kept = counts >= min(3 * d, counts.max())
            counts, sums = counts[kept], (weights.T @ products).view(-1, d + 1, d + 1).numpy()[kept]
            moments = sums / sums[:, d:, d:]
            centres = moments[:, :d, d]
            scatter = moments[:, :d, :d] - centres[:, :, None] * centres[:, None]
            # A little of the typical shape keeps a component of a few repeated points from collapsing.
            typical = np.average(scatter, axis=0, weights=counts) + 1e-10 * np.eye(d)
            roots = np.linalg.cholesky(scatter + 10 * typical / counts[:, None, None] ** 2)
            mixture = cls(counts / counts.sum(), centres, roots)
            log_densities, bases = mixture._components(products)
            memberships = log_densities.softmax(1)
            weights = memberships / bases
        return mixture
