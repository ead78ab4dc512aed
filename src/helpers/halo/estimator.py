"""The estimator that users call: from a table of stars to a posterior that allows for any anisotropy."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from astropy.table import Table

from helpers.dynamics.units import Array
from helpers.halo.checks import edges, mimics
from helpers.halo.checks.guard import Checks
from helpers.halo.model import frame
from helpers.halo.model.galaxy import SCALES, UNITS, Galaxy
from helpers.halo.model.simulator import COLUMNS, read_stars
from helpers.halo.prior import Prior
from helpers.halo.summaries.basis import Basis
from helpers.halo.summaries.compression import Compression
from helpers.inference import storage
from helpers.inference.likelihood import Likelihood
from helpers.inference.networks.architecture import Architecture
from helpers.inference.polynomial import Emulator
from helpers.inference.posterior import Density
from helpers.inference.storage import read_model, restore, write_model
from helpers.records import Saved, from_record, to_record
from helpers.samples import Limit, Sampled
from helpers.survey.tables import read_columns

#: The version of the file that `Estimator.save` writes. Version 1 names no classes.
FORMAT = 2
SHIPPED = storage.SHIPPED / "halo.safetensors"
#: The sizes of catalogue that it takes, as multiples of the simulations'.
SIZES = (0.2, 2.0)

_KIND = "halo estimator"
_PARTS = ("coefficients", "whitener")  # of an emulator
_NEGLIGIBLE_ERRORS = (1.5, 1.5, 1.5, 7.0, 7.0, 7.0)  # rms, kpc and km/s: each moves the mass by under half a sigma


class Posterior(Sampled):
    """What one catalogue says about its galaxy. Its samples have `Galaxy`'s first six fields."""

    def __init__(self, density: Density, limits: Sequence[Limit] = ()) -> None:
        super().__init__(density)
        #: A one-sided limit, at two sigma, for each parameter whose samples the prior's edge cuts off. Quote it in
        #: place of their width. The samples' ``meta["LIMITS"]`` has the same as text.
        self.limits = limits

    def table(self, theta: Array) -> Table:
        """Points ``theta`` (n, 6), as a table with units."""
        meta = {"LIMITS": list(map(str, self.limits))}
        return Table(theta * list(SCALES.values()), names=list(UNITS), units=UNITS, meta=meta)

    def log_prob(self, galaxy: Galaxy) -> float:
        """The log density of a ``galaxy``, per unit of `Galaxy.theta`; -inf outside the prior."""
        if not isinstance(galaxy, Galaxy):
            raise TypeError(f"galaxy must be a Galaxy, not {type(galaxy).__name__}")
        return float(self.density.log_prob(galaxy.theta[None])[0])


def _stated_errors(table: Table) -> list[str]:
    for (name, unit), most in zip(COLUMNS.items(), _NEGLIGIBLE_ERRORS, strict=True):
        if f"{name}_error" in table.columns and len(table):
            rms = np.sqrt(np.mean(read_columns(table, {f"{name}_error": unit}) ** 2))
            if rms > most:
                return [f"they carry measurement errors: {name}_error is {rms:.3g} {unit} rms, above {most:g}"]
    return []


