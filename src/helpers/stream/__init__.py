"""Part I: a dark subhalo's impact on a stellar stream."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from helpers.stream.catalog import read_catalog
from helpers.stream.model.impact import MOCK_AAU, Impact
from helpers.stream.model.simulator import simulate
from helpers.stream.model.streams import AAU, Stream
from helpers.stream.observing import observe
from helpers.stream.prior import PRIOR, Prior
from helpers.stream.scenarios import SCENARIOS, Survey
from helpers.survey.frames import Sun

if TYPE_CHECKING:
    from helpers.stream.estimator import Estimator, Posterior, load_estimator
    from helpers.stream.forecasting import forecast, programme

__all__ = [
    "AAU",
    "MOCK_AAU",
    "PRIOR",
    "SCENARIOS",
    "Estimator",
    "Impact",
    "Posterior",
    "Prior",
    "Stream",
    "Sun",
    "Survey",
    "forecast",
    "load_estimator",
    "observe",
    "programme",
    "read_catalog",
    "simulate",
]


def __getattr__(name: str) -> Any:
    # The rest need torch, which takes seconds to import and which simulating does without.
    if name in __all__:
        module = "planner" if name in ("forecast", "programme") else "estimator"
        return getattr(import_module(f"helpers.stream.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
