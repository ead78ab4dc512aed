"""How well a planned survey would measure an impact."""

from collections.abc import Sequence

import numpy as np
from astropy.table import Table
from pygaia.errors.astrometric import proper_motion_uncertainty

from helpers.dynamics.units import Array
from helpers.inference.threads import one_thread
from helpers.inputs import Seed, whole_number
from helpers.samples import Limit
from helpers.stream.checks import edges
from helpers.stream.estimator import Estimator
from helpers.stream.model.impact import UNITS, Impact
from helpers.stream.model.simulator import simulate_array
from helpers.stream.model.streams import AAU
from helpers.stream.posterior import require_site
from helpers.stream.prior import MASS, NAMES, RADIUS
from helpers.stream.scenarios import SURVEYS, surveys_of
from helpers.stream.shipped import shipped
from helpers.survey import photometry
from helpers.survey.models import RandomSurvey, Survey, measure_apart, merge
from helpers.survey.stars import COLUMNS, Sample, in_window

#: Proper-motion errors as a multiple of DR3's, by PyGaia. The ratio is the same at every magnitude.
GAIA_RELEASES = {
    name: float(proper_motion_uncertainty(18.0, name.lower())[0] / proper_motion_uncertainty(18.0, "dr3")[0])
    for name in ("DR3", "DR4", "DR5")
}
_DEPTHS = (16.0, 24.0)
_WHOLE_STREAM, _SPARE, _SAMPLES, _MOST_DRAWS = 12_000, 1.5, 400, 10_000


def members_brighter(depth: float) -> int:
    """How many of AAU's members are brighter than r = ``depth``, scaled from today's sample."""
    today = SURVEYS["present_6d"]
    assert today.n_stars and today.r_limit
    ours, theirs = photometry.number_brighter(np.array([depth, today.r_limit]), AAU.distance_modulus)
    return round(today.n_stars * ours / theirs)


def _check_members(surveys: Sequence[Survey]) -> None:
    """The samples share no star, so each depth's members must suffice for all that go no deeper."""
    limited = [(each.r_limit, each.n_stars or _WHOLE_STREAM) for each in surveys if each.r_limit is not None]
    for depth, _ in limited:
        if (wanted := sum(n for limit, n in limited if limit <= depth)) > members_brighter(depth):
            raise ValueError(
                f"AAU has only about {members_brighter(depth):,} members brighter than r = {depth:g}, and the survey "
                f"takes {wanted:,}; take fewer, or go deeper"
            )


def programme(
    n_spectra: int | None = None,
    n_photometric: int = 0,
    depth: float = 21.0,
    spectrograph: str | None = "4MOST",
    gaia: str | None = "DR5",
    distance_error: float | None = 0.1,
) -> list[Survey]:
    """The samples of an observing programme, for `forecast`.

    Args:
        n_spectra: The stars that are followed up. None takes every member down to ``depth``, which is the most.
        n_photometric: Further members, which have positions alone.
        depth: The faintest r magnitude that is followed up. Gaia gives no proper motions beyond 21.
        spectrograph: "S5" or "4MOST"; None for no velocities.
        gaia: "DR3", "DR4" or "DR5"; None for no proper motions.
        distance_error: As a share of the distance; None for no distances.
    """
    if not _DEPTHS[0] <= depth <= _DEPTHS[1]:
        raise ValueError(f"depth must be from {_DEPTHS[0]:g} to {_DEPTHS[1]:g} mag, not {depth}")
    if gaia not in (None, *GAIA_RELEASES):
        raise ValueError(f"gaia must be None or one of {', '.join(GAIA_RELEASES)}, not {gaia!r}")
    if distance_error is not None and not 0 <= distance_error <= 0.3:
        raise ValueError(f"distance_error is a share of the distance, from 0 to 0.3, not {distance_error}")
    n_spectra = whole_number(
        "n_spectra", members_brighter(depth) if n_spectra is None else n_spectra, RandomSurvey.SIZES[1], 0
    )
    sources = {"distance": distance_error, "pm1": gaia, "pm2": gaia, "vr": spectrograph}
    columns = tuple(name for name in COLUMNS if sources.get(name, True) is not None)
    surveys = []
    if n_spectra:
        scale = GAIA_RELEASES[gaia] if gaia else 0.0
        surveys.append(Survey("followed up", columns, n_spectra, depth, distance_error or 0.0, scale, spectrograph))
    if whole_number("n_photometric", n_photometric, RandomSurvey.SIZES[1], 0):
        surveys.append(Survey("photometric", COLUMNS[:2], n_photometric))
    _check_members(surveys)
    return surveys


def _features(estimator: Estimator, samples: Sequence[Sample], surveys: Sequence[Survey]) -> list[Array]:
    members = estimator.members
    read = [merge(samples, surveys)] if isinstance(members[0].survey, RandomSurvey) else samples
    return [member.features(sample, member.survey)[0] for member, sample in zip(members, read, strict=True)]


