"""From an impact to the stream's stars today."""

import json
import operator
from dataclasses import asdict
from functools import lru_cache

import numpy as np
from astropy.table import Table

from helpers.dynamics.units import Array
from helpers.inputs import Seed, whole_number
from helpers.stream.model.grid import prepare
from helpers.stream.model.impact import Impact, subhalo
from helpers.stream.model.spray import Subhalo, spray
from helpers.stream.model.streams import AAU, Stream
from helpers.survey import frames
from helpers.survey.stars import COLUMNS, UNITS

MOST_STARS = 10_000_000


def simulate_array(
    impact: Impact | Subhalo | None,
    n_stars: int,
    rng: np.random.Generator,
    model: Stream,
    sun: frames.Sun = frames.SUN,
    refinement: float = 1.0,
) -> Array:
    """`simulate` without the table: float32 of shape (6, n_stars), in random order."""
    intruder = subhalo(impact, model, refinement) if isinstance(impact, Impact) else impact
    states = spray(prepare(model, 0.0, refinement), intruder, n_stars, rng)
    return frames.to_sky(states, model, sun).take(rng.permutation(n_stars), axis=1)


def simulate(
    impact: Impact | None,
    n_stars: int = 12_000,
    seed: Seed = None,
    *,
    model: Stream = AAU,
    sun: frames.Sun = frames.SUN,
    refinement: float = 1.0,
) -> Table:
    """Spray a stream from fresh stars, with the subhalo present throughout.

    Args:
        impact: The fly-by, or None for the unperturbed stream.
        n_stars: How many to release, up to ten million. All are returned, in random order.
        seed: The same seed gives the same stars, on any number of threads.
        model: The stream, with the time and place of its impact.
        sun: Where the stars are seen from.
        refinement: Divides every time step, to check convergence.

    Returns:
        A table of phi1, phi2, distance, pm1, pm2 and vr, with units.
    """
    if not (impact is None or isinstance(impact, Impact)):
        raise TypeError(f"impact must be an Impact or None, not {type(impact).__name__}")
    n_stars = whole_number("n_stars", n_stars, MOST_STARS)
    if not 1 <= refinement <= 64:
        raise ValueError(f"refinement must be from 1 to 64, not {refinement}")
    stars = simulate_array(impact, operator.index(n_stars), np.random.default_rng(seed), model, sun, float(refinement))
    if not np.isfinite(stars).all():
        raise ValueError(f"{impact} is too extreme to integrate")
    return Table(
        list(stars.astype(float)),
        names=COLUMNS,
        units=UNITS,
        meta={"STREAM": _describe(model)},
        copy=False,
    )


@lru_cache(maxsize=16)
def _describe(model: Stream) -> str:
    return json.dumps(asdict(model))


def model_of(stars: Table, default: Stream = AAU) -> Stream:
    """The stream that a table was simulated from; ``default`` for a table that does not say."""
    return _parse(stars.meta["STREAM"]) if "STREAM" in stars.meta else default


@lru_cache(maxsize=16)
def _parse(description: str) -> Stream:
    return Stream(**json.loads(description))
