"""How a fly-by moves a stream's stars, in microseconds: an impulse, and each star's tabulated response to it.

Every star is run back once, and keeps its place and velocity at some past times. A subhalo on a straight line then
gives it Plummer's impulse. To first order that moves it along the stream and off the line, by a matrix that is nearly
the same for all the stars that are now at one phi1. Offsets are from the line, so a long slide along it is no error.
"""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d

from helpers.dynamics.compiler import kernel
from helpers.dynamics.units import GYR, MYR, Array, G, single
from helpers.stream.fitting.flybys import OLDEST
from helpers.stream.fitting.freedom import NODES
from helpers.stream.fitting.templates import Template, at_places, offsets_from, phi1_at, place_of
from helpers.stream.fitting.track import Line
from helpers.stream.model import spray
from helpers.stream.model.galaxy import Galaxy, carry, orbit
from helpers.stream.model.grid import Grid, direct_step, progenitor_today
from helpers.stream.model.sites import encounter_axes, from_cylindrical, to_cylindrical
from helpers.stream.model.streams import Stream
from helpers.survey import frames
from helpers.survey.stars import PHI1

#: Even steps, back to the oldest time.
N_TIMES = 160
_STEP = 3.2 * MYR
_SPRAYED, _STRETCHES = 8, 24  # stars for each tracer
# The tracers' density past the window's ends, and within so many nodes of a focus, over that elsewhere.
_OUTSIDE, _IN_FOCUS, _ABOUT_FOCUS = 0.3, 8.0, 1.5
_BEYOND, _PER_NODE = 12, 2  # nodes past each end, from which a star may slide in; and matrices for each
_NUDGES = np.repeat([1e-3, 1e-2], 3)  # kpc and km/s
_FEWEST_RELEASED = 0.15  # of the tracers: before that there is too little stream to hit
_PASSING = 3.0  # kpc: one that changes sides farther from the progenitor has gone round the Galaxy
_SLOTS = (NODES - 1 + 2 * _BEYOND) * _PER_NODE + 1


def _past(galaxy: Galaxy, states: Array, step: float = _STEP) -> Array:
    """Of states (n, 6): (times, 6, n)."""
    return np.stack([orbit(galaxy, each, 0.0, -OLDEST * GYR, N_TIMES, step) for each in states], axis=-1)


def matrices(line: Line, model: Stream) -> Array:
    """(times, slots, 3, 6): what a kick of 1 km/s along each axis does today, to a star's place and five offsets."""
    phi1 = phi1_at(np.arange(_SLOTS) / _PER_NODE - _BEYOND, model)
    phi1 = phi1.clip(*(line.points[PHI1, [0, -1]] + [0.1, -0.1]))
    states = frames.from_sky(np.vstack([phi1, line.at(phi1)]), model)
    nudged = (states.T[:, None] + np.vstack([np.zeros(6), np.diag(_NUDGES)])).reshape(-1, 6)
    seen = frames.to_sky(nudged.T, model)
    seen[PHI1] += 360 * np.round((np.repeat(phi1, 7) - seen[PHI1]) / 360)
    seen = np.vstack([place_of(seen[PHI1], model), seen[1:] - line.at(seen[PHI1])]).reshape(6, _SLOTS, 7)
    # A difference of orbits feels the tide in the thin disc, which long steps would sample at random.
    then = _past(model.galaxy, nudged, direct_step(model) / 2)[:, :3].reshape(-1, 3, _SLOTS, 7)
    today, back = ((each[..., 1:] - each[..., :1]) / _NUDGES for each in (seen, then))
    # The flow is symplectic, so how a kick then moves a star today is read off how it moves the other way.
    forward = np.concatenate([-back[..., 3:], back[..., :3]], axis=-1)
    return np.einsum("taSk,oSk->tSao", forward, today).astype(single, order="C")


