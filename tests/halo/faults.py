"""Haloes that the estimator was not trained on. Run this file for the tables of book/halo/guard.md."""

from dataclasses import replace

import numpy as np

from helpers import halo
from helpers.dynamics.restricted import Host, carry, no_satellite
from helpers.dynamics.units import G
from helpers.halo.model import frame, orbit
from helpers.halo.model.equilibrium import Equilibrium
from helpers.halo.model.tracers import Tracers

#: A parameter of the fiducial galaxy, and a value beyond the prior's edge.
OUTSIDE = [
    ("mw_mass", 4e11),
    ("mw_mass", 1.5e12),
    ("lmc_mass", 0),
    ("lmc_mass", 3e10),
    ("lmc_mass", 3e11),
    ("concentration", 3.5),
    ("concentration", 19),
    ("flattening", 0.45),
    ("flattening", 1.6),
    ("anisotropy", -0.4),
    ("anisotropy", 0.68),
    ("anisotropy_slope", -0.3),
    ("anisotropy_slope", 0.3),
]
_SCALE = halo.FIDUCIAL.scale_radius
_NFW_RADIUS, _NFW_GM = 19.4, G * 4.86e11  # M200 = 7e11 Msun and c = 9.4, with H = 70 km/s/Mpc


def outside(name, value):
    return Tracers(replace(halo.FIDUCIAL, **{name: value}))


def _over_dark(density):
    return lambda r: density(r) / density(60) * (r / 60) * ((r + _SCALE) / (60 + _SCALE)) ** 3 * 10


def with_profile(profile):
    """In equilibrium in the fiducial galaxy."""
    tracers = Tracers(halo.FIDUCIAL)
    tracers.equilibrium = Equilibrium(halo.FIDUCIAL, profile)
    return tracers


class Misread(Tracers):
    def __init__(self, distances=1.0, vz=0.0):
        super().__init__(halo.FIDUCIAL)
        self.factors, self.shifts = np.repeat([distances, 1], 3)[:, None], vz * np.eye(6)[:, 5:]

    def run(self, stars):
        return super().run(stars) * self.factors + self.shifts


class _Kicked(Tracers):
    """With a force that the simulator lacks. The LMC keeps its orbit."""

    def _run(self, stars, host, lmc_pull, own_pull):
        step = 2 * orbit.DURATION / orbit.STEPS
        for lmc in np.float32(self.lmc.track[1::2, :3, None]):
            stars = carry(stars, host, no_satellite(1), step / 2)
            x, offset = stars[:3], lmc - stars[:3]
            pull = lmc_pull(frame.radii(offset)) * offset - lmc_pull(frame.radii(lmc)) * lmc
            stars[3:] += step * (pull - own_pull(frame.radii(x)) * x)
            stars = carry(stars, host, no_satellite(1), step / 2)
        return stars


class PlummerLmc(_Kicked):
    """Of the same total mass, and the same inside 8.7 kpc."""

    def run(self, stars):
        core2 = 8.7**2 * ((self.galaxy.lmc_mass / 1.7e10) ** (2 / 3) - 1)
        return self._run(stars, self.equilibrium.host, lambda d: self.lmc.gm / (d * d + core2) ** 1.5, np.zeros_like)


class _NfwHost(Host):
    def potential(self, radius2, z):
        r = np.sqrt(radius2 + z * z)
        return Host(0.0, *self[1:]).potential(radius2, z) - _NFW_GM * np.log1p(r / _NFW_RADIUS) / r


class _NfwEquilibrium(Equilibrium):
    def _fit(self, start):
        self.host = _NfwHost(*self.host)
        self.deepest = float(self.depth(np.array(17.0), np.array(0.0)))
        super()._fit(start)


class NfwHalo(_Kicked):
    """Its tracers follow it to 400 kpc, and then fall as r^-4."""

    def __init__(self):
        super().__init__(halo.FIDUCIAL)
        density = _over_dark(lambda r: 1 / (r * (r + _NFW_RADIUS) ** 2 * np.hypot(r, 400)))
        self.equilibrium = _NfwEquilibrium(halo.FIDUCIAL, density)

    def run(self, stars):
        return self._run(
            stars,
            Host(0.0, *self.equilibrium.host[1:]),
            lambda d: self.lmc.gm / (np.hypot(d, 3) * (np.hypot(d, 3) + self.lmc.radius) ** 2),
            lambda r: _NFW_GM * (np.log1p(r / _NFW_RADIUS) - r / (r + _NFW_RADIUS)) / r**3,
        )


FAULTS = {
    "r^-3.5": lambda: with_profile(_over_dark(lambda r: r**-3.5)),
    "r^-2.5": lambda: with_profile(_over_dark(lambda r: r**-2.5)),
    "broken": lambda: with_profile(_over_dark(lambda r: np.minimum((r / 70) ** -2.9, (r / 70) ** -4.5))),
    "steeper by 0.3": lambda: with_profile(lambda r: (r / 60) ** -0.3),
    "shallower by 0.3": lambda: with_profile(lambda r: (r / 60) ** 0.3),
    "steeper by 0.1": lambda: with_profile(lambda r: (r / 60) ** -0.1),
    "NFW halo": NfwHalo,
    "Plummer LMC": lambda: PlummerLmc(halo.FIDUCIAL),
    "distances long": lambda: Misread(distances=1.05),
    "distances short": lambda: Misread(distances=0.95),
    "vz high": lambda: Misread(vz=10),
    "vz low": lambda: Misread(vz=-10),
}


def _accepted(estimator, tracers, rng):
    """At each size, the share of catalogues that are refused, and the posteriors of the rest."""
    pool = tracers.draw(100_000, rng)
    for n in (1000, 1500, 5000, 10_000):
        verdicts = [estimator.assess(pool[:, start : start + n]) for start in range(0, min(20 * n, 100_000), n)]
        yield np.mean([bool(problems) for _, problems in verdicts]), [p for p, problems in verdicts if not problems]


def _mass_error(posterior, rng):
    masses = posterior.density.draw(200, rng).theta[:, :2]
    return (np.abs(masses.mean(axis=0) - halo.FIDUCIAL.theta[:2]) / masses.std(axis=0)).max()


def main():
    estimator, rng = halo.load_estimator(), np.random.default_rng(2027)
    for n, count in ((1000, 1000), (5000, 500), (10_000, 300)):
        galaxies = map(halo.Galaxy.from_theta, estimator.prior.sample(rng, (count,)))
        verdicts = [estimator.assess(Tracers(galaxy).draw(n, rng)) for galaxy in galaxies]
        refused, limited = [why for _, why in verdicts if why], sum(bool(p.limits) for p, _ in verdicts)
        print(f"{n} stars: of {count}, {limited} have a limit and {len(refused)} are refused", *refused, sep="\n  ")
    for name, make in FAULTS.items():
        cells = (
            f"{refused:.0%}" + (f" ({np.median([_mass_error(p, rng) for p in rest]):.1f})" if rest else "")
            for refused, rest in _accepted(estimator, make(), rng)
        )
        print(name, *cells, sep=" | ")
    for name, value in OUTSIDE:
        cells = (
            f"{refused:.0%} ({sum(all(limit.name != name for limit in p.limits) for p in rest)} with no limit)"
            for refused, rest in _accepted(estimator, outside(name, value), rng)
        )
        print(f"{name} = {value:g}", *cells, sep=" | ")


if __name__ == "__main__":
    main()
