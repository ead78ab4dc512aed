"""Whether a catalogue's stars can be the stream's, and if not, the likely slip."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from helpers.dynamics.units import Array
from helpers.stream.features.offsets import Offsets
from helpers.stream.model.streams import AAU, Stream
from helpers.survey import frames
from helpers.survey.catalog.rotations import precessed
from helpers.survey.stars import COLUMNS, DISTANCE, PHI1, PHI2, PM1, PM2, UNITS, VR, inside_window

#: For phi2, distance, pm1, pm2 and vr: a median offset from AAU's unperturbed track that few impacts reach.
_SCALES = np.array([0.7, 2.0, 0.2, 0.2, 12.0])
_HOPELESS, _MENDED = 5, 0.4  # in scales; and the share of the misfit that undoing a slip may leave
_LEAST_SHARE = 0.1
_ENOUGH = 20_000  # stars, for a median
_OTHER_FRAME = (
    "as in the frames of gala and galstreams. Give ICRS coordinates and proper motions: a change of sign is not "
    "enough, since galstreams' frames also have another origin"
)
_FLIPPED = f"phi1 seems to run the wrong way, {_OTHER_FRAME}"
_B1950_OFFSET = 0.3  # deg of phi2; the stream's own width is a third of it
_FEWEST_FOR_B1950 = 18
#: For each observable but the position, the quantities that can give it.
_SOURCES = {DISTANCE: ("distance", "distance_modulus"), VR: ("vr",)} | dict.fromkeys((PM1, PM2), ("pmra", "pml", "pm1"))


class _Slip(NamedTuple):
    cause: str
    #: Those that it spoils.
    rows: list[int]
    undo: Callable[[Array], Array]


def _track(phi1: Array, model: Stream) -> Array:
    offsets = Offsets.of(model)
    return np.array([phi1, *(np.interp(phi1, offsets.nodes, row) for row in offsets.track)])


def _scales(model: Stream) -> Array:
    """A nearer stream's offsets look larger on the sky."""
    nearness = AAU.progenitor[DISTANCE] / model.progenitor[DISTANCE]
    return _SCALES * nearness ** np.array([1, 0, 1, 1, 0])


def _misfits(stars: Array, errors: Array, model: Stream) -> Array:
    """For each observable but phi1, the median offset in the window, in scales. It is 0 where none is measured."""
    inside = inside_window(stars[PHI1], model)
    offsets = np.abs(stars - _track(stars[PHI1], model))[1:] / np.hypot(
        _scales(model)[:, None], np.nan_to_num(errors[1:])
    )
    return np.ma.median(np.ma.masked_invalid(offsets[:, inside]), axis=1).filled(0)


def _reflex(stars: Array, model: Stream) -> Array:
    """What the Sun's motion adds to each observable of stars on the track."""
    at_rest = frames.from_sky(_track(stars[PHI1], model), model) * np.repeat([1, 0], 3)[:, None]
    return frames.to_sky(at_rest, model) * (np.arange(6) >= PM1)[:, None]


def _slips(model: Stream, names: Mapping[str, str]) -> list[_Slip]:
    def add_reflex(stars: Array) -> Array:
        return stars + _reflex(stars, model)

    def from_modulus(stars: Array) -> Array:
        return 10 ** (stars.clip(-9, 30) / 5 - 2)

    flips = [
        _Slip(_FLIPPED, [PHI1, PM1], np.negative),
        _Slip(f"phi1 seems to run the wrong way, though pm1 does not, {_OTHER_FRAME}", [PHI1], np.negative),
        _Slip(f"pm1 seems to have the wrong sign, {_OTHER_FRAME}", [PM1], np.negative),
    ]
    return [
        *(flip for flip in flips if COLUMNS[flip.rows[0]] in names),
        _Slip(
            "the distances seem to be in parsecs; give kpc, or a unit, as in 'distance [pc]'",
            [DISTANCE],
            lambda stars: stars / 1000,
        ),
        _Slip(
            f'the distances seem to be moduli; give "distance_modulus={names.get("distance")}" in columns=',
            [DISTANCE],
            from_modulus,
        ),
        _Slip(
            "the velocities seem to be in m/s; give km/s, or a unit, as in 'vr [m/s]'", [VR], lambda stars: stars / 1000
        ),
        _Slip("the velocities seem to be corrected for the Sun's reflex; give heliocentric ones", [VR], add_reflex),
        _Slip(
            "the proper motions seem to be corrected for the Sun's reflex; give them as observed",
            [PM1, PM2],
            add_reflex,
        ),
    ]


