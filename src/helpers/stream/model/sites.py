"""Where the unperturbed stream was, at any time and place, so that a subhalo can be aimed at it.

An azimuth will not do as the place: the stream spans ten times as much of it at pericentre as at apocentre. So the
place is the phi1 at which the stretch that was hit lies today, and the azimuth follows from it.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from helpers.dynamics.units import GYR, Array
from helpers.inputs import whole_number
from helpers.stream.model.galaxy import carry, gravity, orbit
from helpers.stream.model.grid import direct_step, progenitor_today
from helpers.stream.model.impact import Impact, Subhalo, encounter
from helpers.stream.model.routes import prepare
from helpers.stream.model.spray import spray
from helpers.stream.model.streams import Stream
from helpers.survey import frames
from helpers.survey.stars import PHI1

_ANCHOR_STARS, _ANCHOR_WIDTH, _FEWEST_ANCHOR_STARS = 300_000, 0.25, 20
# The stream is surveyed at these times, in Gyr ago, as each is needed. The shipped estimator was trained on them.
_SURVEY_ORIGIN, _SURVEY_STEP = 0.05, 0.055 / 3
_STRETCHES, _STARS_EACH = 100, 1000
_DIRECT_SAVING = 10  # on a direct grid, whose stars are dear, take this many times fewer


def encounter_axes(position: Array, progenitor: Array) -> Array:
    """As rows: outward to ``position`` in the progenitor's orbital plane, ahead of that, and the orbit's pole."""
    pole = _cross(progenitor[..., :3], progenitor[..., 3:])
    ahead = _cross(pole, position)
    axes = np.stack([_cross(ahead, pole), ahead, pole], axis=-2)
    return axes / np.sqrt(np.vecdot(axes, axes))[..., None]


def _cross(a: Array, b: Array) -> Array:
    """NumPy's takes several times as long, for one pair."""
    return a.take((1, 2, 0), -1) * b.take((2, 0, 1), -1) - a.take((2, 0, 1), -1) * b.take((1, 2, 0), -1)


def _progenitor(model: Stream, time: float) -> Array:
    return orbit(model.galaxy, progenitor_today(model), 0.0, -time * GYR, max_step=direct_step(model) / 2)[-1]


def _phi1_today(model: Stream, states: Array, time: float) -> Array:
    return frames.to_sky(carry(model.galaxy, states, -time * GYR, 0.0, 2 * direct_step(model)).T, model)[PHI1]


