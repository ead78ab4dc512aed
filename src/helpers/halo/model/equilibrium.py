"""The tracers' distribution function before the LMC comes: fitted to each galaxy.

With s the binding energy as a share of its greatest, and l and l_z angular momenta as shares of a circular orbit's,

    ln f = 2.5 ln s + A(s) + K1(s) l_z^2 + K2(s) ln(l_z^2 + 0.3^2) + B(s) ln(l^2 + 0.1^2).

The four polynomials are fitted so that the tracers have the dark halo's density, flattening included, and the
galaxy's beta(r). Energy and l_z are conserved, so an isotropic halo (B = 0) is exactly stationary. l is not
conserved: see `tracers` for how an anisotropic halo settles.
"""

from collections.abc import Callable

import numpy as np
from numpy.polynomial import chebyshev, legendre

from helpers.dynamics.restricted import Host
from helpers.dynamics.spheroid import density
from helpers.dynamics.units import Array
from helpers.halo.model import orbit
from helpers.halo.model.galaxy import Galaxy

# Tracers that cannot climb to this radius (kpc) never reach the shell, and are left out.
_CORE = 17.0
_FIT_RADII = np.geomspace(20, 1000, 22)
_ORDERS = (8, 3, 3, 3)  # the terms of A, K1, K2 and B
_WORST_MISFIT = 0.1  # rms, in ln density and ln(1 - beta); no galaxy of the prior comes near it
# One for each iteration, strong at first against overshooting. Their number is fixed, so that f
# is smooth in the parameters.
_RIDGES = (1e-2, 2e-3, 4e-4, 1e-4, 1e-4, 1e-4)


def _gauss(n: int, top: float) -> tuple[Array, Array]:
    nodes, weights = legendre.leggauss(n)
    return top * (nodes + 1) / 2, top * weights / 2


_SIN_B, _SIN_B_WEIGHTS = _gauss(4, 1)
_SPEED, _SPEED_WEIGHTS = _gauss(12, 1)  # as a share of the escape speed
_PITCH, _PITCH_WEIGHTS = _gauss(8, np.pi / 2)  # the velocity's angle from the radius
_HEADING = (np.arange(4) + 0.5) * np.pi / 8  # and about it, from north


def integrals(stars: Array, host: Host) -> tuple[Array, Array, Array]:
    """Each star's binding energy, L^2 and L_z^2."""
    x, y, z, u, v, w = stars.astype(float)
    lz2 = (x * v - y * u) ** 2
    binding = -host.potential(x * x + y * y, z) - (u * u + v * v + w * w) / 2
    return binding, lz2 + (y * w - z * v) ** 2 + (z * u - x * w) ** 2, lz2


