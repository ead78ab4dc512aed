"""Part II: the masses of the Milky Way and the LMC, from the halo's wake."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from helpers.halo.model.galaxy import FIDUCIAL, Galaxy
from helpers.halo.model.simulator import log_likelihood, simulate

if TYPE_CHECKING:
    from helpers.halo.estimator import Estimator, Posterior, load_estimator

__all__ = ["FIDUCIAL", "Estimator", "Galaxy", "Posterior", "load_estimator", "log_likelihood", "simulate"]


def __getattr__(name: str) -> Any:
    # The rest need torch, which takes seconds to import and which simulating does without.
    if name in __all__:
        return getattr(import_module("helpers.halo.estimator"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
