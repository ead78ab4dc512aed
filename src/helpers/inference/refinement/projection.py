"""A few linear combinations of many noisy features, which keep what they say about the parameters.

Ridge regression predicts smooth functions of the parameters from the features. The functions that it predicts best
are kept, and their predictions are the summaries.
"""

import math

import torch
from torch import Tensor

_SUMMARIES, _WAVES, _RIDGE = 12, 100, 0.7
# A feature counts fully once its signal's variance is this share of its noise's, and a little even with none.
_CLEAR_SIGNAL, _FAINT_SIGNAL = 0.05, 0.002


def whitener(rows: Tensor, floor: float) -> Tensor:
    variances, axes = torch.linalg.eigh(rows.T.double().cov())
    return (axes / (variances.clamp(min=0) + floor).sqrt()).to(rows.dtype)


def _smooth_functions(inputs: Tensor, generator: torch.Generator) -> Tensor:
    """The inputs and random waves in them, made orthonormal."""
    n_waves = min(_WAVES, len(inputs) // 20)
    phases = inputs @ torch.randn(inputs.shape[1], n_waves, generator=generator) * torch.linspace(0.05, 0.3, n_waves)
    basis = torch.cat([inputs, (phases + math.tau * torch.rand(n_waves, generator=generator)).cos()], 1).double()
    basis = basis - basis.mean(0)
    return basis @ whitener(basis, 1e-5)


def _relevance(centred: Tensor, basis: Tensor) -> Tensor:
    """What to multiply each feature by. Most are mere noise, and fitting those would add to the summaries' own."""
    coefficients, n_functions = basis.T @ centred / len(basis), basis.var(0).sum()
    noise = (centred - basis @ coefficients).var(0) + 1e-12
    signal = coefficients.square().sum(0) / noise - n_functions / (len(basis) - n_functions)
    return ((signal.clamp(min=0) + _FAINT_SIGNAL) / _CLEAR_SIGNAL).clamp(max=1) / noise.sqrt()


def project(inputs: Tensor, features: Tensor, seed: int) -> tuple[Tensor, Tensor]:
    """Directions (p, summaries) for ``features`` (n, p), along each of which the noise is one.

    Also each row's summaries as they would be had it been left out of the fit. Its own would be too good.
    """
    n, basis = len(features), _smooth_functions(inputs, torch.Generator().manual_seed(seed))
    mean = features.double().mean(0)
    relevance = _relevance(features - mean, basis)
    scaled = (features - mean) * relevance
    inverse = torch.linalg.solve(scaled.T @ scaled + _RIDGE * n * torch.eye(len(mean)), scaled.T)
    weights, leverage = inverse @ basis, (scaled * inverse.T).sum(1, keepdim=True)
    left_out = (scaled @ weights - leverage * basis) / (1 - leverage)

    agreement = left_out.T @ basis
    axes = torch.linalg.eigh(agreement + agreement.T).eigenvectors[:, -_SUMMARIES:]
    axes = axes @ whitener((left_out - basis @ agreement.T / n) @ axes, 1e-12)
    axes = axes @ torch.linalg.eigh((left_out @ axes).T.cov()).eigenvectors.flip(1)
    directions = relevance[:, None] * (weights @ axes)
    return directions.float(), (left_out @ axes + mean @ directions).float()
