"""Cheap stand-ins for simulations, so that a posterior's network never runs out of new examples.

A simulation tells a posterior's network d numbers, and that network soon learns its noise by heart. The same
simulation tells a network that runs forwards, from parameters to features, hundreds. So the forward one is fitted
first. It then carries a real simulation's scatter, in units of the local spread, to new parameters nearby:

    x' = mean(theta') + spread(theta') (x - mean(theta)) / spread(theta)

What the fit cannot follow stays in that scatter, and so counts as noise. It suits features that average many stars.
"""

import torch
from torch import Tensor, nn

from helpers.inference.networks.conditional import Learner
from helpers.inference.networks.embedding import Embedding
from helpers.inference.networks.layers import Residual
from helpers.inference.training.spool import Spool

_FREEDOM = 4  # of the Student's t that is fitted, since a few simulations are wild
_JITTER = 0.3  # how far a scatter is carried, in the cube
_CHUNK, _HALF = 4096, torch.finfo(torch.half).max


class Surrogate(Learner):
    """The mean and the log spread of each scaled feature, at points of the cube."""

    def __init__(
        self,
        shape: tuple[int, int],
        periodic: tuple[bool, ...],
        origins: tuple[float | None, ...] = (),
        width: int = 160,
        depth: int = 4,
    ) -> None:
        super().__init__(shape)
        self.embed, size = Embedding(periodic, origins), shape[0] * shape[1]
        self.body = nn.Sequential(
            nn.Linear(len(self.embed.owners), width), *(Residual(width, gated=True) for _ in range(depth))
        )
        self.mean = nn.Linear(width, size)
        self.log_spread = nn.Sequential(nn.Linear(width, 32), nn.SiLU(), nn.Linear(32, size))

    def forward(self, cube: Tensor) -> tuple[Tensor, Tensor]:
        hidden, shape = self.body(self.embed(cube)), (len(cube), *self.offset.shape)
        return 0.3 * self.mean(hidden).view(shape), self.log_spread(hidden).view(shape) - 1

    def scatter(self, features: Tensor, cube: Tensor) -> tuple[Tensor, Tensor]:
        """How far the features lie from the mean, in spreads; and the log spreads."""
        mean, log_spread = self(cube)
        return (self.scale(features) - mean) * (-log_spread).exp(), log_spread

    def objective(self, features: Tensor, points: Tensor) -> Tensor:
        """The log likelihood of ten typical features, up to a constant."""
        scatter, log_spread = self.scatter(features, points)
        return -10 * (log_spread + (_FREEDOM + 1) / 2 * torch.log1p(scatter.square() / _FREEDOM)).mean((1, 2))


class Synthesiser:
    """Makes examples from a fitted surrogate and the simulations behind it, on their device."""

    @torch.no_grad()
    def __init__(self, surrogate: Surrogate, features: Tensor | Spool, cube: Tensor) -> None:
        """It uses the first draw of each simulation, and keeps their scatter wherever the features are kept."""
        self.surrogate, self.cube = surrogate.to(cube.device), cube
        chunks = torch.arange(len(cube), device=cube.device).split(_CHUNK)
        parts = (
            surrogate.scatter(features[rows, 0], cube[rows])[0].clamp(-_HALF, _HALF).half()[:, None] for rows in chunks
        )
        on_disk = isinstance(features, Spool) and Spool((part.cpu().numpy() for part in parts), features.folder)
        self.scatter = on_disk.to(cube.device) if on_disk else torch.cat(list(parts))
        ends = torch.cat([torch.stack(features[rows, 0].aminmax(dim=0)) for rows in chunks])
        self.low, self.high = ends.float().aminmax(dim=0)

    @torch.no_grad()
    def __call__(self, n: int) -> tuple[Tensor, Tensor]:
        """Features, and points that are uniform in the cube, from torch's global generator."""
        donors = torch.randint(len(self.cube), (n,), device=self.cube.device)
        moved = self.cube[donors] + _JITTER * torch.randn_like(self.cube[donors])
        # Wrapping round and reflecting off the faces both keep the prior uniform.
        cube = torch.where(self.surrogate.embed.periodic, (moved + 1) % 2 - 1, 1 - ((moved + 1) % 4 - 2).abs())
        mean, log_spread = self.surrogate(cube)
        signs = 2.0 * torch.randint(2, (n, 1, 1), device=cube.device) - 1
        scaled = mean.addcmul_(log_spread.exp_().mul_(signs), self.scatter[donors, 0].float())
        return scaled.mul_(self.surrogate.spread).add_(self.surrogate.offset).clamp_(self.low, self.high), cube
