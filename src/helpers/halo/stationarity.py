"""The shape and the anisotropy that the tracers really have, and how they drift with no LMC."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from helpers.dynamics.units import Array
from helpers.halo.model import frame
from helpers.halo.model.galaxy import Galaxy
from helpers.halo.model.tracers import Tracers
from helpers.halo.summaries.moments import group_means


class Structure(NamedTuple):
    """Each has an entry for each shell; ``dispersions`` are (3, shells), for v_r, v_b and v_l."""

    counts: Array
    flattening: Array
    dispersions: Array

    @property
    def beta(self) -> Array:
        return 1 - (self.dispersions[1] / self.dispersions[0]) ** 2

    def drift(self, later: Structure) -> list[float]:
        """The greatest relative change in the counts, in the flattening, and in any dispersion."""
        return [float(np.abs(after / before - 1).max()) for before, after in zip(self, later, strict=True)]


def _flattening(tracers: Array, inner: float, outer: float) -> float:
    """The axis ratio of the spheroidal shell whose own stars have that shape."""
    flat2, z2, q = tracers[0] ** 2 + tracers[1] ** 2, tracers[2] ** 2, 1.0
    for _ in range(25):
        m2 = (flat2 + z2 / q**2) * q ** (2 / 3)
        inside = (inner**2 < m2) & (m2 < outer**2)
        q = float(np.sqrt(2 * (z2 @ inside) / (flat2 @ inside)))
    return q


def structure(tracers: Array) -> Structure:
    """Of tracers at every radius."""
    stars, near = frame.within(tracers), frame.within(tracers, frame.INNER / 2, 2 * frame.OUTER).astype(float)
    shell = frame.shell_of(stars)
    return Structure(
        np.bincount(shell, minlength=3),
        np.array([_flattening(near, *frame.EDGES[k : k + 2]) for k in range(3)]),
        np.sqrt(group_means(shell, frame.spherical_velocities(stars) ** 2, 3)),
    )


def in_isolation(galaxy: Galaxy, n_tracers: int, seed: int = 0) -> tuple[Structure, Structure]:
    """At the start of a run with no LMC, and at its end."""
    tracers = Tracers(replace(galaxy, lmc_mass=0))
    start = tracers.initial(n_tracers, np.random.default_rng(seed))
    return structure(start), structure(tracers.run(start))
