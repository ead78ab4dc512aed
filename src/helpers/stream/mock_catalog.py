"""A simulated catalogue with a real one's holes and flaws, for the chapter that cannot ship real stars."""

from pathlib import Path

import numpy as np
from astropy.table import Table

from helpers.files import atomic
from helpers.stream.model.impact import Impact
from helpers.stream.model.simulator import simulate
from helpers.stream.observing import observe
from helpers.survey.models import Survey
from helpers.survey.nuisances import Nuisances
from helpers.survey.stars import COLUMNS

#: The impact and the seed of ``data/example.csv``. It is a fly-by at a usual speed that leaves a plain mark.
EXAMPLE = Impact(5e7, 0.1, 220, -120, 0.2, 80, time=0.4, phi1=-11), 1

_SURVEY = Survey("mock", n_stars=260, r_limit=20.5, distance_error=0.05, gaia_scale=1.0, spectrograph="S5")
_EXTRA_SCATTER, _INTERLOPERS = np.array([0.22, 0.3, 0.03, 0.03, 3.0]), 0.03
_UNOBSERVED = ((-4.5, -2.5), (3.0, 5.5))  # deg of phi1
_SHARES = {"distance": 0.2, "pm": 0.9, "vr": 0.7}  # of the stars that have each


def write_mock_catalog(path: Path, impact: Impact, seed: int = 0) -> None:
    """Simulate members as wide and as hot as the real AAU's. One is listed twice, and another is outside the window.

    Args:
        path: The CSV file to write.
        impact: What hit the stream.
        seed: Sets the stars and their noise.
    """
    rng, stars = np.random.default_rng(seed), simulate(impact, 2000, seed)
    foreign = rng.random(len(stars)) < _INTERLOPERS
    for name, extra, wild in zip(COLUMNS[1:], _EXTRA_SCATTER, Nuisances().interloper_scatter, strict=True):
        stars[name] += np.where(foreign, wild, extra) * rng.standard_normal(len(stars))
    seen = Table(observe(stars, _SURVEY, rng), masked=True, meta={})
    seen = seen[~np.any([(low < seen["phi1"]) & (seen["phi1"] < high) for low, high in _UNOBSERVED], axis=0)]
    for prefix, share in _SHARES.items():
        blank = rng.random(len(seen)) > share
        for name in (name for name in seen.colnames if name.startswith(prefix)):
            seen[name].mask = blank
    seen.add_column([f"mock-{row:03}" for row in range(len(seen))], 0, "source_id")
    seen["phi1"][-1] = 13.0
    seen.add_row(seen[7])
    with atomic(path) as scratch:
        seen.write(scratch, format="ascii.csv")
