"""The likelihood of many features within a small region of the parameters, learnt from simulations there.

It is that of their `projection`, which averages many of them and so is nearly Gaussian. A network learns the mean
and the spread.
"""

import numpy as np
import torch
from torch import Tensor, nn

from helpers.inference.box import Box
from helpers.inference.networks.conditional import Learner
from helpers.inference.networks.embedding import Embedding
from helpers.inference.networks.layers import Residual
from helpers.inference.refinement.projection import project, whitener
from helpers.inference.training.loop import Examples, train
from helpers.inference.training.schedule import Schedule

_FREEDOM = 12  # of the Student's t
_PASSES, _BATCH_SIZE = 40, 256
_PAIRS = 8192  # of features and parameters, worked on at once


class _Inputs(nn.Module):
    """The cube's `Embedding`, scaled to the region, and its coordinates again with the region made round."""

    centre: Tensor
    matrix: Tensor

    def __init__(self, embed: Embedding, cube: Tensor) -> None:
        super().__init__()
        self.embed, columns, plain = embed, embed(cube), len(embed.periodic) + len(embed.circles)
        rounded = torch.zeros(columns.shape[1], plain)
        rounded[:plain] = whitener(columns[:, :plain], 1e-8)
        self.register_buffer("centre", columns.mean(0))
        self.register_buffer("matrix", torch.cat([rounded, torch.diag(0.5 / (columns.std(0) + 1e-6))], 1))

    def forward(self, cube: Tensor) -> Tensor:
        return (self.embed(cube) - self.centre) @ self.matrix


class LocalLikelihood(Learner):
    directions: Tensor

    def __init__(self, prior: Box, inputs: _Inputs, directions: Tensor, width: int = 64, depth: int = 3) -> None:
        size = directions.shape[1]
        super().__init__((1, size))
        self.prior, self.inputs = prior, inputs
        self.register_buffer("directions", directions)
        self.body = nn.Sequential(
            nn.Linear(inputs.matrix.shape[1], width), *(Residual(width, gated=True) for _ in range(depth))
        )
        self.mean = nn.Linear(width, size)
        self.log_spread = nn.Sequential(nn.Linear(width, 8), nn.SiLU(), nn.Linear(8, size))
        self.mixing = nn.Parameter(torch.zeros(size, size))

    def _residuals(self, summaries: Tensor, cube: Tensor) -> tuple[Tensor, Tensor]:
        """Squared distances from the mean, in spreads, and the log determinants. The leading axes broadcast."""
        hidden = self.body(self.inputs(cube))
        mixing = torch.eye(len(self.mixing), device=cube.device) + self.mixing.tril(-1)
        mean, log_spread = 0.3 * self.mean(hidden) * self.spread + self.offset, self.log_spread(hidden)
        return ((summaries @ mixing - mean @ mixing) * (-log_spread).exp()).square().sum(-1), log_spread.sum(-1)

    def objective(self, features: Tensor, points: Tensor) -> Tensor:
        """The log likelihood of summaries (..., 1, size), up to a constant."""
        squares, log_determinant = self._residuals(features[..., 0, :], points)
        return -log_determinant - (_FREEDOM + len(self.mixing)) / 2 * torch.log1p(squares / _FREEDOM)

    def _cube(self, theta: np.ndarray) -> Tensor:
        return torch.as_tensor(self.prior.to_cube(theta), dtype=torch.float32)

    def summarise(self, features: np.ndarray) -> Tensor:
        return torch.tensor(features, dtype=torch.float32) @ self.directions

    @torch.no_grad()
    def table(self, features: np.ndarray, theta: np.ndarray) -> np.ndarray:
        """The log likelihood of each of ``features`` (n, p), at each of ``theta`` (m, d); shape (n, m)."""
        summaries = self.summarise(features)[:, None, None]
        chunks = self._cube(theta).split(max(_PAIRS // len(features), 64))
        return torch.cat([self.objective(summaries, chunk) for chunk in chunks], 1).numpy().astype(float)

    @torch.no_grad()
    def misfits(self, features: np.ndarray, theta: np.ndarray) -> np.ndarray:
        """Chi-squared, for each row of the two."""
        return self._residuals(self.summarise(features), self._cube(theta))[0].numpy()

    @classmethod
    def fit(cls, prior: Box, theta: np.ndarray, features: np.ndarray, n_held: int, seed: int) -> LocalLikelihood:
        """The first ``n_held`` simulations only say when to stop."""
        cube = prior.to_cube(theta)
        points, rows = (torch.tensor(each[n_held:], dtype=torch.float32) for each in (cube, features))
        inputs = _Inputs(Embedding(prior.cube_periodic, prior.cube_origins), points)
        directions, summaries = project(inputs(points), rows, seed)
        likelihood = cls.seeded(seed, prior, inputs, directions)
        training = Examples(summaries.numpy()[:, None, None], cube[n_held:])
        held = Examples(likelihood.summarise(features[:n_held]).numpy()[:, None, None], cube[:n_held])
        steps = _PASSES * len(points) // _BATCH_SIZE
        schedule = Schedule(steps, batch_size=_BATCH_SIZE, learning_rate=5e-3, weight_decay=1.0, checks=12)
        train(likelihood, training, held, schedule, seed)
        return likelihood
