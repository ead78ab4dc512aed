"""Independent draws from an `Equilibrium`, by rejection under a ceiling that is flat in each of many cells.

By symmetry a tracer is a point of the unit cube in five dimensions, and then a longitude and four signs.
"""

import numpy as np
from scipy.ndimage import maximum_filter

from helpers.dynamics.units import Array
from helpers.halo.model import frame
from helpers.halo.model.equilibrium import Equilibrium

_CELLS = (18, 5, 12, 7, 4)
# A cell's ceiling is its highest corner's value times this, for a peak that lies between the corners.
_HEADROOM = 1.1
_BATCH = 16_384


class Sampler:
    def __init__(self, equilibrium: Equilibrium) -> None:
        self.equilibrium = equilibrium
        corners = np.ix_(*(np.linspace(1e-4, 1 - 1e-4, count + 1) for count in _CELLS))
        highest = maximum_filter(self._place(*corners)[0], size=2)[1:, 1:, 1:, 1:, 1:]
        self._ceilings = _HEADROOM * highest.ravel()
        self._origins = np.indices(_CELLS).reshape(5, -1)

    def _place(self, out: Array, sin_b: Array, fast: Array, pitch: Array, heading: Array) -> tuple[Array, ...]:
        """The tracers' density in the cube; and r, sin b, v_r, v_b and v_l there."""
        f, scale = self.equilibrium, 1.5 * self.equilibrium.host.halo_radius
        r = scale * out / (1 - out)
        depth = f.depth(r, sin_b)
        deepest = np.minimum(depth, f.deepest)
        binding = deepest * (1 - fast * fast)
        speed = np.sqrt(2 * (depth - binding))
        # Squaring crowds the cells about radial and polar orbits, where f is sharpest.
        tilt, turn = np.sin(np.pi / 2 * pitch * pitch), np.sin(np.pi / 2 * heading)
        across = speed * tilt
        volume = (r * r * scale / (1 - out) ** 2 * speed * deepest * fast) * (16 * np.pi**3 * tilt * pitch)
        log_f = f.of_integrals(binding, (r * across) ** 2, (r * across * turn) ** 2 * (1 - sin_b * sin_b))
        velocities = speed * np.sqrt(1 - tilt * tilt), across * np.sqrt(1 - turn * turn), across * turn
        return 2 * volume * np.exp(log_f), r, sin_b, *velocities

    def propose(self, n: int, rng: np.random.Generator) -> tuple[Array, Array]:
        """Each point's chance of being kept, and its r, sin b, v_r, v_b and v_l."""
        counts = rng.multinomial(n, self._ceilings / self._ceilings.sum())
        points = (np.repeat(self._origins, counts, axis=1) + rng.random((5, n))) / np.array(_CELLS)[:, None]
        density, *state = self._place(*points)
        return density / np.repeat(self._ceilings, counts), np.array(state)

    def sample(self, n: int, rng: np.random.Generator) -> Array:
        """``n`` tracers in random order, in float32."""
        kept: list[Array] = []
        while (missing := n - sum(part.shape[1] for part in kept)) > 0:
            chances, state = self.propose(min(3 * missing + 100, _BATCH), rng)
            kept.append(state[:, chances > rng.random(len(chances))])
        state = rng.permutation(np.concatenate(kept, axis=1), axis=1)[:, :n]
        state[1:] *= rng.choice([-1, 1], (4, n))
        return frame.from_spherical(state[0], state[1], rng.uniform(0, 2 * np.pi, n), state[2:]).astype(np.float32)
