"""The cube's coordinates as a network should see them: angles on their circles, and sizes through logarithms."""

import math
from itertools import combinations

import torch
from torch import Tensor, nn

_SOFTENING = 0.002  # keeps a logarithm finite at the origin


class Embedding(nn.Module):
    """Points (n, d) give (n, columns). The first d columns are the coordinates, with a sine for each periodic one.

    ``origins`` says where in the cube each coordinate is physically zero, or None. Effects go as powers of such
    coordinates, so they also give their logarithms, each pair's length and direction, and their components
    along each angle.
    """

    periodic: Tensor
    circles: Tensor
    sized: Tensor
    zeros: Tensor
    pairs: Tensor

    def __init__(self, periodic: tuple[bool, ...], origins: tuple[float | None, ...] = ()) -> None:
        super().__init__()
        circles = [k for k, wraps in enumerate(periodic) if wraps]
        sized = [k for k, origin in enumerate(origins) if origin is not None]
        pairs = list(combinations(range(len(sized)), 2))
        buffers = {
            "periodic": torch.tensor(periodic),
            "circles": torch.tensor(circles, dtype=torch.long),
            "sized": torch.tensor(sized, dtype=torch.long),
            "zeros": torch.tensor([origins[k] for k in sized]),
            "pairs": torch.tensor(pairs, dtype=torch.long).view(-1, 2),
        }
        for name, value in buffers.items():
            self.register_buffer(name, value, persistent=False)
        #: For each column, the last coordinate that it depends on.
        self.owners = [
            *range(len(periodic)),
            *circles,
            *sized,
            *(sized[second] for _, second in pairs for _ in range(3)),
            *(max(k, circle) for k in sized for circle in circles * 2),
        ]

    def forward(self, cube: Tensor) -> Tensor:
        sines, cosines = (math.pi * cube).sin(), (math.pi * cube[:, self.circles]).cos()
        sizes = (cube[:, self.sized] - self.zeros) / (1 + self.zeros.abs())
        vectors = sizes[:, self.pairs]
        lengths = (vectors.square().sum(-1, keepdim=True) + _SOFTENING).sqrt()
        columns = [
            torch.where(self.periodic, sines, 2 * cube),
            cosines,
            (sizes.square() + _SOFTENING).log() / 2 + 1,
            torch.cat([2 * lengths.log() + 1, 1.5 * vectors / lengths], -1).flatten(1),
            (2 * sizes[..., None] * torch.cat([sines[:, self.circles], cosines], -1)[:, None]).flatten(1),
        ]
        return torch.cat(columns, -1)