class History(NamedTuple):
    """One progenitor's stream, as tracers with a past. The last is the progenitor itself, which has no weight."""

    #: As `likelihood.score` takes them, but for their order.
    tracers: Array
    #: (times, 6, tracers), Galactocentric. One that had not left has the progenitor's.
    past: Array
    #: (times, nodes, 5, 3): the stream's mean position and velocity, and an encounter's axes, at each node.
    sites: Array
    #: (times, 2): the first and the last place that there was a stream to hit at.
    reach: Array

    @property
    def oldest(self) -> float:
        """Gyr ago."""
        return OLDEST * (len(self.reach) - 1) / N_TIMES

    def states(self, galaxy: Galaxy, times: Array, places: Array) -> tuple[Array, Array]:
        """The stream's at some ``places`` and the progenitor's, each (n, 6), so many Gyr ago."""
        steps, left = (times * N_TIMES / OLDEST).astype(int), places.astype(int).clip(0, NODES - 2)
        before, after = (self.sites[steps, node, :2].reshape(-1, 6) for node in (left, left + 1))
        starts = before + (places - left)[:, None] * (after - before), self.past[steps, :, -1]
        stream, progenitor = (
            carry(galaxy, each, -steps * OLDEST / N_TIMES * GYR, -times * GYR, _STEP) for each in starts
        )
        return stream, progenitor


