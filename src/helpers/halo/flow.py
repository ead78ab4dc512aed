"""The density of one star, learnt from catalogues by flow matching.

The flow works where stars are nearly standard normal. The shell is stretched radially to fill all space, so that
it has no hard edges, and velocities are divided by a rough dispersion. The density carries both Jacobians.
"""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

import numpy as np
import torch
from scipy.special import gammainc

from helpers.dynamics.units import Array
from helpers.halo.model import frame, orbit
from helpers.inference.networks.architecture import Architecture
from helpers.inference.networks.conditional import Network
from helpers.inference.networks.flow_matching import Flow
from helpers.inference.storage import interpreting, read_model, restore, write_model
from helpers.inference.training.loop import Examples, History, train
from helpers.inference.training.schedule import Schedule
from helpers.progress import progress
from helpers.records import Saved

FORMAT = 1
_KIND = "halo flow"
_SPAN = np.log(frame.OUTER / frame.INNER)
_CHUNK, _VALIDATION_STARS = 1024, 300_000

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


def _examples(catalogues: Iterable[tuple[Array, Array]], most: int | None = None) -> Examples:
    """A row for each star, shuffled."""
    parts = [(np.tile(_context(t), (stars.shape[1], 1, 1, 1)), to_normal(stars, t)[0]) for t, stars in catalogues]
    features, points = map(np.concatenate, zip(*parts, strict=True))
    order = np.random.default_rng(0).permutation(len(points))[:most]
    return Examples(features[order], points[order])


@dataclass(frozen=True)
class FieldLikelihood(Saved):
    """A star's density in any isotropic galaxy, learnt by flow matching. It is used as `Exact` is."""

    FILE = "flow.safetensors"

    #: The network's design.
    architecture: Architecture
    #: Gives the flow's velocity.
    network: Network
    #: Of its training.
    history: History

    @classmethod
    def fit(
        cls,
        training: Iterable[tuple[Array, Array]],
        validation: Iterable[tuple[Array, Array]],
        schedule: Schedule,
        seed: int = 0,
        checkpoint: Path | None = None,
        **sizes: int,
    ) -> Self:
        """Train one.

        Args:
            training: For each galaxy, its `Galaxy.theta` and any number of its stars, (6, n) in kpc and km/s.
            validation: Likewise, to choose the weights.
            schedule: How long and how fast.
            seed: Sets the first weights and the order of the stars.
            checkpoint: A file from which an interrupted training resumes.
            **sizes: The network's ``width`` and ``depth``, and the solver's ``steps``.
        """
        architecture = Architecture("flow_matching", (1, 4), (False,) * 6, sizes)
        network, examples = architecture.build(seed), (_examples(training), _examples(validation, _VALIDATION_STARS))
        with progress(schedule.steps, "steps") as report:
            return cls(architecture, network, train(network, *examples, schedule, seed, checkpoint, report))

    def _flow(self, theta: Array) -> Flow:
        return self.network(torch.as_tensor(_context(theta))[None, None])

    @torch.no_grad()
    def push(self, noise: Array, theta: Array, share: float = 1.0) -> Array:
        """The stars that ``noise`` (n, 6) has become at ``theta``, a ``share`` of the way along the flow."""
        flow, chunks = self._flow(theta), torch.as_tensor(noise)[:, None].split(_CHUNK)
        return from_normal(torch.cat([flow.push(chunk, share) for chunk in chunks])[:, 0].numpy(), theta)

    def draw(self, theta: Array, n: int, rng: np.random.Generator) -> Array:
        """``n`` stars of the galaxy ``theta``, drawn with ``rng``."""
        return self.push(rng.standard_normal((n, 6), np.float32), theta)

    @torch.no_grad()
    def log_density(self, stars: Array, theta: Array) -> Array:
        """Of each of the ``stars`` in the galaxy ``theta``, per kpc^3 and (km/s)^3."""
        (points, log_jacobian), flow = to_normal(stars, theta), self._flow(theta)
        chunks = torch.as_tensor(points)[:, None].split(_CHUNK)
        return torch.cat([flow.log_prob(chunk) for chunk in chunks])[:, 0].numpy() + log_jacobian

    log_f = log_density

    def save(self, path: Path) -> None:
        """Write one safetensors file at ``path``."""
        header = {"format": FORMAT, "architecture": asdict(self.architecture), "history": self.history}
        write_model(path, _KIND, header, {"flow": self.network})

    @classmethod
    def load(cls, path: Path) -> Self:
        """Open the file at ``path``. It runs no code."""
        header, tensors = read_model(path, _KIND, FORMAT)
        with interpreting(path):
            described = Architecture(**header["architecture"])
            return cls(described, restore(described, tensors, "flow"), header["history"])
