"""The default network: a small convolutional summary, then the chain rule with a mixture for each parameter.

    q(theta | x) = q(theta_1 | x) q(theta_2 | theta_1, x) ... q(theta_d | theta_1, ..., theta_d-1, x)

Each factor is a mixture of logistic distributions, cut off at the cube's faces. A periodic one is cut
off half a turn from its own centre instead, and later factors see it as a sine and a cosine. So the
density is exactly normalised, periodic where it should be, and never leaks out of the prior. It is a
one-layer autoregressive flow whose splines are replaced by mixtures, which get narrow in far fewer steps.
"""

import torch
from torch import Tensor, nn
from torch.nn.functional import logsigmoid, pad, silu, softplus

from helpers.inference.networks.conditional import Conditional, Network
from helpers.inference.networks.embedding import Embedding
from helpers.inference.networks.layers import Gate, Residual


def _wrap(value: Tensor) -> Tensor:
    return torch.remainder(value + 1, 2) - 1


class _Head(nn.Module):
    """A two-layer perceptron for each factor, all run as one batch."""

    earlier: Tensor

    def __init__(self, embed: Embedding, context: int, hidden: int, components: int, gated: bool) -> None:
        super().__init__()
        d, owners = len(embed.periodic), torch.tensor(embed.owners)
        self.embed, self.activation = embed, Gate() if gated else nn.SiLU()
        self.register_buffer("earlier", (owners < torch.arange(d)[:, None])[..., None].float(), persistent=False)
        self.from_context = nn.Linear(context, d * hidden)
        self.from_earlier = nn.Parameter(0.7 * (d / len(owners)) ** 0.5 * torch.randn(d, len(owners), hidden))
        self.middle = nn.Parameter(torch.randn(d, hidden, hidden * (1 + gated)) / hidden**0.5)
        self.middle_bias = nn.Parameter(torch.zeros(d, 1, hidden * (1 + gated)))
        self.out = nn.Parameter(0.01 * torch.randn(d, hidden, 3 * components))
        spaced = torch.linspace(-0.8, 0.8, components)
        self.out_bias = nn.Parameter(torch.cat([0 * spaced, spaced, 0 * spaced]).repeat(d, 1, 1))

    @property
    def periodic(self) -> Tensor:
        return self.embed.periodic

    def mixtures(self, context: Tensor, cube: Tensor, factors: slice, widening: Tensor) -> tuple[Tensor, ...]:
        """Log weights, centres, inverse scales, and the standardised ends; each is (factors, points, components)."""
        weights = self.from_earlier[factors] * self.earlier[factors]
        hidden = silu(torch.baddbmm(context[factors], self.embed(cube).expand(len(weights), -1, -1), weights))
        hidden = hidden + self.activation(torch.baddbmm(self.middle_bias[factors], hidden, self.middle[factors]))
        logits, centres, log_scales = torch.baddbmm(self.out_bias[factors], hidden, self.out[factors]).chunk(3, -1)
        overall, contrast = widening[:, factors].reshape(2, len(weights), -1, 1)  # it may differ by point
        sharpness = torch.exp(1.5 - overall - (1 + contrast) * log_scales.clamp(-6, 4))
        shift = centres * ~self.periodic[factors, None, None]
        return logits.log_softmax(-1), centres, sharpness, (-1 - shift) * sharpness, (1 - shift) * sharpness


