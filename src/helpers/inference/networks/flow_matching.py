"""Conditional flow matching (Lipman et al. 2023), for points that have been scaled to be roughly standard normal.

Noise z becomes a point x along x_a = z cos a + x sin a, for a from 0 to pi/2. A perceptron learns the mean velocity
u(x_a, a) of these paths. Sampling integrates it forwards. The density integrates it backwards, with its divergence:

    ln p(x) = ln N(z) - integral of div u da.

On these arcs, unlike on straight lines, the velocity of standard normal data is zero. So the network learns only
the departure from that, and a few Runge-Kutta steps are enough.
"""

import math
from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn.functional import silu

from helpers.inference.networks.conditional import Conditional, Network

_QUARTER = math.pi / 2


def _runge_kutta(rate: Callable[[Tensor, float], Tensor], state: Tensor, start: float, end: float, n: int) -> Tensor:
    h = (end - start) / n
    for a in (start + k * h for k in range(n)):
        first = rate(state, a)
        second = rate(state + h / 2 * first, a + h / 2)
        third = rate(state + h / 2 * second, a + h / 2)
        state = state + h / 6 * (first + 2 * (second + third) + rate(state + h * third, a + h))
    return state


class Flow(Conditional):
    def __init__(self, network: FlowMatching, context: Tensor) -> None:
        self.network, self.context = network, context

    def _velocity(self, x: Tensor, angle: float) -> Tensor:
        return self.network.velocity(x, x.new_full((*x.shape[:-1], 1), angle), self.context)

    def _with_divergence(self, state: Tensor, angle: float) -> Tensor:
        """The exact trace: one backward pass for each coordinate."""
        with torch.enable_grad():
            x = state[..., :-1].detach().requires_grad_()
            u = self._velocity(x, angle)
            slopes = [torch.autograd.grad(u[..., k].sum(), x, retain_graph=True)[0][..., k] for k in range(x.shape[-1])]
        return torch.cat([u.detach(), torch.stack(slopes).sum(0)[..., None]], -1)

    def log_prob(self, points: Tensor) -> Tensor:
        start = torch.cat([points, torch.zeros_like(points[..., :1])], -1)
        end = _runge_kutta(self._with_divergence, start, _QUARTER, 0, self.network.steps)
        return end[..., -1] - (end[..., :-1] ** 2 + math.log(2 * math.pi)).sum(-1) / 2

    def push(self, noise: Tensor, share: float = 1.0) -> Tensor:
        """Carry ``noise`` (n, batch, d) this share of the way to the data."""
        return _runge_kutta(self._velocity, noise, 0, share * _QUARTER, self.network.steps)

    def sample(self, n: int) -> Tensor:
        return self.push(torch.randn(n, len(self.context), self.network.d, device=self.context.device))


class FlowMatching(Network):
    """A residual perceptron, which also sees the products of the coordinates. ``steps`` are the Runge-Kutta's."""

    pairs: Tensor

    def __init__(
        self, shape: tuple[int, int], periodic: tuple[bool, ...], width: int = 96, depth: int = 3, steps: int = 3
    ) -> None:
        super().__init__(shape)
        self.d, self.steps, n_features = len(periodic), steps, shape[0] * shape[1]
        self.register_buffer("pairs", torch.triu_indices(self.d, self.d), persistent=False)
        self.first = nn.Linear(self.d + self.pairs.shape[1] + 2 + n_features, width)
        self.layers = nn.ModuleList(nn.Linear(width, width) for _ in range(depth - 1))
        # A field for each feature to multiply, so that a linear response is easy to learn.
        self.out = nn.Linear(width, (1 + n_features) * self.d)
        nn.init.zeros_(self.out.weight)
        nn.init.zeros_(self.out.bias)

    def velocity(self, x: Tensor, angle: Tensor, context: Tensor) -> Tensor:
        context = context.expand(*x.shape[:-1], -1)
        left, right = (torch.eye(self.d, device=x.device)[:, side] for side in self.pairs)
        # They grow only linearly far out, where a quadratic velocity would carry a point to infinity.
        products = (x @ left) * (x @ right) * torch.rsqrt(3 + (x * x).sum(-1, keepdim=True) / 6)
        hidden = silu(self.first(torch.cat([x, products, 2 * angle.cos() - 1, 2 * angle.sin() - 1, context], -1)))
        for layer in self.layers:
            hidden = hidden + silu(layer(hidden))
        fields = self.out(hidden).unflatten(-1, (-1, self.d))
        return fields[..., 0, :] + (fields[..., 1:, :] * context[..., None]).sum(-2) / 2

    def forward(self, features: Tensor) -> Flow:
        return Flow(self, self.scale(features).flatten(1))

    def objective(self, features: Tensor, points: Tensor) -> Tensor:
        """How much less the squared error of the velocity is than that of a field of zero."""
        noise, angle = torch.randn_like(points), _QUARTER * torch.rand_like(points[:, :1])
        cos, sin = angle.cos(), angle.sin()
        found = self.velocity(cos * noise + sin * points, angle, self.scale(features).flatten(1))
        return (found * (2 * (cos * points - sin * noise) - found)).sum(-1)
