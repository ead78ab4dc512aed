"""What a posterior says of the subhalo itself: where it is today, and whether it is as dense as expected."""

import astropy.coordinates as coord
import astropy.units as u
import numpy as np
from astropy.table import Table

from helpers.dynamics.units import Array
from helpers.stream.model.sites import Sites
from helpers.survey.frames import SUN

_CELLS = (72, 36)  # of equal area, in RA and in the sine of Dec
_WHOLE_SKY = 4 * np.pi * np.degrees(1) ** 2


def cdm_radius(mass: Array) -> Array:
    """A cold dark matter subhalo's Plummer radius in kpc, from Erkal et al.'s (2016) fit to Via Lactea II."""
    return 1.62 * np.sqrt(np.asarray(mass) / 1e8)


def on_sky(states: Array) -> Table:
    """ICRS coordinates and distances of Galactocentric states (6, n)."""
    seen = SUN.frame().realize_frame(coord.CartesianRepresentation(states[:3] * u.kpc)).transform_to(coord.ICRS())
    columns = {"ra": seen.ra.deg, "dec": seen.dec.deg, "distance": seen.distance.kpc}
    return Table(columns, units=[u.deg, u.deg, u.kpc])


def today(sites: Sites, thetas: Array) -> Table:
    return on_sky(sites.subhaloes_today(thetas))


def sky_area(places: Table, level: float) -> float:
    """The square degrees of the smallest set of cells that holds this share of the places."""
    heights = np.sin(np.radians(np.asarray(places["dec"])))
    counts = np.histogram2d(np.asarray(places["ra"]), heights, _CELLS, ((0, 360), (-1, 1)))[0].ravel()
    return float((1 + np.searchsorted(np.sort(counts)[::-1].cumsum(), level * len(places))) * _WHOLE_SKY / counts.size)
