"""Back-projection: what each star adds to a linear summary, through each physical channel."""

import numpy as np

from helpers.dynamics.units import Array
from helpers.halo.model import frame
from helpers.halo.summaries.basis import PAIRS
from helpers.halo.summaries.compression import Compression

NAMES = (
    *(rf"density, $\ell {which}$" for which in ("= 0", "= 1", r"\geq 2")),
    *(f"$v_{axis}{power}$" for power in ("", "^2") for axis in "rbl"),
)
DENSITY, MOMENTUM, DISPERSION = slice(0, 3), slice(3, 6), slice(6, 9)


def contributions(compression: Compression, stars: Array) -> Array:
    """Shape (summaries, 10, n): the nine channels of `NAMES`, then the cross terms such as v_r v_b.

    A summary is the mean over stars of the sum over all ten.
    """
    basis, axes, v = compression.basis, frame.axes(stars), frame.spherical_velocities(stars)
    by_degree = basis.fields(compression.weights, -basis.at(basis.potentials, frame.radii(stars)), stars[:3])
    weights = by_degree.sum(axis=0)
    density = np.stack([by_degree[0, :, 0], by_degree[1, :, 0], by_degree[2:, :, 0].sum(axis=0)], axis=1)
    momentum = np.einsum("kin,ain->kan", weights[:, 1:4], axes) * v
    dispersion = np.einsum("kpn,apn->kan", weights[:, 4:], axes[:, PAIRS[0]] * axes[:, PAIRS[1]]) * v**2
    second = (weights[:, 4:] * stars[3:][PAIRS[0]] * stars[3:][PAIRS[1]]).sum(axis=1)
    return np.concatenate([density, momentum, dispersion, (second - dispersion.sum(axis=1))[:, None]], axis=1)


def channel_shares(each: Array) -> Array:
    """From `contributions`, each named channel's share of their absolute values: (summaries, 9)."""
    sizes = np.abs(each[:, : len(NAMES)]).sum(axis=2)
    return sizes / sizes.sum(axis=1, keepdims=True)
