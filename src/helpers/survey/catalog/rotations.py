"""From the frame that a catalogue is in to the stream's."""

from collections.abc import Mapping
from functools import cache

import astropy.coordinates as coord
import astropy.units as u
import numpy as np

from helpers.dynamics.units import Array
from helpers.survey.catalog.names import FORMS, correlation_of
from helpers.survey.stars import Patch, SkyPatch

_POLE_ROUNDS = 4
_FIRST_FK5 = 1976  # earlier equinoxes are Besselian, and of FK4


def axes(longitude: Array, latitude: Array) -> Array:
    """Unit vectors outward, along the longitude and along the latitude; shape (3, 3, n)."""
    (cos_l, cos_b), (sin_l, sin_b) = (f(np.radians([longitude, latitude])) for f in (np.cos, np.sin))
    return np.array(
        [[cos_l * cos_b, sin_l * cos_b, sin_b], [-sin_l, cos_l, 0 * cos_l], [-cos_l * sin_b, -sin_l * sin_b, cos_b]]
    )


def _angles(directions: Array) -> Array:
    x, y, z = directions
    return np.degrees([np.arctan2(y, x), np.arctan2(z, np.hypot(x, y))])


@cache
def _to_icrs(frame: str | int) -> Array:
    """The rotation from "galactic", or from an equinox. It leaves out FK4's aberration, which is 0.3 arcsec."""
    if frame == 2000:
        return np.eye(3)
    if isinstance(frame, str):
        theirs = coord.Galactic()
    else:
        theirs = coord.FK4NoETerms(equinox=f"B{frame}") if frame < _FIRST_FK5 else coord.FK5(equinox=f"J{frame}")
    return (
        theirs.realize_frame(coord.CartesianRepresentation(np.eye(3) * u.one))
        .transform_to(coord.ICRS())
        .cartesian.xyz.value
    )


def precessed(position: Array, equinox: int, patch: Patch) -> Array:
    """Where stars truly are, in phi1 and phi2, if coordinates of that equinox were taken for ICRS."""
    rotation = np.array(patch.rotation)
    return _angles(rotation @ _to_icrs(equinox) @ rotation.T @ axes(*position)[0])


def _turn_motions(given: Mapping[str, Array], form: tuple[str, ...], turn: Array) -> dict[str, Array]:
    found = dict(zip(("pm1", "pm2"), np.einsum("abn,bn->an", turn, [given[name] for name in form]), strict=True))
    if f"{form[0]}_error" in given:
        first, second = (given[f"{name}_error"] for name in form)
        cross = np.nan_to_num(given.get(correlation_of(form), 0)) * first * second
        covariance = np.einsum("abn,bcn,dcn->adn", turn, [[first**2, cross], [cross, second**2]], turn)
        found["pm1_error"], found["pm2_error"] = np.sqrt(covariance.diagonal().T.clip(min=0))
        found["pm1_pm2_corr"] = covariance[0, 1] / np.maximum(found["pm1_error"] * found["pm2_error"], 1e-30)
    return found


def _position_form(given: Mapping[str, Array]) -> tuple[str, ...]:
    return next(form for form in FORMS["position"] if form[0] in given)


def patch_around(given: Mapping[str, Array], equinox: int, members: Array | slice = slice(None)) -> SkyPatch:
    """The frame whose equator runs through the ``members``, with its origin amid them and phi1 rising eastward."""
    longitude, latitude = _position_form(given)
    directions = _to_icrs("galactic" if longitude == "l" else equinox) @ axes(given[longitude], given[latitude])[0]
    directions = directions[:, members]
    if (directions := directions[:, np.isfinite(directions).all(axis=0)]).shape[1] < 3:
        raise ValueError("fewer than three of its members have a position")
    weights = np.ones(directions.shape[1])
    for _ in range(_POLE_ROUNDS):
        pole, _, towards = np.linalg.eigh(directions * weights @ directions.T).eigenvectors.T
        heights = np.abs(pole @ directions)
        weights = 1 / (1 + (heights / (3 * np.median(heights) + 1e-9)) ** 2)  # a stray star must not tilt it
    pole *= np.copysign(1, pole[2])
    plane = np.array([towards, np.cross(pole, towards)])
    angles = np.sort(np.arctan2(*(plane @ directions)[::-1]))
    gaps = np.diff(angles, append=angles[0] + 2 * np.pi)
    middle = angles[gaps.argmax()] + gaps.max() / 2 + np.pi
    origin = np.array([np.cos(middle), np.sin(middle)]) @ plane
    return SkyPatch(tuple(map(tuple, np.array([origin, np.cross(pole, origin), pole]).tolist())))


def in_stream_frame(given: Mapping[str, Array], equinox: int, patch: Patch) -> dict[str, Array]:
    """``given`` with the book's observables added. ``equinox`` is that of its right ascensions."""
    found, rotation = dict(given), np.array(patch.rotation)
    longitude, latitude = _position_form(given)
    if longitude != "phi1":
        to_ours = rotation @ _to_icrs("galactic" if longitude == "l" else equinox)
        found["phi1"], found["phi2"] = _angles(to_ours @ axes(given[longitude], given[latitude])[0])
    found["phi1"] = np.where(found["phi1"] > 180, found["phi1"] - 360, found["phi1"])
    if "distance_modulus" in given:
        found["distance"] = 10 ** (given["distance_modulus"].clip(max=99) / 5 - 2)
        if "distance_modulus_error" in given:
            found["distance_error"] = np.log(10) / 5 * found["distance"] * given["distance_modulus_error"]
    for form, frame in ((("pmra", "pmdec"), 2000), (("pml", "pmb"), "galactic")):
        if form[0] in given:
            ours, to_ours = axes(found["phi1"], found["phi2"]), rotation @ _to_icrs(frame)
            turn = np.einsum("ain,ij,bjn->abn", ours[1:], to_ours, axes(*_angles(to_ours.T @ ours[0]))[1:])
            found |= _turn_motions(given, form, turn)
    return found
