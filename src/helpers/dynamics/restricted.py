"""Many test particles in a rigid flattened halo, bulge and disc, passed by a rigid Hernquist satellite.

The leapfrog is reversible and keeps phase-space volume, so running it backwards gives exact densities.
As in `integrator`, particles go through in blocks that stay in the cache, and each loop is vectorised.
"""

from typing import NamedTuple

import numpy as np

from helpers.dynamics.compiler import hot_kernel, inline, kernel
from helpers.dynamics.forces import hernquist_pull, inverse_root, miyamoto_nagai_pulls
from helpers.dynamics.spheroid import series_potential, series_slopes
from helpers.dynamics.threads import share_out
from helpers.dynamics.units import Array, single

_BLOCK, _PARTICLES_PER_THREAD = 256, 1000
_X, _Y, _Z, _U, _V, _W, _NEAR, _INVERSE, _INWARD, _DOWN = (row * _BLOCK for row in range(10))


class Host(NamedTuple):
    """The halo, the bulge and the satellite are softened: r^2 becomes r^2 + ``softening2``."""

    halo_gm: float
    halo_radius: float
    bulge_gm: float
    bulge_radius: float
    disc_gm: float
    disc_length: float
    disc_height: float
    softening2: float
    #: The halo's flattening, as `spheroid.series`.
    series: tuple[float, ...]

    def potential(self, radius2: Array, z: Array) -> Array:
        r2 = radius2 + z * z + self.softening2
        r, lifted = np.sqrt(r2), self.disc_length + np.sqrt(z * z + self.disc_height**2)
        halo = series_potential(self.halo_radius / (r + self.halo_radius), z * z / r2, self.series)
        baryons = self.bulge_gm / (r + self.bulge_radius) + self.disc_gm / np.sqrt(radius2 + lifted * lifted)
        return self.halo_gm / self.halo_radius * halo - baryons


class Satellite(NamedTuple):
    """``track`` has a row per node of the time grid: the satellite's position, and the frame's acceleration."""

    gm: float
    radius: float
    track: Array


@inline
def _kick_by_satellite(block: Array, satellite: Satellite, n: int, softening2: float, time: float) -> None:
    track, gm, radius = satellite.track, time * satellite.gm, satellite.radius
    x, y, z = track[n, 0], track[n, 1], track[n, 2]
    u, v, w = time * track[n, 3], time * track[n, 4], time * track[n, 5]
    for i in range(_BLOCK):
        dx, dy, dz = x - block[_X + i], y - block[_Y + i], z - block[_Z + i]
        pull = hernquist_pull(dx * dx + (dy * dy + (dz * dz + softening2)), gm, radius)
        block[_U + i] += pull * dx - u
        block[_V + i] += pull * dy - v
        block[_W + i] += pull * dz - w


@inline
def _kick_by_host_and_drift(block: Array, host: Host, time: float, drift: float) -> None:
    # The roots come in one loop and the series in another, which keeps more particles in flight than one long loop.
    a, b = host.halo_radius, host.bulge_radius
    for i in range(_BLOCK):
        x, y, z = block[_X + i], block[_Y + i], block[_Z + i]
        flat2 = x * x + y * y
        r2 = flat2 + (z * z + host.softening2)
        inverse = inverse_root(r2)
        r = r2 * inverse
        bulge = time * host.bulge_gm / ((r + b) * (r + b))
        inward, down = miyamoto_nagai_pulls(flat2, z, time * host.disc_gm, host.disc_length, host.disc_height)
        block[_NEAR + i], block[_INVERSE + i] = a / (r + a), inverse
        block[_INWARD + i], block[_DOWN + i] = inward + bulge * inverse, down + bulge * inverse
    by_r_unit, by_mu2_unit = time * host.halo_gm / (a * a), single(2) * time * host.halo_gm / a
    for i in range(_BLOCK):
        x, y, z, near, inverse = block[_X + i], block[_Y + i], block[_Z + i], block[_NEAR + i], block[_INVERSE + i]
        mu, scaled = z * inverse, near * inverse
        by_r, by_mu2 = series_slopes(near, mu * mu, host.series, by_r_unit, by_mu2_unit)
        flattening = by_mu2 * (scaled * scaled)
        halo = by_r * near * scaled - flattening * (mu * mu)
        inward, down = block[_INWARD + i] + halo, block[_DOWN + i] + halo + flattening
        u, v, w = block[_U + i] - inward * x, block[_V + i] - inward * y, block[_W + i] - down * z
        block[_U + i], block[_V + i], block[_W + i] = u, v, w
        block[_X + i], block[_Y + i], block[_Z + i] = x + drift * u, y + drift * v, z + drift * w


@hot_kernel
def _carry_block(block: Array, host: Host, satellite: Satellite, step: float) -> None:
    last = len(satellite.track) - 1
    for n in range(last + 1):
        time = step if 0 < n < last else single(0.5) * step
        if satellite.gm > 0:
            _kick_by_satellite(block, satellite, n, host.softening2, time)
        _kick_by_host_and_drift(block, host, time, step if n < last else single(0))


@kernel
def _carry_share(particles: Array, host: Host, satellite: Satellite, step: float, share: int, shares: int) -> None:
    block = np.ones((10, _BLOCK), particles.dtype)
    for start in range(share * _BLOCK, particles.shape[1], shares * _BLOCK):
        size = min(_BLOCK, particles.shape[1] - start)
        for row in range(6):
            for i in range(size):
                block[row, i] = particles[row, start + i]
        _carry_block(block.ravel(), host, satellite, step)
        for row in range(6):
            for i in range(size):
                particles[row, start + i] = block[row, i]


def carry(particles: Array, host: Host, satellite: Satellite, step: float) -> Array:
    """Where ``particles`` (6, n) are at the satellite's last node, in their own precision.

    With a negative ``step`` they start at its last node, and end at its first.
    """
    particles, real = np.array(particles, order="C"), particles.dtype.type
    host = Host(*map(real, host[:-1]), tuple(map(real, host.series)))  # type: ignore[call-arg]
    track = np.ascontiguousarray(satellite.track[:: 1 if step > 0 else -1], real)
    satellite = Satellite(real(satellite.gm), real(satellite.radius), track)
    share_out(
        lambda share, shares: _carry_share(particles, host, satellite, real(step), share, shares),
        1 + particles.shape[1] // _PARTICLES_PER_THREAD,
    )
    return particles


def no_satellite(n_steps: int) -> Satellite:
    return Satellite(0.0, 1.0, np.zeros((n_steps + 1, 6)))
