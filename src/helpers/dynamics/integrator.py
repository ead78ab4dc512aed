"""Many test particles in a galaxy with a Hernquist satellite and any number of small bodies.

Each step is a kick by the galaxy and the satellite, then a drift. The drift is cut into substeps,
with the bodies' kicks between them, only while a body is near: the rest of the time one will do.
Stars go through in float32 blocks that stay in the cache, a coordinate to a row, so that the
compiler turns each loop over a block into whatever vector instructions the processor has.
"""

import math
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from helpers.dynamics.compiler import hot_kernel, inline, kernel
from helpers.dynamics.fitted import Fit, fitted_acceleration, fitted_variables
from helpers.dynamics.forces import hernquist_pull, inverse_root, plummer_pull
from helpers.dynamics.orbits import Host, host_acceleration
from helpers.dynamics.threads import share_out
from helpers.dynamics.units import Array, Vector, single

State = tuple[float, float, float, float, float, float]
Row = tuple[float, ...]

#: The columns of a body's table, after its position. REACH bounds how far a star moves past it in a step.
GM, RADIUS, REACH = 3, 4, 5
#: A body is a Plummer sphere, unless this column holds a Hernquist radius. RADIUS then only sets the substeps.
HERNQUIST = 6

_BLOCK, _STARS_PER_THREAD = 64, 500
_X, _Y, _Z, _U, _V, _W, _S, _MU, _SIGN = (row * _BLOCK for row in range(9))
_DUE, _NEEDS, _NEAR = range(3)  # what a block keeps of each body: see _look_ahead
_WAITING_ROOM = 200.0  # kpc along each axis; unborn stars idle here, far from the bodies
_MOST_SUBSTEPS, _MOST_SKIPPED = 8192, 3
_HUGE_BITS = np.int32(0x7F000000)


class Field(NamedTuple):
    """What acts at each of the n + 1 nodes of a time grid."""

    step: float
    galaxy: Fit  # of zero force, unless ``fitted``
    satellite: Array  # (n + 1, 8): position, GM, radius, and the frame's acceleration; a node with no GM is skipped
    resolution: float  # the most that a star may move in a substep, as a share of its distance from a body
    host: Host
    fitted: bool  # whether the galaxy's force is the fit, or the host's own table, which is slower


# One particle.


@inline
def _satellite_at(table: Array, n: int) -> Row:
    return (
        table[n, 0],
        table[n, 1],
        table[n, 2],
        table[n, 3],
        table[n, 4],
        table[n, 5],
        table[n, 6],
        table[n, 7],
    )


@inline
def _satellite_acceleration(state: State, satellite: Row) -> Vector:
    dx, dy, dz = satellite[0] - state[0], satellite[1] - state[1], satellite[2] - state[2]
    pull = hernquist_pull(dx * dx + dy * dy + dz * dz, satellite[GM], satellite[RADIUS])
    return pull * dx + satellite[5], pull * dy + satellite[6], pull * dz + satellite[7]


@inline
def _kick(state: State, acceleration: Vector, time: float) -> State:
    x, y, z, u, v, w = state
    return x, y, z, u + time * acceleration[0], v + time * acceleration[1], w + time * acceleration[2]


@inline
def _coast(state: State, time: float) -> State:
    x, y, z, u, v, w = state
    return x + time * u, y + time * v, z + time * w, u, v, w


@inline
def _body_at(body: Array, n: int, to: int, part: float) -> Row:
    """Position, GM and radius^2, ``part`` of the way from node n to the next. It drifts straight, as stars do."""
    return (
        body[n, 0] + part * (body[to, 0] - body[n, 0]),
        body[n, 1] + part * (body[to, 1] - body[n, 1]),
        body[n, 2] + part * (body[to, 2] - body[n, 2]),
        body[n, GM] + part * (body[to, GM] - body[n, GM]),
        body[n, RADIUS] * body[n, RADIUS],
    )