def _seem_b1950(stars: Array, model: Stream) -> bool:
    """Whether they lie to one side of the track from end to end, by as much as precession would move them."""
    stars = stars[:2, inside_window(stars[PHI1], model)]
    thirds = np.array_split(stars[:, stars[PHI1].argsort()], 3, axis=1)
    if stars.shape[1] < _FEWEST_FOR_B1950:
        return False
    before, after = (
        np.abs([np.median(each[PHI2] - _track(each[PHI1], model)[PHI2]) for each in parts])
        for parts in (thirds, [precessed(each, 1950, model) for each in thirds])
    )
    return bool(((before > _B1950_OFFSET) & (after < _MENDED * before)).sum() >= 2)


def check(stars: Array, errors: Array, model: Stream, names: Mapping[str, str], frame_in_doubt: bool) -> None:
    """Raise a ValueError for stars (6, n), NaN where unmeasured, that are not the stream's as they stand.

    ``names`` gives the file's column for each quantity that was read. The frame is in doubt if nothing says that
    its right ascensions are ICRS.
    """
    low, high = model.window
    near = inside_window(stars[PHI1], model)
    if near.mean() < _LEAST_SHARE:
        raise ValueError(
            f"only {near.sum():,} of its {len(near):,} stars have phi1 from {low:g} to {high:g} deg. "
            "Are they another stream's, or are the angles not in degrees?"
        )
    stars, errors = (each[:, :: 1 + len(near) // _ENOUGH] for each in (stars, errors))
    misfits, mended, causes = _misfits(stars, errors, model), stars, list[str]()
    for cause, rows, undo in _slips(model, names) if misfits.max() > 1 else ():
        trial = mended.copy()
        trial[rows] = undo(mended)[rows]
        before, after = (_misfits(each, errors, model) for each in (mended, trial))
        changed = before != after
        if before[changed].max(initial=0) > 1 and after[changed].max() < min(1, _MENDED * before[changed].max()):
            causes, mended = [*causes, cause], trial
    # On the sky alone the track is nearly symmetric, and only the stream's extent tells its direction.
    beyond, mirrored = ((high < sign * stars[PHI1]) & (sign * stars[PHI1] < -low) for sign in (1, -1))
    in_doubt = "phi1" in names and np.isnan(stars[PM1:]).all()
    if in_doubt and beyond.mean() > _LEAST_SHARE and mirrored.sum() < beyond.sum() / 4:
        causes.append(_FLIPPED)
    if frame_in_doubt and _seem_b1950(stars, model):
        causes.append(
            f'the positions seem to be B1950. If they are, give "ra_b1950={names["ra"]} dec_b1950={names["dec"]}", '
            f'and if they are ICRS, "ra={names["ra"]} dec={names["dec"]}", in columns='
        )
    if causes:
        raise ValueError("; also, ".join(causes))
    if misfits.max() > _HOPELESS:
        row = 1 + int(misfits.argmax())
        offset = (misfits * _scales(model))[row - 1]
        raise ValueError(
            f"its {COLUMNS[row]} is typically {offset:.2g} {UNITS[COLUMNS[row]]} or more from "
            "the stream's track. Are these another stream's stars, or in another frame?"
            + "".join(
                f' If column {names[source]!r} is something else, leave it out with "{source}=" in columns='
                for source in _SOURCES.get(row, ())
                if source in names
            )
        )