def rehearse(
    impact: Impact, surveys: Sequence[Survey], estimator: Estimator, n_draws: int, seed: Seed = None
) -> tuple[Array, list[dict[str, Limit]]]:
    """The posteriors behind a `forecast`: of one impact, with fresh stars and noise each time, and none refused.

    Args:
        impact: The fly-by. It must lie within the estimator's prior.
        surveys: Samples of AAU that share no star: the estimator's own, unless it takes any sample.
        estimator: One for a fixed time and place of impact.
        n_draws: How many times to draw the stars and the noise.
        seed: Sets those draws.

    Returns:
        Points of the prior, of shape (draws, 400, 6), with alpha unwrapped about the truth; and for each draw, by
        name, the 95% limit of each parameter that crowds against the prior's edge.
    """
    if not isinstance(impact, Impact):
        raise TypeError(f"impact must be an Impact, not {type(impact).__name__}")
    prior, model, own = estimator.prior, estimator.model, [member.survey for member in estimator.members]
    if prior.timed or not (isinstance(own[0], RandomSurvey) or own == list(surveys)):
        raise ValueError("the estimator must be for one time and place of impact, and for these surveys or for any")
    require_site(prior, model, model, impact.time, impact.phi1, impact.profile)
    if not prior.contains(impact.theta):
        k = int(np.argmax((impact.theta < prior.low) | (impact.theta > prior.high)))
        low, high = (10 ** end[k] if k in (MASS, RADIUS) else end[k] for end in (prior.low, prior.high))
        raise ValueError(f"the impact's {NAMES[k]} must be within the prior, from {low:g} to {high:g}")
    sizes = [survey.n_stars for survey in surveys]
    if None not in sizes and not RandomSurvey.SIZES[0] <= (total := sum(filter(None, sizes))) <= RandomSurvey.SIZES[1]:
        raise ValueError(
            f"the samples must have {RandomSurvey.SIZES[0]} to {RandomSurvey.SIZES[1]:,} stars in all, not {total:,}"
        )
    _check_members(surveys)
    n_stars = _WHOLE_STREAM if None in sizes else 100 + int(_SPARE * total)
    rng, found = np.random.default_rng(seed), []
    with one_thread():
        for _ in range(whole_number("n_draws", n_draws, _MOST_DRAWS)):
            stars = in_window(simulate_array(impact, n_stars, rng, model), model)
            features = _features(estimator, measure_apart(stars, surveys, model, rng), surveys)
            found.append(estimator.density(*features, rough=True).draw(_SAMPLES, rng).theta)
    draws = prior.unwrap(np.array(found), impact.theta)
    return draws, [edges.limits(theta, prior) for theta in draws]


def _typical_limit(limits: Sequence[Limit | None]) -> Limit | None:
    """The median limit, if at least half the draws give one."""
    found = sorted(filter(None, limits))
    return found[len(found) // 2] if 2 * len(found) >= len(limits) else None


def forecast(impact: Impact, surveys: str | Sequence[Survey], n_draws: int = 100, seed: Seed = None) -> Table:
    """The precision to expect of a survey, from the ``flexible`` estimator. It takes seconds.

    Args:
        impact: The fly-by to measure. It must lie within the prior.
        surveys: A `programme`, a list of `Survey` that share no star, or a scenario's name.
        n_draws: How many times to draw the stars and the noise.
        seed: The same seed gives the same forecast.

    Returns:
        A row for each parameter. ``width`` is half of its 68% interval, as the median over the draws, and ``best`` and
        ``worst`` are the 16th and 84th percentiles of that. ``error`` is the rms error of the posterior's median, and
        ``prior`` is the width with no data. Mass and radius are in dex. If half the draws crowd against the prior's
        edge, the parameter is not measured: those four are infinite, and ``limit`` has the typical 95% limit.
    """
    surveys = surveys_of(surveys) if isinstance(surveys, str) else surveys
    if not all(isinstance(survey, Survey) for survey in surveys):
        raise ValueError("a forecast needs definite samples, and this scenario draws its own at random")
    estimator = shipped("flexible")
    draws, found = rehearse(impact, surveys, estimator, n_draws, seed)
    low, median, high = np.percentile(draws - impact.theta, [16, 50, 84], axis=1)
    limits = [str(_typical_limit([each.get(name) for each in found]) or "") for name in NAMES]
    figures = [*np.percentile((high - low) / 2, [50, 16, 84], axis=0), np.sqrt((median**2).mean(axis=0))]
    columns = dict(zip(("width", "best", "worst", "error"), np.where(limits, np.inf, figures), strict=True))
    units = ["dex" if k in (MASS, RADIUS) else str(UNITS[name]) for k, name in enumerate(NAMES)]
    return Table({"parameter": NAMES, "unit": units, **columns, "prior": 0.34 * estimator.prior.span, "limit": limits})