class Equilibrium:
    """f, up to a constant factor.

    ``profile`` gives the tracers' density over the dark halo's, at radii in kpc. Given the fit ``near`` of a
    galaxy that differs slightly, one iteration from it is enough.
    """

    def __init__(
        self, galaxy: Galaxy, profile: Callable[[Array], Array] = np.ones_like, near: Equilibrium | None = None
    ) -> None:
        self.galaxy, self.host, self.profile = galaxy, orbit.host(galaxy.theta), profile
        #: The greatest binding energy.
        self.deepest = -float(self.host.potential(np.array(_CORE**2), np.array(0.0)))
        self._fit(near)

    def depth(self, r: Array, sin_b: Array) -> Array:
        """Minus the potential."""
        return -self.host.potential(r * r * (1 - sin_b * sin_b), r * sin_b)

    def _factors(self, s: Array, l2: Array, lz2: Array) -> tuple[Array, Array, Array]:
        """What K1, K2 and B multiply."""
        gm = self.host.halo_gm + self.host.bulge_gm + self.host.disc_gm
        radius = gm / self.deepest - _CORE
        reach = gm / (s * self.deepest) - radius  # about where a radial orbit turns back
        per_circular2 = 2 * (reach + radius) / (reach * reach * reach * s * self.deepest)
        l2, lz2 = l2 * per_circular2, lz2 * per_circular2
        return lz2, np.log(lz2 + 0.09), np.log(l2 + 0.01)

    @np.errstate(all="ignore")  # a fit that runs away is refused at its end
    def _fit(self, start: Equilibrium | None) -> None:
        # The axes are radius, latitude, speed, and the velocity's direction.
        r, sin_b, speed = _FIT_RADII[:, None, None, None], _SIN_B[:, None, None], _SPEED[:, None]
        pitch, heading = (angles.ravel() for angles in np.meshgrid(_PITCH, _HEADING, indexing="ij"))
        depth = self.depth(r, sin_b)
        s, v2 = depth * (1 - speed**2) / self.deepest, 2 * depth * speed**2
        l2 = r * r * v2 * np.sin(pitch) ** 2
        factors = self._factors(s, l2, l2 * (1 - sin_b**2) * np.sin(heading) ** 2)
        terms = np.stack([np.ones_like(l2), *factors], axis=-2)
        volume = np.sqrt(depth) * v2 * _SPEED_WEIGHTS[:, None] * np.repeat(_PITCH_WEIGHTS, 4) * np.sin(pitch)
        shares = np.array([1 + 0 * pitch, np.cos(pitch) ** 2, (np.sin(pitch) * np.cos(heading)) ** 2]).T
        scales = np.concatenate([1 + 0 * v2, v2, v2], axis=-1)[..., None, :]
        owner, order = np.array([(k, n) for k, count in enumerate(_ORDERS) for n in range(count)]).T
        polynomials = chebyshev.chebvander(2 * s[..., 0] - 1, max(_ORDERS))[..., order]
        of_b = owner == 3

        a, r, sin_b = self.host.halo_radius, _FIT_RADII[:, None], _SIN_B
        dark = density((r / a) ** 2 * (1 - sin_b**2), r / a * sin_b, self.galaxy.flattening)
        wanted = np.log(dark * self.profile(r))
        wanted_ratio = np.log(1 - self.galaxy.beta(_FIT_RADII))
        near = (1 + (_FIT_RADII / 200) ** 2) ** -2  # what lies far out barely reaches the shell
        importance = np.append(np.outer(near, _SIN_B_WEIGHTS), near)
        of_beta = np.arange(len(importance)) >= wanted.size
        coefficients = start._coefficients.copy() if start else np.zeros(len(owner))
        for ridge in np.outer(_RIDGES[-1:] if start else _RIDGES, (order + (owner > 0)) ** 2):
            multipliers = (polynomials * coefficients) @ np.eye(4)[owner]
            mass = volume * s**2.5 * np.exp((multipliers[..., None, :] @ terms)[..., 0, :])
            # rho, rho sigma_r^2 and rho sigma_b^2 at each place, and their derivatives by each coefficient.
            by_term = (terms * mass[..., None, :]) @ shares * scales
            moments, slopes = by_term[..., 0, :].sum(2), (by_term[..., owner, :] * polynomials[..., None]).sum(2)
            pressure, by_each = (np.tensordot(each, _SIN_B_WEIGHTS, (1, 0)) for each in (moments, slopes))
            ratio_slope = by_each[..., 2] / pressure[:, 2:] - by_each[..., 1] / pressure[:, 1:2]
            ratio_miss = wanted_ratio - np.log(pressure[:, 2] / pressure[:, 1])
            jacobian = np.vstack([(slopes[..., 0] / moments[..., :1]).reshape(-1, len(owner)), ratio_slope])
            misses = np.append(wanted - np.log(moments[..., 0]), ratio_miss)
            # Gauss-Newton, except that B answers to beta alone, so that it vanishes with the anisotropy.
            tests = (jacobian * (importance[:, None] * (of_beta[:, None] == of_b))).T
            step = np.linalg.solve(tests @ jacobian + np.diag(ridge), tests @ misses - ridge * coefficients)
            coefficients += step * np.where(of_b, not self.galaxy.isotropic, 1)
        if not np.average(misses**2, weights=importance) < _WORST_MISFIT**2:
            raise ValueError(
                f"no halo in equilibrium was found for {self.galaxy}; try a flattening nearer 1, or less anisotropy"
            )
        self._coefficients: Array = coefficients
        self._polynomials = [chebyshev.cheb2poly(coefficients[owner == k])[::-1] for k in range(4)]

    def of_integrals(self, binding: Array, l2: Array, lz2: Array) -> Array:
        """ln f from the binding energy, L^2 and L_z^2."""
        s = binding / self.deepest
        inside = (s > 0) & (s <= 1)
        s = np.where(inside, s, 1)
        first, *rest = (np.polyval(polynomial, 2 * s - 1) for polynomial in self._polynomials)
        log_f = 2.5 * np.log(s) + first + sum(k * x for k, x in zip(rest, self._factors(s, l2, lz2), strict=True))
        return np.where(inside, log_f, -np.inf)

    def log_f(self, stars: Array) -> Array:
        """Minus infinity for an unbound star."""
        return self.of_integrals(*integrals(stars, self.host))
