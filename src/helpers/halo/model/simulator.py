"""Simulating and scoring tables of stars."""

import astropy.units as u
import numpy as np
from astropy.table import Table

from helpers.dynamics.units import Array
from helpers.halo.model import frame
from helpers.halo.model.galaxy import Galaxy
from helpers.halo.model.tracers import Tracers, tracers_of
from helpers.inputs import Seed, whole_number
from helpers.survey.tables import read_columns

COLUMNS = dict.fromkeys(("x", "y", "z"), u.kpc) | dict.fromkeys(("vx", "vy", "vz"), u.km / u.s)
MOST_STARS = 10_000_000


def read_stars(table: Table) -> Array:
    """A catalogue as the plain array that the summaries take: shape (6, n), in kpc and km/s.

    Args:
        table: With Galactocentric x, y, z, vx, vy and vz. A column with no unit is taken to be in those.
    """
    if isinstance(table, Table) and len(table) > MOST_STARS:
        raise ValueError(f"the table has {len(table):,} rows, and the most that are read is {MOST_STARS:,}")
    return read_columns(table, COLUMNS)


def _tracers(galaxy: Galaxy, refinement: int) -> Tracers:
    if not isinstance(galaxy, Galaxy):
        raise TypeError(f"galaxy must be a Galaxy, not {type(galaxy).__name__}")
    return tracers_of(galaxy, whole_number("refinement", refinement, 16))


def simulate(galaxy: Galaxy, n_stars: int = 5000, seed: Seed = None, *, refinement: int = 1) -> Table:
    """Draw halo stars today, after 2 Gyr of the LMC's approach.

    Args:
        galaxy: The Milky Way and its LMC.
        n_stars: How many, up to ten million. All lie 30 to 120 kpc from the centre, and are independent.
        seed: The same seed gives the same stars, on any number of threads.
        refinement: Divides the time step, to check convergence.

    Returns:
        A table of Galactocentric x, y, z, vx, vy and vz, with units.
    """
    stars = _tracers(galaxy, refinement).draw(whole_number("n_stars", n_stars, MOST_STARS), np.random.default_rng(seed))
    return Table(list(stars.astype(float)), names=list(COLUMNS), units=COLUMNS)


def log_likelihood(stars: Table, galaxy: Galaxy, *, refinement: int = 1) -> float:
    """The exact log density of the stars under `simulate`'s model, summed; per kpc^3 and (km/s)^3 for each.

    It is minus infinity if any star was unbound before the LMC came.

    Args:
        stars: A table like `simulate`'s. Every star must lie 30 to 120 kpc from the centre.
        galaxy: The Milky Way and its LMC.
        refinement: Divides the time step, to check convergence.
    """
    tracers, states = _tracers(galaxy, refinement), read_stars(stars)
    if outside := states.shape[1] - frame.within(states).shape[1]:
        raise ValueError(
            f"{outside:,} of the {states.shape[1]:,} stars are not {frame.INNER:g} to {frame.OUTER:g} kpc from the "
            "Galactic centre, where the likelihood is defined; leave them out"
        )
    return float(tracers.log_density(states).sum())
