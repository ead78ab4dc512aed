"""The density of one star, learnt from catalogues by flow matching.

The flow works where stars are nearly standard normal. The shell is stretched radially to fill all space, so that
it has no hard edges, and velocities are divided by a rough dispersion. The density carries both Jacobians.
"""

from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import torch
from scipy.special import gammainc

from helpers.dynamics.units import Array
from helpers.halo.model import frame, orbit
from helpers.inference.networks.architecture import Architecture
from helpers.inference.networks.conditional import Network
from helpers.inference.networks.flow_matching import Flow
from helpers.inference.storage import interpreting, read_model, restore, write_model
from helpers.inference.training.loop import Examples, History

FORMAT = 1
_KIND = "halo flow"
_SPAN = np.log(frame.OUTER / frame.INNER)
_CHUNK = 1024

# The radius at which a standard normal in three dimensions encloses each share; tabulated, since it is slow.
_LENGTHS = np.linspace(0, 7, 8000)
_SHARES = gammainc(1.5, _LENGTHS**2 / 2)


def _dispersion(r: Array, theta: Array) -> Array:
    mass = 1e11 * theta[0]
    return orbit.rough_dispersion(r, mass, orbit.scale_radius(mass, theta[2]))


def to_normal(stars: Array, theta: Array) -> tuple[Array, Array]:
    """The flow's coordinates (n, 6), and the log of the map's Jacobian. Stars uniform in ln r become normal."""
    r = frame.radii(stars.astype(float))
    length, sigma = np.interp(np.log(r / frame.INNER) / _SPAN, _SHARES, _LENGTHS), _dispersion(r, theta)
    log_jacobian = length**2 / 2 + np.log(np.sqrt(np.pi / 2) / _SPAN) - 3 * np.log(r * sigma)
    return np.vstack([stars[:3] * (length / r), stars[3:] / sigma]).T.astype(np.float32), log_jacobian


def from_normal(points: Array, theta: Array) -> Array:
    points = points.T.astype(float)
    length = frame.radii(points)
    r = frame.INNER * np.exp(_SPAN * np.interp(length, _LENGTHS, _SHARES).clip(1e-6, 1 - 1e-6))
    return np.vstack([points[:3] * (r / length), points[3:] * _dispersion(r, theta)]).astype(np.float32)


def _context(theta: Array) -> Array:
    return np.log(theta[..., :4], dtype=np.float32)


def examples(stars: Array, theta: Array) -> Examples:
    return Examples(np.tile(_context(theta), (stars.shape[1], 1, 1, 1)), to_normal(stars, theta)[0])


def architecture(**options: int) -> Architecture:
    return Architecture("flow_matching", (1, 4), (False,) * 6, options)


@dataclass(frozen=True)
class FieldLikelihood:
    """A trained flow, as a `StarModel`."""

    architecture: Architecture
    network: Network
    history: History

    def _flow(self, theta: Array) -> Flow:
        return self.network(torch.as_tensor(_context(theta))[None, None])

    @torch.no_grad()
    def push(self, noise: Array, theta: Array, share: float = 1.0) -> Array:
        """The stars that ``noise`` (n, 6) has become, this share of the way along the flow."""
        flow, chunks = self._flow(theta), torch.as_tensor(noise)[:, None].split(_CHUNK)
        return from_normal(torch.cat([flow.push(chunk, share) for chunk in chunks])[:, 0].numpy(), theta)

    def draw(self, theta: Array, n: int, rng: np.random.Generator) -> Array:
        return self.push(rng.standard_normal((n, 6), np.float32), theta)

    @torch.no_grad()
    def log_density(self, stars: Array, theta: Array) -> Array:
        (points, log_jacobian), flow = to_normal(stars, theta), self._flow(theta)
        chunks = torch.as_tensor(points)[:, None].split(_CHUNK)
        return torch.cat([flow.log_prob(chunk) for chunk in chunks])[:, 0].numpy() + log_jacobian

    log_f = log_density

    def save(self, path: Path) -> None:
        header = {"format": FORMAT, "architecture": asdict(self.architecture), "history": self.history}
        write_model(path, _KIND, header, {"flow": self.network})

    @classmethod
    def load(cls, path: Path) -> FieldLikelihood:
        header, tensors = read_model(path, _KIND, FORMAT)
        with interpreting(path):
            described = Architecture(**header["architecture"])
            return cls(described, restore(described, tensors, "flow"), header["history"])
