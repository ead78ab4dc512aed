"""The perceptron's parts."""

from torch import Tensor, nn
from torch.nn.functional import silu


class Gate(nn.Module):
    """Half the columns gate the other half (Shazeer 2020, arXiv:2002.05202), so that one layer can multiply."""

    def forward(self, x: Tensor) -> Tensor:
        gate, value = x.chunk(2, -1)
        return silu(gate) * value


class Residual(nn.Sequential):
    def __init__(self, width: int, gated: bool) -> None:
        super().__init__(
            nn.LayerNorm(width),
            nn.Linear(width, width * (1 + gated)),
            Gate() if gated else nn.SiLU(),
            nn.Linear(width, width),
        )

    def forward(self, x: Tensor) -> Tensor:
        return x + super().forward(x)
