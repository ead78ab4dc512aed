"""Whether a catalogue could have come from the simulations, and if not, what is wrong with it.

Each test is a chi-square of a few statistics about their mean at the best-fitting galaxy. Its limit is
well above nearly all of the training catalogues'. Errors in velocity can mimic a heavier galaxy in such
statistics, but they also put stars on orbits that were never bound to it, so those are counted too.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.polynomial.legendre import legvander

from helpers.dynamics.restricted import carry
from helpers.dynamics.units import Array
from helpers.halo.model import frame, orbit
from helpers.halo.prior import Prior
from helpers.halo.summaries.harmonics import harmonics
from helpers.halo.summaries.moments import group_means
from helpers.inference.polynomial import Emulator, smooth_coordinates

#: Each test's statistics, and what failing it means.
TESTS = {
    "sky": (slice(0, 48), "they do not cover the whole sky evenly: is there a survey footprint, or a stream?"),
    "plane": (slice(48, 49), "they do not cover the whole sky: the number near the Galactic plane is wrong"),
    "radii": (
        slice(49, 53),
        "their distances do not follow the dark matter's profile: is the sample magnitude-limited, or a stellar halo?",
    ),
    "velocities": (
        slice(53, 75),
        "their velocities are unlike a halo's: do they carry measurement errors, rotation, the Sun's motion, "
        "or an unusual anisotropy?",
    ),
}
_QUANTILE, _MARGIN, _RIVALS = 0.999, 1.4, 16_000
# A sound catalogue has one unbound star about once in fifty, where the best fit is a little too light.
_MOST_UNBOUND, _REWIND_STEPS = 2, 400


def guard_statistics(stars: Array) -> Array:
    """What `Checks` tests of ``stars`` (6, n): their sky, radii and velocities, and last their greatest speed."""
    stars = stars.astype(float)
    r, v, shell = frame.radii(stars), frame.spherical_velocities(stars), frame.shell_of(stars)
    x = 2 * np.log(r / frame.INNER) / np.log(frame.OUTER / frame.INNER) - 1
    rms = np.sqrt(group_means(shell, v * v, 3)).clip(1e-3)
    scaled = v / rms[:, shell]
    drift = group_means(shell, stars[3:], 3) / rms[0]
    means = np.vstack(
        [harmonics(stars[:3], 6)[1:], np.abs(stars[2]) < 0.07 * r, legvander(x, 4).T[1:], abs(scaled), scaled[2]]
    )
    return np.concatenate([means.mean(axis=1), np.log(rms).ravel(), drift.ravel(), [frame.radii(stars[3:]).max()]])


def _count_unbound(stars: Array, theta: Array) -> int:
    """Before the LMC came."""
    host, lmc = orbit.host(theta), orbit.satellite(theta, _REWIND_STEPS)
    x, y, z, *velocity = carry(stars.astype(np.float32), host, lmc, -orbit.DURATION / _REWIND_STEPS)
    return int((np.square(velocity).sum(axis=0) / 2 + host.potential(x * x + y * y, z) > 0).sum())


@dataclass(frozen=True)
class Checks:
    """The tests that guard an `Estimator`. `fit` makes them."""

    #: Of the galaxies that they know.
    prior: Prior
    #: For each test, its statistics' mean and scatter.
    emulators: dict[str, Emulator]
    #: The greatest chi-square for each test, and the greatest "speed" in km/s.
    limits: dict[str, float]

    @classmethod
    def fit(cls, prior: Prior, theta: Array, measured: Array) -> Self:
        """From galaxies ``theta`` (cases, d) of the ``prior``, and the `guard_statistics` ``measured`` of each."""
        x = smooth_coordinates(theta, prior)
        emulators = {name: Emulator.fit(x, measured[:, columns]) for name, (columns, _) in TESTS.items()}
        misfits = cls(prior, emulators, {})._misfits(measured, theta) | {"speed": measured[:, -1]}
        return cls(prior, emulators, {k: _MARGIN * float(np.quantile(each, _QUANTILE)) for k, each in misfits.items()})

    def _misfits(self, measured: Array, theta: Array) -> dict[str, Array]:
        x = smooth_coordinates(theta, self.prior)
        return {
            name: (emulator.residuals(x, measured[..., TESTS[name][0]]) ** 2).sum(axis=-1)
            for name, emulator in self.emulators.items()
        }

    def problems(self, stars: Array, best: Array, weight: float = 1.0) -> list[str]:
        """What is wrong with a catalogue, in words.

        Args:
            stars: Shape (6, n), in kpc and km/s.
            best: The `Galaxy.theta` that fits them best.
            weight: Their number, as a multiple of the simulations'.
        """
        found, measured = [], guard_statistics(stars)
        if measured[-1] > self.limits["speed"]:
            found.append(
                f"the fastest moves at {measured[-1]:,.0f} km/s, far beyond the escape speed: "
                "are there large errors in proper motion, or other units?"
            )
        elif (unbound := _count_unbound(stars, best)) > _MOST_UNBOUND * max(weight, 1):
            found.append(f"{unbound:,} of them are too fast to be bound: do they carry measurement errors?")
        misfits = self._misfits(measured, best[None])
        failed = [name for name in TESTS if weight * misfits[name][0] > self.limits[name]]
        if not failed:
            return found
        # One fault drags the fit away, and then every test fails. Blame those that no galaxy at all would pass.
        elsewhere = self._misfits(measured, self.prior.sample(np.random.default_rng(0), (_RIVALS,)))
        excess = {name: weight * elsewhere[name].min() / self.limits[name] for name in failed}
        blamed = [name for name in failed if excess[name] > 1] or [max(failed, key=excess.__getitem__)]
        return found + [TESTS[name][1] for name in blamed]