@dataclass(frozen=True)
class Estimator(Saved):
    """Linear summaries of the basis coefficients, their Gaussian likelihood, and the checks that guard them."""

    FILE = "estimator.safetensors"

    #: Makes the summaries.
    compression: Compression
    #: Of those summaries.
    likelihood: Likelihood
    #: Refuse a catalogue that is unlike the simulations.
    checks: Checks
    #: The size of the catalogues that it was trained on.
    n_stars: int
    #: The recipe and the cost of its training, for the record.
    provenance: dict[str, Any]

    @property
    def prior(self) -> Prior:
        """Of the galaxies that it was trained on."""
        return self.checks.prior

    def posterior(self, stars: Table) -> Posterior:
        """The posterior of the galaxy that a catalogue comes from.

        Args:
            stars: Galactocentric x, y, z in kpc and vx, vy, vz in km/s. Only those at 30-120 kpc are used.

        Raises:
            ValueError: If they are not an all-sky, error-free sample that follows the dark matter, are not between
                a fifth and twice as many as in training, or come from a galaxy outside the prior. The message says
                which, and for the last gives a limit.
        """
        posterior, problems = self.assess(read_stars(stars))
        problems += _stated_errors(stars)
        if problems or posterior is None:
            raise ValueError(
                "these stars are unlike the estimator's simulations, which cover the whole sky, have no errors and "
                "follow the dark matter:" + "".join(f"\n- {problem}" for problem in problems)
            )
        return posterior

    def assess(self, stars: Array) -> tuple[Posterior | None, list[str]]:
        """The posterior from an array of ``stars`` (6, n), if there are enough, and each reason to distrust it."""
        used = frame.within(stars)
        weight, problems = used.shape[1] / self.n_stars, []
        if not SIZES[0] <= weight <= SIZES[1]:
            advice = "take a random subset" if weight > 1 else "are the positions Galactocentric, and in kpc?"
            problems.append(
                f"{used.shape[1]:,} of the {stars.shape[1]:,} lie {frame.INNER:g} to {frame.OUTER:g} kpc from the "
                f"centre, and it needs {SIZES[0] * self.n_stars:,.0f} to {SIZES[1] * self.n_stars:,.0f}: {advice}"
            )
            if not SIZES[0] / 4 <= weight <= SIZES[1]:
                return None, problems
        density = next(self.likelihood.posteriors(self.compression(used)[None], weight=weight))
        best = density.centre
        limits = edges.limits(self.prior, *self.likelihood.free_peak(density.datum, best, weight))
        # The score tests are for slight faults, and would only add false blame to a gross one.
        problems += self.checks.problems(used, best, weight) or mimics.problems(used, best, limits)
        return Posterior(density, list(limits)), problems + edges.problems(limits)

    def save(self, path: str | Path) -> None:
        """Write one safetensors file at ``path``, which describes itself."""
        for part, kind in ((self, Estimator), (self.likelihood, Likelihood), (self.checks, Checks)):
            if type(part) is not kind:
                raise TypeError(f"a {type(part).__name__} cannot be saved: it would open as a plain {kind.__name__}")
        emulators = {"likelihood": self.likelihood.emulator} | self.checks.emulators
        arrays = {f"{name}.{part}": getattr(each, part) for name, each in emulators.items() for part in _PARTS}
        header = {
            "format": FORMAT,
            "compression": to_record(self.compression, arrays),
            "prior": to_record(self.prior),
            "architecture": asdict(self.likelihood.architecture),
            "degrees": {name: emulator.degree for name, emulator in emulators.items()},
            "limits": self.checks.limits,
            "n_stars": self.n_stars,
            "inflation": self.likelihood.inflation,
            "history": self.likelihood.history,
            "provenance": self.provenance,
        }
        write_model(path, _KIND, header, {"network": self.likelihood.network}, **arrays)

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Open the file at ``path``. It runs no code, so any class of your own that it names must be defined."""
        header, tensors = read_model(path, _KIND, FORMAT)
        arrays = {name: tensor.numpy() for name, tensor in tensors.items()}
        with storage.interpreting(path):
            if header["format"] == 1:
                prior, compression = Prior(**header["prior"]), Compression(Basis(*header["basis"]), arrays["weights"])
            else:
                prior, compression = from_record([header["prior"], header["compression"]], arrays)
            emulators = {
                name: Emulator(degree, *(arrays[f"{name}.{part}"] for part in _PARTS))
                for name, degree in header["degrees"].items()
            }
            architecture = Architecture(**header["architecture"])
            network, mean = restore(architecture, tensors, "network"), emulators.pop("likelihood")
            likelihood = Likelihood(prior, mean, architecture, network, header["history"], header["inflation"])
            checks = Checks(prior, emulators, header["limits"])
            return cls(compression, likelihood, checks, header["n_stars"], header["provenance"])


def load_estimator(path: str | Path | None = None) -> Estimator:
    """Open a halo estimator. Its file runs no code.

    Args:
        path: One that a run saved. By default, the one that comes with the package.
    """
    return Estimator.load(SHIPPED if path is None else path)
