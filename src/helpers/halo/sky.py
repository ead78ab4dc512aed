"""Maps of one shell on the Galactocentric sky, in pixels of equal area: from stars, and from the basis."""

from typing import NamedTuple

import numpy as np

from helpers.dynamics.units import Array
from helpers.halo.model import frame
from helpers.halo.summaries.basis import Basis
from helpers.halo.summaries.moments import group_means

#: The shell that the paper maps, in kpc.
MAPPED = (60.0, 90.0)


class Pixels(NamedTuple):
    """Rows are even in sin b from the south, and columns in longitude from -180 deg."""

    rows: int
    columns: int

    def of(self, stars: Array) -> Array:
        row = (stars[2] / frame.radii(stars) + 1) / 2 * self.rows
        column = (np.arctan2(stars[1], stars[0]) / np.pi + 1) / 2 * self.columns
        return row.astype(int).clip(0, self.rows - 1) * self.columns + column.astype(int).clip(0, self.columns - 1)

    def counts(self, stars: Array) -> Array:
        return np.bincount(self.of(stars), minlength=self.rows * self.columns).reshape(self)

    def means(self, stars: Array, values: Array) -> Array:
        """Values (k, n) give (k, rows, columns)."""
        return group_means(self.of(stars), values, self.rows * self.columns).reshape(-1, *self)

    def points(self, each_way: int = 4) -> Array:
        """Unit vectors (3, n) that cover every pixel evenly."""
        sin_b, turn = np.meshgrid(*((np.arange(n * each_way) + 0.5) / (n * each_way) * 2 - 1 for n in self))
        return frame.from_spherical(np.ones(1), sin_b.ravel(), np.pi * turn.ravel(), np.zeros((3, 1)))[:3]


def star_maps(stars: Array, pixels: Pixels, shell: tuple[float, float] = MAPPED) -> Array:
    """The density's contrast, and the mean v_r, v_b and v_l."""
    stars = frame.within(stars, *shell)
    counts = pixels.counts(stars)
    return np.array([counts / counts.mean() - 1, *pixels.means(stars, frame.spherical_velocities(stars))])


def basis_maps(basis: Basis, coefficients: Array, pixels: Pixels, l_max: int | None = None) -> Array:
    """`star_maps` from the density and momentum channels."""
    r, points = np.linspace(*MAPPED, 201)[1::2], pixels.points()
    through_shell = (r * r) @ basis.at(basis.densities, r)
    radial = np.broadcast_to(through_shell[:, None], (basis.l_max + 1, points.shape[1], basis.n_max))
    fields = basis.fields(coefficients[:4], radial, points)[: None if l_max is None else l_max + 1].sum(axis=0)
    flows = frame.spherical_velocities(np.vstack([points, fields[1:]]))
    density, *momenta = pixels.means(points, np.vstack([fields[0], flows]))
    return np.array([density / density.mean() - 1, *(momenta / density)])


def velocity_rms(stars: Array, shell: tuple[float, float] = MAPPED) -> Array:
    """Of the mean v_r, v_b and v_l over 96 pixels, less what shot noise adds."""
    pixels, stars = Pixels(8, 12), frame.within(stars, *shell)
    v = frame.spherical_velocities(stars)
    means = pixels.means(stars, v)
    noise = (pixels.means(stars, v * v) - means**2) / np.maximum(pixels.counts(stars) - 1, 1)
    return np.sqrt((means**2 - noise).mean(axis=(1, 2)).clip(0))


def profile(basis: Basis, coefficients: Array, r: Array) -> Array:
    """The spherically averaged density, as a share of the stars per kpc^3."""
    return basis.at(basis.densities, r)[0] @ coefficients[0, 0]
