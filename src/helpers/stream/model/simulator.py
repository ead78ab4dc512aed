"""From impacts to the stream's stars today."""

import json
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np
from astropy.table import Table

from helpers.dynamics.units import Array
from helpers.inputs import Seed, whole_number
from helpers.records import from_record, to_record
from helpers.stream.model.galaxy import Galaxy
from helpers.stream.model.impact import Impact
from helpers.stream.model.routes import prepare
from helpers.stream.model.sites import subhalo
from helpers.stream.model.spray import spray
from helpers.stream.model.streams import AAU, Stream
from helpers.survey import frames
from helpers.survey.stars import COLUMNS, UNITS

MOST_STARS = 10_000_000


def _listed(impacts: Impact | Sequence[Impact] | None) -> Sequence[Impact]:
    listed = () if impacts is None else impacts if isinstance(impacts, list | tuple) else (impacts,)
    for each in listed:
        if not isinstance(each, Impact):
            raise TypeError(f"impact must be an Impact, a list of them or None, not {type(each).__name__}")
    return listed


def simulate_array(
    impacts: Impact | Sequence[Impact] | None,
    n_stars: int,
    rng: np.random.Generator,
    model: Stream,
    sun: frames.Sun = frames.SUN,
    refinement: float = 1.0,
) -> Array:
    """`simulate` without the table: float32 of shape (6, n_stars), in random order."""
    subhaloes = [subhalo(each, model, refinement) for each in _listed(impacts)]
    states = spray(prepare(model, 0.0, refinement), subhaloes, n_stars, rng)
    return frames.to_sky(states, model, sun).take(rng.permutation(n_stars), axis=1)


def simulate(
    impact: Impact | Sequence[Impact] | None,
    n_stars: int = 12_000,
    seed: Seed = None,
    *,
    model: Stream = AAU,
    galaxy: Galaxy | None = None,
    sun: frames.Sun = frames.SUN,
    refinement: float = 1.0,
) -> Table:
    """Spray a stream from fresh stars, with every subhalo present throughout.

    Args:
        impact: One fly-by, a list of them, or None for the unperturbed stream.
        n_stars: How many to release, up to ten million. All are returned, in random order.
        seed: The same seed gives the same stars, on any number of threads.
        model: The stream.
        galaxy: What it orbits in, in place of the stream's own ``galaxy``.
        sun: Where the stars are seen from.
        refinement: Divides every time step, to check convergence.

    Returns:
        A table of phi1, phi2, distance, pm1, pm2 and vr, with units.
    """
    impacts = _listed(impact)
    if not isinstance(model, Stream):
        raise TypeError(f"model must be a Stream, such as STREAMS['gd1'], not {type(model).__name__}")
    if galaxy is not None:
        model = replace(model, galaxy=galaxy)
    n_stars = whole_number("n_stars", n_stars, MOST_STARS)
    if not 1 <= refinement <= 64:
        raise ValueError(f"refinement must be from 1 to 64, not {refinement}")
    stars = simulate_array(impacts, n_stars, np.random.default_rng(seed), model, sun, float(refinement))
    if not np.isfinite(stars).all():
        raise ValueError(f"{impact} is too extreme to integrate")
    hits = [{"time": each.time, "phi1": each.phi1, "profile": each.profile} for each in impacts]
    return Table(
        list(stars.astype(float)),
        names=COLUMNS,
        units=UNITS,
        meta={"STREAM": _describe(model), "HITS": json.dumps(hits)},
        copy=False,
    )


@lru_cache(maxsize=16)
def _describe(model: Stream) -> str:
    return json.dumps(to_record(model))


def model_of(stars: Table, default: Stream = AAU) -> Stream:
    """The stream that a table was simulated from; ``default`` for a table that does not say."""
    return _parse(stars.meta["STREAM"]) if "STREAM" in stars.meta else default


@lru_cache(maxsize=16)
def _parse(description: str) -> Stream:
    stored = from_record(json.loads(description))
    return stored if isinstance(stored, Stream) else Stream(**stored)  # releases up to 0.3 named no class