@inline
def _kick_by_body(state: State, body: Row, time: float, hernquist: float) -> tuple[State, float]:
    """The kicked state, and the softened distance to the body, squared."""
    dx, dy, dz = body[0] - state[0], body[1] - state[1], body[2] - state[2]
    softened2 = dx * dx + (dy * dy + (dz * dz + body[RADIUS]))
    if hernquist > 0:
        pull = hernquist_pull(dx * dx + (dy * dy + (dz * dz + single(1e-14))), time * body[GM], hernquist)
    else:
        pull = plummer_pull(softened2, time * body[GM])
    return _kick(state, (dx, dy, dz), pull), softened2


@inline
def _clearance(state: State, start: Row, end: Row, step: float) -> float:
    """(The closest approach to a body in the coming drift / the distance moved past it)^2."""
    dx, dy, dz = start[0] - state[0], start[1] - state[1], start[2] - state[2]
    mx, my, mz = (
        step * state[3] - (end[0] - start[0]),
        step * state[4] - (end[1] - start[1]),
        step * state[5] - (end[2] - start[2]),
    )
    moved2 = mx * mx + (my * my + (mz * mz + single(1e-12)))
    part = min(max((dx * mx + dy * my + dz * mz) / moved2, single(0)), single(1))
    dx, dy, dz = dx - part * mx, dy - part * my, dz - part * mz
    closest2 = dx * dx + (dy * dy + (dz * dz + start[RADIUS]))
    return closest2 / (moved2 + single(2) * step * step * start[GM] * inverse_root(closest2))


@inline
def _substeps(clearance: float, resolution: float) -> int:
    needed = inverse_root(clearance) / resolution
    return 1 + int(needed) if needed < _MOST_SUBSTEPS else _MOST_SUBSTEPS


@inline
def _drift_back(state: State, bodies: Array, n: int, step: float, resolution: float) -> State:
    count = 1
    for body in bodies:
        clearance = _clearance(state, _body_at(body, n, n - 1, 0.0), _body_at(body, n, n - 1, 1.0), step)
        count = max(count, _substeps(clearance, resolution))
    time = step / count
    for k in range(count):
        state = _coast(state, time / 2)
        for j in range(len(bodies)):
            body = _body_at(bodies[j], n, n - 1, (k + 0.5) / count)
            state, _ = _kick_by_body(state, body, time, bodies[j, n, HERNQUIST])
        state = _coast(state, time / 2)
    return state


@kernel
def _rewind(end: Array, field: Field, bodies: Array, host: Host | None) -> Array:
    track = np.empty((len(field.satellite), 9))
    state = end[0], end[1], end[2], end[3], end[4], end[5]
    step, last = -field.step, len(track) - 1
    for n in range(last, -1, -1):
        x, y, z = state[0], state[1], state[2]
        if host is None:
            ax, ay, az = fitted_acceleration(x, y, z, fitted_variables(x, y, z, field.galaxy), field.galaxy)
        else:
            ax, ay, az = host_acceleration(x, y, z, host)
        bx, by, bz = _satellite_acceleration(state, _satellite_at(field.satellite, n))
        acceleration = ax + bx, ay + by, az + bz
        state = _kick(state, acceleration, step / 2 if n < last else 0.0)
        track[n] = state + acceleration
        if n > 0:
            state = _drift_back(_kick(state, acceleration, step / 2), bodies, n, step, field.resolution)
    return track


def rewind(end: Array, field: Field, bodies: Array) -> Array:
    """Follow one particle back from the last node, past the bodies, by the stars' own scheme but in float64.

    Returns (n + 1, 9): at each node its position, its velocity, and the smooth field's acceleration.
    """
    return _rewind(end, field, bodies, None if field.fitted else field.host)


# A block of stars.


@inline
def _get(block: Array, i: int) -> State:
    return block[_X + i], block[_Y + i], block[_Z + i], block[_U + i], block[_V + i], block[_W + i]


@inline
def _least_bits(bits: np.int32, value: float) -> np.int32:
    # Positive floats sort as their bits do, and only an integer minimum is vectorised.
    return min(np.int32(bits), single(value).view(np.int32))


