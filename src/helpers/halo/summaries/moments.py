"""The 15 velocity moments: mean v_r and v_b, and the three dispersions, in each of three shells."""

import numpy as np

from helpers.dynamics.units import Array
from helpers.halo.model import frame

#: The labels of one shell's `moments`.
MOMENT_NAMES = (r"$\langle v_r \rangle$", r"$\langle v_b \rangle$", r"$\sigma_r$", r"$\sigma_b$", r"$\sigma_l$")


def group_means(groups: Array, values: Array, n_groups: int) -> Array:
    """The mean of each row of ``values`` in each group, (rows, groups); zero for an empty group."""
    counts = np.bincount(groups, minlength=n_groups)
    return np.array([np.bincount(groups, row, n_groups) for row in values]) / np.maximum(counts, 1)


def moments(stars: Array) -> Array:
    """The 15 velocity moments of ``stars`` (6, n), in km/s: those of `MOMENT_NAMES`, a shell at a time."""
    v = frame.spherical_velocities(stars)
    means, squares = np.split(group_means(frame.shell_of(stars), np.vstack([v, v * v]), 3), 2)
    return np.vstack([means[:2], np.sqrt(squares - means**2)]).T.ravel()
