"""Maps of one shell on the Galactocentric sky, in pixels of equal area."""

from dataclasses import dataclass

import numpy as np

from helpers.dynamics.units import Array
from helpers.halo.model import frame
from helpers.halo.summaries.moments import group_means

#: The inner and outer radii of the shell that the paper maps, in kpc.
MAPPED = (60.0, 90.0)


@dataclass(frozen=True)
class Pixels:
    """A grid on the sky, as seen from the Galactic centre."""

    #: Even in sin b, from the south.
    rows: int
    #: Even in longitude, from -180 deg.
    columns: int

    def _of(self, stars: Array) -> Array:
        row = (stars[2] / frame.radii(stars) + 1) / 2 * self.rows
        column = (np.arctan2(stars[1], stars[0]) / np.pi + 1) / 2 * self.columns
        return row.astype(int).clip(0, self.rows - 1) * self.columns + column.astype(int).clip(0, self.columns - 1)

    def counts(self, stars: Array) -> Array:
        """How many of the ``stars`` (6, n) lie in each pixel."""
        return np.bincount(self._of(stars), minlength=self.rows * self.columns).reshape(self.rows, self.columns)

    def means(self, stars: Array, values: Array) -> Array:
        """The means of the ``values`` (k, n) that the ``stars`` carry, as (k, rows, columns)."""
        return group_means(self._of(stars), values, self.rows * self.columns).reshape(-1, self.rows, self.columns)


def star_maps(stars: Array, pixels: Pixels) -> Array:
    """Four maps of the `MAPPED` shell: the density's contrast, and the mean v_r, v_b and v_l in km/s.

    Args:
        stars: Shape (6, n), in kpc and km/s.
        pixels: The grid.
    """
    stars = frame.within(stars, *MAPPED)
    counts = pixels.counts(stars)
    return np.array([counts / counts.mean() - 1, *pixels.means(stars, frame.spherical_velocities(stars))])