@inline
def _kick_block(block: Array, field: Field, satellite: Row, time: float) -> None:
    # Short loops keep more stars in flight than one long one.
    if satellite[GM] > 0:
        for i in range(_BLOCK):
            state = _get(block, i)
            acceleration = _satellite_acceleration(state, satellite)
            block[_U + i], block[_V + i], block[_W + i] = _kick(state, acceleration, time)[3:]
    if not field.fitted:
        for i in range(_BLOCK):
            state = _get(block, i)
            acceleration = host_acceleration(state[0], state[1], state[2], field.host)
            block[_U + i], block[_V + i], block[_W + i] = _kick(state, acceleration, time)[3:]
        return
    galaxy = field.galaxy
    for i in range(_BLOCK):
        block[_S + i], block[_MU + i], block[_SIGN + i] = fitted_variables(
            block[_X + i], block[_Y + i], block[_Z + i], galaxy
        )
    for i in range(_BLOCK):
        state, variables = _get(block, i), (block[_S + i], block[_MU + i], block[_SIGN + i])
        acceleration = fitted_acceleration(state[0], state[1], state[2], variables, galaxy)
        block[_U + i], block[_V + i], block[_W + i] = _kick(state, acceleration, time)[3:]


@inline
def _substep_block(block: Array, first: Row, second: Row, time: float) -> tuple[float, float]:
    """Returns the least softened distance to each body, squared."""
    near_first = near_second = _HUGE_BITS
    for i in range(_BLOCK):
        state, to_first = _kick_by_body(_coast(_get(block, i), single(0.5) * time), first, time, single(0))
        state, to_second = _kick_by_body(state, second, time, single(0))
        state = _coast(state, single(0.5) * time)
        block[_X + i], block[_Y + i], block[_Z + i], block[_U + i], block[_V + i], block[_W + i] = state
        near_first, near_second = _least_bits(near_first, to_first), _least_bits(near_second, to_second)
    return np.int32(near_first).view(single), np.int32(near_second).view(single)


@inline
def _kick_midway(block: Array, body: Row, hernquist: float, time: float, half: float) -> float:
    """Kick the stars for ``time``, as if they had coasted for ``half`` first. Returns as `_substep_block` does."""
    near = _HUGE_BITS
    for i in range(_BLOCK):
        x, y, z, u, v, w = _get(block, i)
        # Kick a star at rest, to get the change alone: coasting there and back would round its position.
        at_rest = x + half * u, y + half * v, z + half * w, single(0), single(0), single(0)
        (_, _, _, du, dv, dw), softened2 = _kick_by_body(at_rest, body, time, hernquist)
        block[_X + i], block[_Y + i], block[_Z + i] = x - half * du, y - half * dv, z - half * dw
        block[_U + i], block[_V + i], block[_W + i] = u + du, v + dv, w + dw
        near = _least_bits(near, softened2)
    return np.int32(near).view(single)


@inline
def _look_ahead(block: Array, body: Array, n: int, step: float, resolution: float, seen2: float) -> tuple[int, int]:
    """The substeps that drift n needs for one body, and the node at which to look again."""
    safe = body[n, REACH] * (single(1.5) + single(1) / resolution)
    if seen2 > safe * safe:
        return 1, n + 1
    start, end = _body_at(body, n, n + 1, single(0)), _body_at(body, n, n + 1, single(1))
    least = _HUGE_BITS
    for i in range(_BLOCK):
        least = _least_bits(least, _clearance(_get(block, i), start, end, step))
    clearance = np.int32(least).view(single)
    # With room to spare, the next few drifts are safe too, even if the stars speed up by half.
    spare = (math.sqrt(clearance) - 1 / resolution) / 1.5
    return _substeps(clearance, resolution), n + 1 + (int(min(spare, _MOST_SKIPPED)) if spare > 0 else 0)


@inline
def _look_at_others(block: Array, others: Array, watch: Array, n: int, step: float, resolution: float) -> int:
    """The substeps that drift n needs for all of them."""
    most = 1
    for j in range(len(others)):
        if n >= watch[j, _DUE]:
            watch[j, _NEEDS], watch[j, _DUE] = _look_ahead(block, others[j], n, step, resolution, watch[j, _NEAR])
        else:
            watch[j, _NEEDS] = 1
        most = max(most, int(watch[j, _NEEDS]))
    return most


