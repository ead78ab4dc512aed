"""A spray as the likelihood reads it, and the sprays of all the progenitors that a fitted line could have."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import product
from typing import NamedTuple, Self

import numpy as np
from scipy.ndimage import gaussian_filter1d

from helpers.dynamics.units import GYR, Array
from helpers.stream.fitting.freedom import NODES
from helpers.stream.fitting.track import Line, Track, in_observables
from helpers.stream.model.grid import Grid, make_grid
from helpers.stream.model.spray import spray
from helpers.stream.model.streams import AAU, Stream
from helpers.survey import frames
from helpers.survey.stars import DISTANCE, PHI1, Patch, SkyPatch

#: The progenitors that are tried: their places as shares of the window, masses in Msun, and ages in Gyr.
PLACES, MASSES, AGES = np.linspace(-0.2, 1.2, 15), np.logspace(3.5, 7, 8), (2.0, 4.0, 8.0)
_TRIAL_STARS, _FEWEST_IN_WINDOW = 5000, 0.04
_ANOTHER_WRAP = (3.0, 0.3, 60.0, 60.0, 60.0)  # stars farther than this from the line; see `in_observables`
_STEP_REACH = 2.5  # nodes
_SMOOTHING, _WIDTH_SMOOTHING, _BORROWED = 0.7, 3.0, 3.0  # nodes; and the stars that a node takes from far around


class ElsewhereError(ValueError):
    """A spray hardly enters the window."""


def place_of(phi1: Array, patch: Patch) -> Array:
    """Counted in nodes."""
    return (phi1 - patch.window[0]) * ((NODES - 1) / (patch.window[1] - patch.window[0]))


def phi1_at(place: Array, patch: Patch) -> Array:
    """The inverse of `place_of`."""
    return patch.window[0] + place * ((patch.window[1] - patch.window[0]) / (NODES - 1))


def nodes_of(patch: Patch) -> Array:
    """Their phi1."""
    return phi1_at(np.arange(NODES), patch)


def offsets_from(line: Line, stars: Array) -> tuple[Array, Array]:
    """Those of simulated stars (6, n); and which are near enough not to be of another wrap round the Galaxy."""
    track = line.at(stars[PHI1])
    offsets = stars[1:] - track
    return offsets, (np.abs(offsets) < in_observables(_ANOTHER_WRAP, track[DISTANCE - 1])).all(axis=0)


def _local_mean(place: Array, values: Array, smoothing: float) -> Array:
    """Of each row, at each node. Where stars are few it leans on those farther off."""
    bins = np.rint(place).astype(int)
    sums = np.array([np.bincount(bins, row, NODES) for row in (np.ones(len(bins)), *values)])
    near, around = (gaussian_filter1d(sums, each, mode="constant", truncate=NODES) for each in (smoothing, NODES / 8))
    blend = near + _BORROWED / (5 * smoothing) * around / around[0]
    return blend[1:] / blend[0]


def at_places(rows: Array, places: Array) -> Array:
    """Each of some ``rows`` of values at the nodes, between them."""
    return np.array([np.interp(places, np.arange(NODES), row) for row in rows])


def moments(places: Array, offsets: Array) -> tuple[Array, Array, Array]:
    """Of stars in the window: their mean track (5, nodes), their residuals (5, n), and their widths (5, nodes)."""
    mean = _local_mean(places, offsets, _SMOOTHING)
    residuals = offsets - at_places(mean, places)
    return mean, residuals, np.sqrt(np.pi / 2) * _local_mean(places, np.abs(residuals), _WIDTH_SMOOTHING)


class Template(NamedTuple):
    """A stream's density, whose mean is one; and its mean offsets from a line, and its widths, both (5, nodes)."""

    density: Array
    mean: Array
    widths: Array
    #: The progenitor's place, in nodes.
    progenitor: float

    @classmethod
    def of(cls, stars: Array, line: Line, model: Stream) -> Self:
        """From the observables (6, n) of a spray of the ``model``."""
        place, (offsets, kept) = place_of(stars[PHI1], model), offsets_from(line, stars)
        kept &= (place > -0.5) & (place < NODES - 0.5)
        if kept.mean() < _FEWEST_IN_WINDOW:
            raise ElsewhereError("too few of its stars are in the window")
        mean, _, widths = moments(place := place[kept], offsets[:, kept])
        density = gaussian_filter1d(np.bincount(np.rint(place).astype(int), minlength=NODES) * 1.0, _SMOOTHING)
        return cls(density / density.mean(), mean, widths, float(place_of(np.array(model.progenitor[PHI1]), model)))

    @property
    def steps(self) -> Array:
        """How far the mean track jumps across the progenitor, (5,). Outside the window it does not."""
        sides = self.progenitor + _STEP_REACH * np.array([-1, 1])
        return np.diff(at_places(self.mean, sides))[:, 0]

    @property
    def tracers(self) -> Array:
        """For `likelihood.score`: one at each node."""
        return np.array([np.arange(NODES), self.density, *self.mean], np.float32)


def stream_on(track: Track, patch: SkyPatch, phi1: float, mass: float, age: float) -> Stream:
    """From a progenitor that lies on the track at ``phi1``, and dissolves today."""
    progenitor = np.r_[(phi1 + 180) % 360 - 180, track.line.at(np.array(phi1))]
    modulus = 5 * np.log10(track.star[DISTANCE]) + 10
    radius = AAU.radius * max(mass / 1e5, 1) ** (1 / 3)
    return Stream(
        patch.rotation,
        tuple(progenitor),
        patch.window,
        mass,
        radius,
        age,
        AAU.release_spread,
        modulus,
        galaxy=track.galaxy,
    )


def trial_grid(track: Track, patch: SkyPatch, phi1: float) -> Grid:
    """For the oldest progenitor at one place. Its sprays only stand in for a stream, so its force is taken on trust."""
    return make_grid(stream_on(track, patch, phi1, MASSES[0], max(AGES)), 0.0, 1.0, fitted=True)


def younger(grid: Grid, model: Stream) -> Grid:
    """The same orbit's grid, for a progenitor of no greater age."""
    first = int(np.searchsorted(grid.times, -model.age * GYR, "right")) - 1
    field = grid.field._replace(satellite=grid.field.satellite[max(first, 0) :])
    return replace(grid, stream=model, times=grid.times[max(first, 0) :], field=field)


def trial_templates(track: Track, patch: SkyPatch, phi1: float, seed: int) -> Iterator[tuple[Stream, Template]]:
    """For each mass and age, at one place."""
    try:
        grid = trial_grid(track, patch, phi1)
    except ValueError:
        return
    for mass, age in product(MASSES, AGES):
        model = stream_on(track, patch, phi1, mass, age)
        with suppress(ValueError):  # it has passed no pericentre, or is nearly all elsewhere
            states = spray(younger(grid, model), (), _TRIAL_STARS, np.random.default_rng(seed))
            yield model, Template.of(frames.to_sky(states, patch), track.line, model)