def _sites(states: Array, places: Array, progenitor: Array) -> tuple[Array, Array]:
    """`History.sites` and its reach at one time, from the tracers that had left. They are as `simulate` finds them."""
    axes = encounter_axes(states[:3, len(places) // 2], progenitor)
    rows = np.vstack([to_cylindrical(states, axes), places])
    starts = np.linspace(0, len(places), _STRETCHES + 1).astype(int)
    stretches = np.add.reduceat(rows[:, rows[0].argsort()], starts[:-1], axis=1) / np.diff(starts)
    *ordered, today = stretches[:, stretches[-1].argsort()]
    means = from_cylindrical([np.interp(np.arange(NODES), today, row) for row in ordered], axes)
    local = encounter_axes(means[:, :3], np.tile(progenitor, (NODES, 1)))
    return np.hstack([means.reshape(-1, 2, 3), local]), today[[0, -1]]


class Tracing(NamedTuple):
    """How many tracers to follow, and the first and the last place of any stretch that should have most of them."""

    n: int
    focus: Array | None = None


def _spread(places: Array, n: int, focus: Array | None) -> tuple[Array, Array]:
    """Which of the stars at rising ``places`` to follow, up to ``n`` and evenly; and how many each stands for.

    A few tracers in a thin stretch would be a random pattern, which some impact could match to the members.
    """
    bins = (places + _BEYOND).astype(int)
    wanted = np.where((places > 0) & (places < NODES - 1), 1, _OUTSIDE)
    if focus is not None:
        wanted[np.abs(places - focus.mean()) < np.ptp(focus) / 2 + _ABOUT_FOCUS] = _IN_FOCUS
    chances = wanted / gaussian_filter1d(np.bincount(bins) * 1.0, 1)[bins]
    marks = (np.arange(n) + 0.5) * chances.sum() / n
    picks, counts = np.unique(np.searchsorted(chances.cumsum(), marks), return_counts=True)
    return picks, counts / chances[picks]


def _escaped(past: Array) -> Array:
    """(times, tracers): whether each had left the progenitor, which is the last of them, for good.

    A star may circle the progenitor long after its birth. Run back without that pull, it passes through to the other
    arm, and would take that arm's kicks.
    """
    apart = past[:, :3] - past[:, :3, -1:]
    ahead = (apart * past[:, 3:, -1:]).sum(axis=1) > 0
    near = np.linalg.norm(apart, axis=1) < _PASSING
    passed = np.zeros_like(near)
    passed[1:] = (ahead[1:] != ahead[:-1]) & near[1:]
    return ~np.logical_or.accumulate(passed)


def history_of(grid: Grid, line: Line, tracing: Tracing, seed: int) -> tuple[Template, History]:
    model = grid.stream
    sprayed = _SPRAYED * tracing.n * (1 if tracing.focus is None else 2)
    _, bodies, born, stars, _ = spray.release(grid, (), sprayed, np.random.default_rng(seed))
    states = spray.finish(grid, stars, born, bodies)
    seen = frames.to_sky(states, model)
    template, place = Template.of(seen, line, model), place_of(seen[PHI1], model)
    near = np.flatnonzero(offsets_from(line, seen)[1] & (np.abs(place - (NODES - 1) / 2) < (NODES - 1) / 2 + _BEYOND))
    near = near[place[near].argsort()]
    kept, weights = _spread(place[near], *tracing)
    picks, weights = near[kept], np.append(weights, 0)
    places = np.append(place[picks], template.progenitor)
    weights *= (NODES - 1) / weights[(places > 0) & (places < NODES - 1)].sum()
    past = _past(model.galaxy, np.vstack([states.T[picks], progenitor_today(model)]))
    released = np.append(grid.times[born[picks]], 0) < -np.linspace(0, OLDEST * GYR, N_TIMES + 1)[:, None]
    released &= _escaped(past)
    past = np.where(released[:, None], past, past[..., -1:])

    sites, reach = np.zeros((N_TIMES + 1, NODES, 5, 3)), []
    for k in np.flatnonzero(released.mean(axis=1) > _FEWEST_RELEASED):
        sites[k], ends = _sites(past[k][:, released[k]], places[released[k]], past[k, :, -1])
        reach.append(ends.clip(0, NODES - 1))
    tracers = np.array([places, weights, *at_places(template.mean, places)], single)
    return template, History(tracers, past.astype(single), sites, np.array(reach))


@kernel
def _impulses(past: Array, site: Array, subhalo: Array) -> Array:
    """(3, tracers), from a subhalo with `Impact`'s first six fields that is aimed at a site."""
    mass, radius, w_perp, w_par, b, alpha = subhalo
    cos, sin = np.cos(np.radians(alpha)), np.sin(np.radians(alpha))
    x, y, z = (site[0] + b * (cos * site[2] + sin * site[4])).astype(single)
    u, v, w = (site[1] + w_perp * (cos * site[4] - sin * site[2]) + w_par * site[3]).astype(single)
    strength, core2 = single(2 * G * mass), single(radius * radius)
    # No path stays straight for longer than the orbit takes to turn, so a pass that would come later fades.
    turning2 = single((site[1] ** 2).sum() / (site[0] ** 2).sum())
    kicks = np.empty((3, past.shape[1]), single)
    xs, ys, zs, us, vs, ws = past[0], past[1], past[2], past[3], past[4], past[5]
    along_x, along_y, along_z = kicks[0], kicks[1], kicks[2]
    for j in range(len(xs)):
        dx, dy, dz, du, dv, dw = x - xs[j], y - ys[j], z - zs[j], u - us[j], v - vs[j], w - ws[j]
        speed2 = du * du + dv * dv + dw * dw + single(1)
        when = (dx * du + dy * dv + dz * dw) / speed2
        dx, dy, dz = dx - when * du, dy - when * dv, dz - when * dw
        fading = single(1) + when * when * turning2
        pull = strength / (np.sqrt(speed2) * (dx * dx + dy * dy + dz * dz + core2) * fading)
        along_x[j], along_y[j], along_z[j] = pull * dx, pull * dy, pull * dz
    return kicks


@kernel
def displacements(history: History, responses: Array, subhalo: Array, time: float, place: float) -> Array:
    """(tracers, 6): how far a fly-by ``time`` Gyr ago, at a ``place``, has moved each one's place and offsets.

    The progenitor's state today is given, so its own slide, in the last row, is taken from all the others.
    """
    places, moves = history.tracers[0], np.zeros((history.tracers.shape[1], 6), single)
    when, left = time * N_TIMES / OLDEST, min(int(place), NODES - 2)
    first = min(int(when), len(history.reach) - 2)
    for k, share in ((first, single(first + 1 - when)), (first + 1, single(when - first))):
        site = history.sites[k, left] + (place - left) * (history.sites[k, left + 1] - history.sites[k, left])
        kicks, table = _impulses(history.past[k], site, subhalo), responses[k]
        for j in range(len(places)):
            slot = min(max(int((places[j] + _BEYOND) * _PER_NODE + 0.5), 0), _SLOTS - 1)
            a, b, c = share * kicks[0, j], share * kicks[1, j], share * kicks[2, j]
            for row in range(6):
                moves[j, row] += a * table[slot, 0, row] + b * table[slot, 1, row] + c * table[slot, 2, row]
    moves[:-1, 0] -= moves[-1, 0]
    return moves