class _Chain(Conditional):
    def __init__(self, head: _Head, summary: Tensor, widening: Tensor) -> None:
        self.widening = widening
        self.head, self.batch, self.d = head, len(summary), len(head.periodic)
        self.context = head.from_context(summary).view(self.batch, self.d, -1).transpose(0, 1)

    def _context_for(self, n_points: int) -> Tensor:
        return self.context if self.batch in (1, n_points) else self.context.repeat(1, n_points // self.batch, 1)

    def log_prob(self, cube: Tensor) -> Tensor:
        points = cube.reshape(-1, self.d)
        log_weights, centres, sharpness, low, high = self.head.mixtures(
            self._context_for(len(points)), points, slice(None), self.widening
        )
        offsets = points.T[..., None] - centres
        z = torch.where(self.head.periodic[:, None, None], _wrap(offsets), offsets) * sharpness
        log_mass = logsigmoid(high) + logsigmoid(-low) + torch.log(-torch.expm1(-2 * sharpness))
        log_densities = sharpness.log() - z - 2 * softplus(-z) - log_mass
        return (log_weights + log_densities).logsumexp(-1).sum(0).view(cube.shape[:-1])

    def sample(self, n: int) -> Tensor:
        points = self.context.new_zeros(n * self.batch, self.d)
        context = self._context_for(len(points))
        for k in range(self.d):
            log_weights, *shapes = (
                part[0] for part in self.head.mixtures(context, points, slice(k, k + 1), self.widening)
            )
            which, where = torch.rand(2, len(points), 1, device=points.device)
            chosen = (log_weights.exp().cumsum(-1)[:, :-1] < which).sum(-1, keepdim=True)
            centre, sharpness, low, high = (part.gather(-1, chosen) for part in shapes)
            # Invert the distribution function from whichever tail keeps its precision.
            flip = torch.where(low + high > 0, -1.0, 1.0)
            low, high = torch.minimum(flip * low, flip * high), torch.maximum(flip * low, flip * high)
            log_cdf = torch.logaddexp(torch.log1p(-where) + logsigmoid(low), where.log() + logsigmoid(high)).clamp(
                max=0
            )
            z = (log_cdf - torch.log(-torch.expm1(log_cdf))).clamp(low, high)
            value = (centre + flip * z / sharpness)[:, 0]
            points[:, k] = torch.where(self.head.periodic[k], _wrap(value), value.clamp(-1, 1))
        return points.view(n, self.batch, self.d)


class Chain(Network):
    """Strided convolutions along the bins, a residual perceptron, and the chain of mixtures.

    Args:
        shape: Of one example's features: (bins, channels).
        periodic: Whether each coordinate of the density wraps around.
        filters: The channels of each convolution.
        width: The perceptron's.
        depth: Its residual blocks.
        hidden: The width of each mixture's own layer.
        components: The logistic distributions in each mixture.
        gated: Whether the layers are gated.
        origins: Where in the cube each coordinate is physically zero, if that is known.
        signals: So many channels, from the first, are the asinh of a signal. The network also sees them as one
            amplitude and a shape, so that what it learns of a shape at one strength serves at every other.
    """

    widening: Tensor

    def __init__(
        self,
        shape: tuple[int, int],
        periodic: tuple[bool, ...],
        filters: tuple[int, ...] = (24, 36, 54),
        width: int = 128,
        depth: int = 2,
        hidden: int = 64,
        components: int = 4,
        gated: bool = False,
        origins: tuple[float | None, ...] = (),
        signals: int = 0,
    ) -> None:
        super().__init__(shape)
        # For each factor: how much to widen all of its components, and how much more the wide than the narrow.
        self.widening, self.signals = torch.zeros(2, len(periodic)), signals
        bins, channels = shape[0], shape[1] + signals + (signals > 0)
        self.convolutions = nn.ModuleList()
        for count in filters:
            self.convolutions.append(nn.Linear(4 * channels, count))
            bins, channels = (bins + 1) // 2, count
        self.gather = nn.Linear(bins * channels, width)
        self.blocks = nn.Sequential(*(Residual(width, gated) for _ in range(depth)))
        self.norm = nn.LayerNorm(width)
        self.head = _Head(Embedding(periodic, origins), width, hidden, components, gated)

    def fit_scaler(self, features: Tensor) -> None:
        # One spread for all bins of a channel, since the convolutions treat them alike.
        offset = features.float().mean(0)
        self.set_scaler(offset, (features - offset).std((0, 1)))

    def _shape_and_amplitude(self, features: Tensor) -> list[Tensor]:
        growth = features[..., : self.signals].float().clamp(-20, 20).exp()
        signal = growth - 1 / growth
        amplitude = (signal.square().mean((1, 2), keepdim=True) + 0.1).sqrt()
        return [signal / amplitude, (amplitude.log() - 1).expand(-1, features.shape[1], 1)]

    def forward(self, features: Tensor) -> Conditional:
        """The densities for a batch of ``features``."""
        x = self.scale(features)
        if self.signals:
            x = torch.cat([x, *self._shape_and_amplitude(features)], -1)
        for convolution in self.convolutions:
            # Four bins at a stride of two, as a plain matrix, which the optimiser can precondition.
            pairs = pad(x, (0, 0, 1, 1 + x.shape[1] % 2)).view(len(x), -1, 2 * x.shape[2])
            x = silu(convolution(torch.cat([pairs[:, :-1], pairs[:, 1:]], -1)))
        return _Chain(self.head, self.norm(self.blocks(self.gather(x.flatten(1)))), self.widening)
