"""One progenitor's stream: its fit with no impact, and from there its evidence with any one impact."""

from typing import NamedTuple

import numpy as np

from helpers.dynamics.compiler import kernel
from helpers.dynamics.units import Array, single
from helpers.stream.fitting import freedom, response, selection
from helpers.stream.fitting.freedom import NODES
from helpers.stream.fitting.judge import BEND_SCALES, Judge
from helpers.stream.fitting.likelihood import BINS_PER_NODE, WIDTHS, Observed
from helpers.stream.fitting.response import History, Tracing
from helpers.stream.fitting.templates import Template, younger
from helpers.stream.fitting.track import Line
from helpers.stream.model.grid import Grid
from helpers.stream.model.streams import Stream

_ENOUGH, _MOST_PASSES = 0.5, 10  # nats, and passes over the stars
_HOPELESS, _FAR_BETTER = 6.0, 25.0  # nats below no impact, and above it
_WILDEST = 30.0  # widths


class Quiet(NamedTuple):
    """One fit with no impact, from which those with an impact start."""

    prior: freedom.Prior
    best: freedom.Solution
    mean: Array
    absorption: Array


@kernel
def _moved(quiet: Array, moves: Array, widths: Array) -> tuple[Array, Array]:
    """The tracers that are near the window once they have moved, in order; and their mean track."""
    places, n_bins = quiet[0] + moves[:, 0], (NODES + 1) * BINS_PER_NODE
    starts, sums = np.zeros(n_bins + 1, np.int64), np.zeros((NODES, 11))
    kept = np.flatnonzero((places > -1) & (places < NODES))
    for j in kept:
        starts[min(int((places[j] + 1) * BINS_PER_NODE), n_bins - 1) + 1] += 1
        node = min(max(int(places[j] + 0.5), 0), NODES - 1)
        sums[node, 10] += quiet[1, j]
        for k in range(5):
            sums[node, k] += quiet[1, j] * min(max(moves[j, k + 1], -_WILDEST * widths[k]), _WILDEST * widths[k])
            sums[node, 5 + k] += quiet[1, j] * quiet[2 + k, j]
    mean = np.empty((5, NODES))
    for k in range(5):
        mean[k] = sums[:, k] / (sums[:, 10] + 0.02) + sums[:, 5 + k] / (sums[:, 10] + 1e-9)
    starts, tracers = np.cumsum(starts), np.empty((7, len(kept)), single)
    for j in kept:
        which = min(int((places[j] + 1) * BINS_PER_NODE), n_bins - 1)
        at, starts[which] = starts[which], starts[which] + 1
        tracers[0, at], tracers[1, at] = places[j], quiet[1, j]
        for k in range(5):
            tracers[2 + k, at] = quiet[2 + k, j] + moves[j, k + 1]
    return tracers, mean


@kernel
def with_impacts(
    stars: Observed, counts: Array, history: History, responses: Array, quiet: Quiet, hits: Array
) -> tuple[Array, freedom.Solution, Array, Array]:
    """For rows of `Impact`'s six fields, the time and the place: each one's evidence; and the last one's fields,
    tracers and mean track.

    Each starts from the fields of no impact, or from those of the best so far if that was far better.
    """
    found, widths = np.empty(len(hits)), np.exp(quiet.best.fields[WIDTHS : WIDTHS + 5, NODES // 2])
    start, its_mean, to_beat = quiet.best.terms, quiet.mean, quiet.best.log_evidence + _FAR_BETTER
    for row, hit in enumerate(hits):
        moves = response.displacements(history, responses, hit[:6], hit[6], hit[7])
        tracers, mean = _moved(history.tracers, moves, widths)
        counted = selection.log_counts(counts, tracers, NODES)
        # The offsets need no longer do what the impact now does.
        terms = start.copy()
        terms[:WIDTHS] -= (quiet.absorption @ (mean - its_mean).ravel().astype(single)).reshape(WIDTHS, -1)
        hopeless = quiet.best.log_evidence - _HOPELESS - counted
        best = freedom.solve(stars, tracers, mean, quiet.prior, terms, _ENOUGH, hopeless, _MOST_PASSES)
        found[row] = best.log_evidence + counted
        if found[row] > to_beat:
            start, its_mean, to_beat = best.terms, mean, found[row]
    return found, best, tracers, mean


class Candidate(NamedTuple):
    """One progenitor, and its fit with no impact for each size of the bends."""

    model: Stream
    template: Template
    history: History
    quiet: list[Quiet]


def candidate_of(model: Stream, grid: Grid, line: Line, judge: Judge, tracing: Tracing, seed: int) -> Candidate:
    template, history = response.history_of(younger(grid, model), line, tracing, seed)
    still = np.zeros((history.tracers.shape[1], 6), single)
    tracers, mean = _moved(history.tracers, still, np.ones(5))
    fits = [judge(template, scale, (tracers, mean)) for scale in BEND_SCALES]
    quiet = [Quiet(*each, mean, freedom.absorption(each.prior, each.best.information)) for each in fits]
    return Candidate(model, template, history, quiet)
