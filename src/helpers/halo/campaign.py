"""The catalogues of one analysis. Each follows from (seed, split, index) alone."""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np
from scipy.stats import qmc

from helpers.dynamics.units import Array
from helpers.halo.halodance import Model, read_halo, read_models
from helpers.halo.model import orbit
from helpers.halo.model.galaxy import FIDUCIAL, Galaxy
from helpers.halo.model.tracers import tracers_of
from helpers.halo.prior import Prior, first_infall_prior

#: The first three are isotropic, and the next is all of one galaxy, the *pivot*. Then come the paper's radial
#: haloes, a beta(r) that nothing is trained on, and haloes of any anisotropy.
SPLITS = ("training", "validation", "test", "example", "radial", "peaked", "mixed", "mixed_validation")
# beta is 0.5 at 60 kpc, and 0.3 at both edges of the shell.
_PEAKED_BETA, _PEAK = 0.5, 0.2
_FEWEST_SNAPSHOTS = 20

_read_halo = lru_cache(maxsize=1)(read_halo)


@dataclass(frozen=True)
class Campaign:
    """``halodance`` is a folder of snapshots. They stand in for the model in every split that they can."""

    sizes: dict[str, int]
    seed: int = 0
    n_stars: int = 5000
    halodance: str | None = None

    def _rng(self, split: str, *index: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, SPLITS.index(split), len(index), *index])

    @cached_property
    def prior(self) -> Prior:
        if self.halodance is None:
            return first_infall_prior()
        return Prior.around(np.array([model.theta for model in read_models(self.halodance, "isotropic")]))

    @cached_property
    def snapshots(self) -> dict[str, list[Model]]:
        """The runs behind each split that has any. A tenth validate, and a tenth test."""
        if self.halodance is None:
            return {}
        models = [model for model in read_models(self.halodance, "isotropic") if model.path.exists()]
        if len(models) < _FEWEST_SNAPSHOTS:
            raise ValueError(
                f"{self.halodance} holds {len(models)} of the files isotropic_MW_halo/Model_<index>/snapshot_100.hdf5, "
                f"and the analysis needs at least {_FEWEST_SNAPSHOTS}"
            )
        nearest = np.argmin([np.linalg.norm((model.theta - FIDUCIAL.theta[:4]) / self.prior.span) for model in models])
        example = models.pop(int(nearest))
        models = [models[k] for k in self._rng("example").permutation(len(models))]
        tenth = round(len(models) / 10)
        found = {"training": models[2 * tenth :], "validation": models[:tenth], "test": models[tenth : 2 * tenth]}
        if (Path(self.halodance) / "anisotropic_MW_halo").exists():
            radial = read_models(self.halodance, "anisotropic")
            found["radial"] = [model for model in radial if model.path.exists() and self.prior.contains(model.theta)]
        return {split: runs for split, runs in (found | {"example": [example]}).items() if runs}

    def _snapshot(self, split: str, index: int) -> Model:
        runs = self.snapshots[split]
        return runs[index * len(runs) // self.sizes[split]]

    def _hypercube(self, split: str, prior: Prior) -> Array:
        """A Latin hypercube over the whole box, less the points that are not first infalls."""
        size = self.sizes[split]
        points = qmc.LatinHypercube(len(prior.low), seed=self._rng(split)).random(int(1.1 * size / prior.share) + 100)
        theta = prior.low + prior.span * points
        theta = theta[prior.contains(theta)]
        return (theta if self.halodance else theta[[orbit.first_infall(point) for point in theta]])[:size]

    def thetas(self, split: str) -> Array:
        """A row of six for each catalogue."""
        if split.startswith("mixed"):
            return self._hypercube(split, self.prior.with_anisotropy())
        if split in self.snapshots:
            points = [self._snapshot(split, index).theta for index in range(self.sizes[split])]
        elif split == "example":
            points = [FIDUCIAL.theta[:4]] * self.sizes[split]
        else:
            points = list(self._hypercube(split, self.prior))
        if split == "radial":
            return np.array([Galaxy.from_theta(point).radial().theta for point in points])
        return np.array([[*point, _PEAKED_BETA if split == "peaked" else 0, 0] for point in points])

    def stars(self, split: str, index: int, theta: Array) -> Array:
        rng = self._rng(split, index)
        if split not in self.snapshots:
            galaxy = replace(Galaxy.from_theta(theta), anisotropy_peak=_PEAK if split == "peaked" else 0)
            return tracers_of(galaxy, 1).draw(self.n_stars, rng)
        path = self._snapshot(split, index).path
        particles = _read_halo(path, theta[0] * 1e11)
        if particles.shape[1] < self.n_stars:
            raise ValueError(
                f"{path} has {particles.shape[1]:,} particles in the shell, not the {self.n_stars:,} needed"
            )
        return rng.choice(particles, self.n_stars, replace=False, axis=1)