@inline
def _kick_by_others(block: Array, others: Array, watch: Array, n: int, step: float, k: int, count: int) -> None:
    """A near body kicks in every substep, and a far one only in the middle one, for the whole step."""
    share = single(1) / single(count)
    for j in range(len(others)):
        near = watch[j, _NEEDS] > 1
        if near or 2 * k + 1 == count:
            body = _body_at(others[j], n, n + 1, (single(k) + single(0.5)) * share)
            time, half = step * share if near else step, single(0.5) * step * share
            watch[j, _NEAR] = _kick_midway(block, body, others[j, n, HERNQUIST], time, half)


@hot_kernel
def _advance_block(
    block: Array, watch: Array, stars: Array, born: Array, start: int, field: Field, bodies: tuple[Array, Array, Array]
) -> None:
    first, second, others = bodies
    size, last = min(_BLOCK, len(born) - start), len(first) - 1
    step, resolution = single(field.step), single(field.resolution)
    for i in range(_S):
        block[i] = _WAITING_ROOM if i < _U else 0
    alive = due_first = due_second = 0
    near_first = near_second = single(0)
    for n in range(born[start], last + 1):
        while alive < size and born[start + alive] == n:
            for row in range(6):
                block[row * _BLOCK + alive] = stars[row, start + alive]
            alive += 1
            due_first, due_second, near_first, near_second = n, n, single(0), single(0)
            for j in range(len(others)):
                watch[j, _DUE], watch[j, _NEAR] = n, 0
        _kick_block(block, field, _satellite_at(field.satellite, n), step if n < last else single(0.5) * step)
        if n < last:
            for_first = for_second = 1
            if n >= due_first:
                for_first, due_first = _look_ahead(block, first, n, step, resolution, near_first)
            if n >= due_second:
                for_second, due_second = _look_ahead(block, second, n, step, resolution, near_second)
            count = max(for_first, for_second)
            if len(others) > 0:
                count = max(count, _look_at_others(block, others, watch, n, step, resolution)) | 1  # odd, for a middle
            share = single(1) / single(count)
            for k in range(count):
                _kick_by_others(block, others, watch, n, step, k, count)
                part = (single(k) + single(0.5)) * share
                pair = _body_at(first, n, n + 1, part), _body_at(second, n, n + 1, part)
                near_first, near_second = _substep_block(block, pair[0], pair[1], step * share)
    for row in range(6):
        for i in range(size):
            stars[row, start + i] = block[row * _BLOCK + i]


@kernel
def _advance_share(
    stars: Array, born: Array, field: Field, bodies: tuple[Array, Array, Array], share: int, shares: int
) -> None:
    block, watch = np.empty(9 * _BLOCK, np.float32), np.empty((len(bodies[2]), 3), np.float32)
    # Old blocks cost the most, so deal them out in turn.
    for start in range(share * _BLOCK, len(born), shares * _BLOCK):
        _advance_block(block, watch, stars, born, start, field, bodies)


def advance(stars: Array, born: Array, field: Field, bodies: Sequence[Array]) -> None:
    """Carry ``stars`` (6, n), in place, from the nodes ``born`` (ascending) to the last node.

    ``bodies`` are tables like `no_bodies`'. The stars come with a leapfrog's velocities, those of the drift before
    their node, and leave with the last node's own.
    """
    # Two Plummer spheres share the drift's own loop, which makes them nearly free. Any others get a loop each.
    plummers = [body for body in bodies if body[0, HERNQUIST] == 0]
    others = plummers[2:] + [body for body in bodies if body[0, HERNQUIST] > 0]
    first, second = [*plummers, *no_bodies(2, len(field.satellite))][:2]
    tables = first, second, np.array(others, np.float32).reshape(len(others), *first.shape)
    field = field._replace(galaxy=tuple(np.array(field.galaxy, np.float32)))
    share_out(partial(_advance_share, stars, born, field, tables), 1 + len(born) // _STARS_PER_THREAD)


def no_bodies(count: int, n_nodes: int) -> Array:
    """The tables of ``count`` bodies with no mass: for each, a float32 row per node."""
    tables = np.zeros((count, n_nodes, 7), np.float32)
    tables[..., RADIUS] = 1
    return tables
