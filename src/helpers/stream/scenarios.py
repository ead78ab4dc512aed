"""The observing scenarios, by name."""

import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.resources import files

from helpers.survey.photometry import SPECTROGRAPHS
from helpers.survey.stars import COLUMNS


@dataclass(frozen=True)
class Survey:
    """One sample of a stream's stars, and its errors."""

    name: str
    #: What is measured.
    columns: tuple[str, ...] = COLUMNS
    #: The sample's size; None keeps every star in the window.
    n_stars: int | None = None
    #: The faintest r magnitude; None gives the stars no magnitudes and no errors.
    r_limit: float | None = None
    #: As a share of the distance.
    distance_error: float = 0.0
    #: Proper-motion errors, as a multiple of Gaia DR3's.
    gaia_scale: float = 0.0
    #: "S5", "4MOST", or None for exact velocities.
    spectrograph: str | None = None
    #: Draw each sample's size, footprint, errors and missing values at random, in place of all the above.
    varied: bool = False
    #: Add what the model gets wrong about a real stream, and let the impact be at any time and place.
    realistic: bool = False

    def __post_init__(self) -> None:
        if not {"phi1", "phi2"} <= set(self.columns) <= set(COLUMNS):
            raise ValueError(f"{self.name}: columns must have phi1 and phi2, and be among {', '.join(COLUMNS)}")
        object.__setattr__(self, "columns", tuple(name for name in COLUMNS if name in self.columns))
        if self.n_stars is not None and self.n_stars < 1:
            raise ValueError(f"{self.name}: n_stars must be positive, not {self.n_stars}")
        if self.spectrograph not in (None, *SPECTROGRAPHS):
            raise ValueError(f"{self.name}: spectrograph must be one of {', '.join(SPECTROGRAPHS)}")
        if self.noisy_columns and self.r_limit is None:
            raise ValueError(f"{self.name}: a survey with errors needs an r_limit")
        if self.realistic and not self.varied:
            raise ValueError(f"{self.name}: a realistic survey must be varied too")

    @property
    def noisy_columns(self) -> tuple[str, ...]:
        noise = {
            "distance": self.distance_error,
            "pm1": self.gaia_scale,
            "pm2": self.gaia_scale,
            "vr": self.spectrograph,
        }
        return tuple(name for name in self.columns if noise.get(name))


_TABLES = tomllib.loads((files(__package__) / "scenarios.toml").read_text())

#: The scenarios that have an estimator of their own.
SURVEYS = {name: Survey(name, **table) for name, table in _TABLES.items() if "parts" not in table}
#: Every scenario, and the surveys that it is made of.
SCENARIOS = {name: tuple(SURVEYS[part] for part in table.get("parts", [name])) for name, table in _TABLES.items()}
#: Those with a sample of one size, which the book builds unless it is told otherwise.
FIXED_SCENARIOS = [name for name, surveys in SCENARIOS.items() if not surveys[0].varied]
#: Those of them that come with the package.
PAPER_SCENARIOS = [*(f"ideal_{n}d" for n in (6, 5, 3, 2)), "present_6d", "future_2d", "future_6d", "future_combined"]


def surveys_of(scenario: str) -> tuple[Survey, ...]:
    if scenario not in SCENARIOS:
        raise ValueError(f"unknown scenario {scenario!r}; choose from {', '.join(SCENARIOS)}")
    return SCENARIOS[scenario]


def with_parts(scenarios: Sequence[str] | None = None) -> list[str]:
    """The names of ``scenarios`` and of those that they are made of, in the book's order.

    None stands for all that have samples of one size.
    """
    wanted = {survey.name for scenario in scenarios or FIXED_SCENARIOS for survey in surveys_of(scenario)}
    return [name for name in SCENARIOS if name in wanted or name in (scenarios or FIXED_SCENARIOS)]
