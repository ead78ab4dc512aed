"""Setting a model of the stream, with its smooth freedom, against the stars."""

from typing import NamedTuple

import numpy as np

from helpers.dynamics.units import Array
from helpers.stream.fitting import freedom, selection
from helpers.stream.fitting.freedom import NODES
from helpers.stream.fitting.likelihood import Observed
from helpers.stream.fitting.stars import Stars
from helpers.stream.fitting.templates import Template, nodes_of, place_of
from helpers.stream.fitting.track import Track, in_observables
from helpers.stream.members import settle_errors
from helpers.survey.stars import DISTANCE, PHI1, PM1, PM2

# Each is across the stream in kpc, a share of the distance, and three velocities in km/s.
_BENDS, _INTERLOPERS = (0.1, 0.03, 3.0, 3.0, 4.0), (0.4, 0.15, 20.0, 20.0, 20.0)
_THINNEST = (0.02, 0.003, 0.5, 0.5, 0.5)
#: The stars choose among these multiples of the usual bends.
BEND_SCALES = (0.25, 1.0, 3.0)
_LEAST_FOREIGN = 0.02
_ENOUGH, _MOST_PASSES = 0.02, 40


class Judgement(NamedTuple):
    """A model's freedom, and the best use of it. Its evidence includes the counts."""

    prior: freedom.Prior
    best: freedom.Solution


def observed(stars: Stars, track: Array) -> tuple[Observed, dict[str, list[int]]]:
    """As offsets from a ``track`` (5, n) at their phi1; and for each thing that was done to some, to which."""
    values, errors = stars.values.copy(), stars.errors.copy()
    offsets, distances = values[1:] - track, track[DISTANCE - 1]
    widths = in_observables(_THINNEST, np.median(distances)).tolist()
    changes = settle_errors(values, errors, offsets, widths, stars.exact)
    # An error that is a share of the measured distance would give the most weight to stars scattered nearer.
    errors[DISTANCE] *= distances / np.fmax(values[DISTANCE], distances / 2)
    measured, reach = np.isfinite(values[1:]), np.hypot(in_observables(_INTERLOPERS, distances), errors[1:])
    offsets = np.where(measured, offsets, 0)
    found = Observed(
        place_of(values[PHI1], stars.patch),
        offsets.T.copy(),
        np.where(measured, errors[1:] ** 2, -1).T.copy(),
        stars.pm_correlation.clip(-0.99, 0.99) * errors[PM1] * errors[PM2],
        1 - (1 - _LEAST_FOREIGN) * stars.membership,
        np.prod(reach / (np.pi * (reach**2 + offsets**2)), axis=0, where=measured),
    )
    return found, {why: np.flatnonzero(at).tolist() for why, at in changes.items() if at.any()}


class Judge:
    """Holds the stars as offsets from one line. With ``most``, it scores only so many: the best measured."""

    def __init__(self, stars: Stars, fitted: Track, most: int | None = None) -> None:
        line = fitted.line
        everyone, self.changes = observed(stars, line.at(stars.values[PHI1]))
        measured = everyone.variances.T >= 0
        rows, scrambled = np.arange(len(everyone.place)), everyone.place * 1e4 % 1  # whatever the table's order
        rows = np.lexsort([scrambled, -measured.sum(axis=0)])[:most] if most else rows
        #: Which of all the stars are scored, and how many there are.
        self.rows, self.n_stars = np.sort(rows), len(everyone.place)
        self.stars = Observed(*(each[self.rows] for each in everyone))
        self.counts = selection.count_table(everyone.place, NODES)
        self._bends = in_observables(_BENDS, line.at(nodes_of(stars.patch))[DISTANCE - 1])
        self._orbit = fitted.slopes(stars.patch, nodes_of(stars.patch))

    def __call__(self, template: Template, scale: float = 1.0, drawn: tuple[Array, Array] | None = None) -> Judgement:
        """With bends of this ``scale``. It is ``drawn`` as some tracers and their mean; by default, its own."""
        tracers, mean = drawn or (template.tracers, template.mean)
        prior = freedom.prior_about(
            template.widths, scale * self._bends, self._orbit, template.steps, template.progenitor
        )
        model = self.stars, tracers, mean, prior
        best = freedom.solve(*model, freedom.opening(*model), _ENOUGH, -np.inf, _MOST_PASSES)
        counted = best.log_evidence + selection.log_counts(self.counts, tracers, NODES)
        return Judgement(prior, best._replace(log_evidence=counted))