def _stars_then(model: Stream, time: float, n_stars: int, refinement: float) -> Array:
    grid = prepare(model, -time * GYR, refinement)
    return spray(grid, (), n_stars if grid.field.fitted else n_stars // _DIRECT_SAVING, np.random.default_rng(0))


@lru_cache(maxsize=16)
def anchor(model: Stream, refinement: float = 1.0) -> tuple[Array, Array]:
    """The stream's default site: its mean state there, and the encounter's axes as rows."""
    if model.impact_time is None or model.impact_azimuth is None:
        raise ValueError("this stream has no impact_time and impact_azimuth, so an Impact needs its own time and phi1")
    progenitor = _progenitor(model, model.impact_time)
    outward, ahead, _ = encounter_axes(progenitor[:3], progenitor)
    azimuth = np.radians(model.impact_azimuth)
    axes = encounter_axes(np.cos(azimuth) * outward + np.sin(azimuth) * ahead, progenitor)

    stars = _stars_then(model, model.impact_time, _ANCHOR_STARS, refinement)
    along_x, along_y = axes[:2] @ stars[:3]
    near = np.abs(np.degrees(np.arctan2(along_y, along_x))) < _ANCHOR_WIDTH
    if near.sum() < _FEWEST_ANCHOR_STARS:
        raise ValueError(
            f"impact_azimuth = {model.impact_azimuth:g} deg is off the end of the stream, "
            f"as it was at impact_time = {model.impact_time:g} Gyr ago"
        )
    return stars[:, near].mean(axis=1, dtype=float), axes


@lru_cache(maxsize=16)
def place_of(model: Stream) -> float:
    """The phi1 today, deg, of the stretch that a stream's ``impact_time`` and ``impact_azimuth`` pick out.

    Args:
        model: The stream.
    """
    return float(_phi1_today(model, anchor(model)[0][None], _time_of(None, model))[0])


class _Snapshot(NamedTuple):
    """The unperturbed stream, ``time`` Gyr ago, as a chain of stretches."""

    time: float
    progenitor: Array
    axes: Array
    places: Array  # rising
    stretches: Array  # (6, places): azimuth, radius and height about the orbit's pole, and the speeds along them

    def states(self, places: Array) -> Array:
        if not (self.places[0] <= places.min() and places.max() <= self.places[-1]):
            raise ValueError(
                f"phi1 = {places[np.abs(places - self.places.mean()).argmax()]:g} deg is off the end of the stream: "
                f"what there was of it {self.time:.2f} Gyr ago lies from {self.places[0]:.1f} to {self.places[-1]:.1f}"
            )
        return from_cylindrical([np.interp(places, self.places, row) for row in self.stretches], self.axes)


def to_cylindrical(states: Array, axes: Array) -> Array:
    """States (6, n) about the last of the axes. A stretch's curvature does not bias its mean in these."""
    x, y, z, u, v, w = (axes @ states.reshape(2, 3, -1)).reshape(6, -1)
    radius = np.hypot(x, y)
    return np.array([np.arctan2(y, x), radius, z, (x * v - y * u) / radius, (x * u + y * v) / radius, w])


def from_cylindrical(cylindrical: Array | list[Array], axes: Array) -> Array:
    """The inverse of `to_cylindrical`, as (n, 6)."""
    azimuth, radius, z, along, outward, w = cylindrical
    cos, sin = np.cos(azimuth), np.sin(azimuth)
    local = np.array([radius * cos, radius * sin, z, outward * cos - along * sin, outward * sin + along * cos, w])
    return (local.T.reshape(-1, 3) @ axes).reshape(-1, 6)


@lru_cache(maxsize=4096)
def _snapshot(model: Stream, index: int, refinement: float) -> _Snapshot:
    time = min(max(_SURVEY_ORIGIN + index * _SURVEY_STEP, 0.0), model.age)
    progenitor = _progenitor(model, time)
    axes = encounter_axes(progenitor[:3], progenitor)
    stars = _stars_then(model, time, _STRETCHES * _STARS_EACH, refinement)
    cylindrical = to_cylindrical(stars, axes)
    if np.mean(np.abs(cylindrical[0]) > np.radians(170)) > 0.002:
        raise ValueError(f"{time:.2f} Gyr ago the stream wrapped round the Galaxy, so phi1 names no one stretch of it")
    stretches = cylindrical[:, cylindrical[0].argsort()].reshape(6, _STRETCHES, -1).mean(axis=2)
    phi1 = _phi1_today(model, from_cylindrical(stretches, axes), time)
    places = np.unwrap(phi1, period=360)
    places += (phi1 - places)[_STRETCHES // 2]
    return _Snapshot(time, progenitor, axes, np.sort(places), stretches[:, places.argsort()])


def _sites(model: Stream, index: int, times: Array, places: Array, refinement: float, step: float) -> Array:
    """The stream's mean states and the progenitor's, (2, n, 6), at times between one snapshot and the next."""
    later, earlier = _snapshot(model, index, refinement), _snapshot(model, index + 1, refinement)
    # Each snapshot is carried to the very time, since no curve through them would keep to the orbit.
    starts = np.empty((3, len(times), 6))
    starts[0], starts[1], starts[2] = later.states(places), earlier.states(places), later.progenitor
    then = np.repeat([-later.time * GYR, -earlier.time * GYR, -later.time * GYR], len(times))
    moved = carry(model.galaxy, starts.reshape(-1, 6), then, np.concatenate(3 * [-times * GYR]), step)
    moved = moved.reshape(starts.shape)
    moved[1] = moved[0] + ((times - later.time) / (earlier.time - later.time))[:, None] * (moved[1] - moved[0])
    return moved[1:]


def _snapshot_after(times: Array) -> Array:
    return np.floor((times - _SURVEY_ORIGIN) / _SURVEY_STEP).astype(int)


def _many_sites(model: Stream, times: Array, places: Array) -> Array:
    """`_sites` at any times. These only describe a posterior's samples, so longer steps will do."""
    indices, found = _snapshot_after(times), np.empty((2, len(times), 6))
    for index in np.unique(indices):
        these = indices == index
        found[:, these] = _sites(model, int(index), times[these], places[these], 1.0, 4 * direct_step(model))
    return found


def azimuths_of(states: Array, progenitors: Array) -> Array:
    """phi_a in deg, of states (n, 6) from their progenitors'."""
    x, y, _ = np.matvec(encounter_axes(progenitors[:, :3], progenitors), states[:, :3]).T
    return np.degrees(np.arctan2(y, x))


def azimuths(model: Stream, times: Array, places: Array) -> Array:
    """phi_a in deg, for impacts at ``times`` (Gyr ago) on the stretches now at ``places`` (deg of phi1)."""
    return azimuths_of(*_many_sites(model, *np.array(np.broadcast_arrays(times, places), float).reshape(2, -1)))


def _time_of(time: float | None, model: Stream) -> float:
    if (time := model.impact_time if time is None else time) is None:
        raise ValueError("this stream has no impact_time, so an Impact needs its own time")
    if time >= model.age:
        raise ValueError(f"an impact's time must be less than the stream's age of {model.age:g} Gyr, not {time:g}")
    return time


def _at_anchor(impact: Impact, model: Stream) -> bool:
    return impact.phi1 is None and impact.time in (None, model.impact_time)


def subhalo(impact: Impact, model: Stream, refinement: float = 1.0) -> Subhalo:
    """The `encounter` at the impact's time and place, or the stream's where it gives none."""
    time = _time_of(impact.time, model)
    if _at_anchor(impact, model):
        return encounter(impact, *anchor(model, refinement), time)
    times, places = np.array([[time], [place_of(model) if impact.phi1 is None else impact.phi1]])
    index = int(_snapshot_after(times)[0])
    state, progenitor = _sites(model, index, times, places, refinement, direct_step(model))[:, 0]
    return encounter(impact, state, encounter_axes(state[:3], progenitor), time)


def subhaloes_today(impacts: Sequence[Impact], model: Stream) -> Array:
    """Where some impacts' subhaloes are now: Galactocentric positions (kpc) and velocities (km/s), shape (6, n).

    Args:
        impacts: The fly-bys, such as a posterior's samples.
        model: The stream that they hit, with its Galaxy.
    """
    times = np.array([_time_of(each.time, model) for each in impacts])
    places = np.array([place_of(model) if each.phi1 is None else each.phi1 for each in impacts])
    states, progenitors = _many_sites(model, times, places)
    met = zip(impacts, states, encounter_axes(states[:, :3], progenitors), times, strict=True)
    starts = np.array(
        [(subhalo(hit, model) if _at_anchor(hit, model) else encounter(hit, *site)).state for hit, *site in met]
    )
    return carry(model.galaxy, starts, -times * GYR, 0.0, 2 * direct_step(model)).T


def orbits(impact: Impact | None, model: Stream, n_times: int = 801) -> dict[str, Array]:
    """The paths of the unperturbed progenitor, the subhalo and the LMC, over the stream's life.

    Args:
        impact: The fly-by, or None for no subhalo.
        model: The stream, with its Galaxy.
        n_times: How many evenly spaced times to give.

    Returns:
        "time", in Gyr, rising from minus the stream's age to zero; and Galactocentric positions in kpc, of shape
        (n_times, 3), for "progenitor" and for those of "subhalo" and "lmc" that there are.
    """
    times, step = np.linspace(-model.age, 0, whole_number("n_times", n_times, 10**6, 2)), direct_step(model) / 2
    todays = {"progenitor": progenitor_today(model)}
    if impact is not None:
        body = subhalo(impact, model)
        todays["subhalo"] = orbit(model.galaxy, body.state, body.time, 0.0, max_step=step)[-1]
    paths = {
        name: orbit(model.galaxy, today, 0.0, times[0] * GYR, n_times - 1, step)[::-1, :3]
        for name, today in todays.items()
    }
    if model.galaxy.lmc is not None:
        paths["lmc"] = gravity(model.galaxy)[1].positions(times * GYR)
    return {"time": times, **paths}
