"""The network of Nguyen et al. (2025, Appendix A): a transformer over bins, then a neural spline flow."""

import torch
import zuko
from torch import Tensor, nn
from torch.distributions import Normal

from helpers.inference.networks.conditional import Conditional, Network

# zuko's splines are the identity outside [-5, 5]. This keeps every point within 4.8.
_EDGE = 1 - 2e-6


class _ProbitFlow(Conditional):
    """A flow on all of space, squeezed into the cube. A periodic density may jump where it wraps."""

    def __init__(self, flow: torch.distributions.Distribution) -> None:
        self.flow = flow

    def log_prob(self, cube: Tensor) -> Tensor:
        z = torch.erfinv(cube.clamp(-_EDGE, _EDGE)) * 2**0.5
        return self.flow.log_prob(z) - (Normal(0, 1).log_prob(z) + torch.tensor(2.0).log()).sum(-1)

    def sample(self, n: int) -> Tensor:
        return torch.erf(self.flow.sample((n,)) / 2**0.5)


class Transformer(Network):
    """If ``masked``, each bin's first channel is 1 or 0 for whether it is filled, and empty bins are ignored."""

    def __init__(self, shape: tuple[int, int], periodic: tuple[bool, ...], masked: bool = True) -> None:
        super().__init__(shape)
        self.masked = masked
        self.embed_place, self.embed_features = nn.Linear(1, 32), nn.Linear(shape[1] - masked, 32)
        layer = nn.TransformerEncoderLayer(64, nhead=4, dim_feedforward=256, dropout=0.0, batch_first=True)
        self.encoder = nn.TransformerEncoder(layer, num_layers=4, enable_nested_tensor=False)
        self.mlp = nn.Sequential()
        for inputs in (64, 256, 256):
            self.mlp.extend([nn.Linear(inputs, 256), nn.ReLU(), nn.BatchNorm1d(256), nn.Dropout(0.1)])
        self.flow = zuko.flows.NSF(len(periodic), context=256, transforms=5, bins=15, hidden_features=[256] * 6)

    def _filled(self, features: Tensor) -> Tensor:
        return features[..., 0] > 0 if self.masked else torch.ones_like(features[..., 0], dtype=torch.bool)

    def fit_scaler(self, features: Tensor) -> None:
        bins = features[self._filled(features)].float()
        self.set_scaler(bins.mean(0), bins.std(0))

    def forward(self, features: Tensor) -> Conditional:
        filled = self._filled(features)
        place = torch.linspace(0, 1, filled.shape[1], device=features.device).expand_as(filled)[..., None]
        tokens = torch.cat(
            [self.embed_place(place), self.embed_features(self.scale(features)[..., int(self.masked) :])], -1
        )
        encoded = self.encoder(tokens, src_key_padding_mask=~filled)
        return _ProbitFlow(self.flow(self.mlp((encoded * filled[..., None]).sum(1))))
