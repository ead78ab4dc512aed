"""HaloDance's N-body snapshots (Sheng, Ting & Xue 2025), in the layout that the suite documents."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple

import astropy.units as u
import h5py
import numpy as np
from astropy.table import Table

from helpers.dynamics.units import Array
from helpers.halo.model import frame, orbit
from helpers.halo.prior import RANGES, Prior
from helpers.survey.tables import read_columns

HALO, DISC, BULGE = 1, 2, 3
# How each heading of the table begins; the rest of it gives the unit.
_HEADINGS = ("index", "m_mw", "m_lmc", "concentration", "flattening")
_PARTICLE_MASS, _BARYON_PARTICLES = 1e6, 73_000
_SHRINK, _LAST_SPHERE = 0.95, 10.0
_FEWEST_SNAPSHOTS = 20


class Particles(NamedTuple):
    """``states`` (6, n) are in kpc and km/s, and ``masses`` in Msun."""

    states: Array
    masses: Array
    ids: Array


class Model(NamedTuple):
    """One run of the suite: its four parameters, as `Galaxy.theta`, and its present-day snapshot."""

    theta: Array
    path: Path


def read_particles(path: str | Path, kinds: Sequence[int]) -> list[Particles]:
    """The particles of each PartType in a Gadget-4 file, in its own frame. Expansion factors are not applied."""
    try:
        with h5py.File(path) as file:
            header, settings = file["Header"].attrs, file["Parameters"].attrs if "Parameters" in file else {}
            if header.get("NumFilesPerSnapshot", 1) != 1:
                raise ValueError(f"{path} is one of several files of a snapshot; only whole ones are read")
            length, speed, mass = (
                (settings[name] * unit).to_value(ours) if name in settings else documented
                for name, unit, ours, documented in (
                    ("UnitLength_in_cm", u.cm, u.kpc, 1.0),
                    ("UnitVelocity_in_cm_per_s", u.cm / u.s, u.km / u.s, 1.0),
                    ("UnitMass_in_g", u.g, u.Msun, 1e10),
                )
            )
            found = []
            for kind in kinds:
                if f"PartType{kind}" not in file:
                    raise ValueError(f"{path} has no PartType{kind}, so it is not a HaloDance snapshot")
                group = file[f"PartType{kind}"]
                ids = group["ParticleIDs"][:]
                masses = group["Masses"][:] if "Masses" in group else np.full(len(ids), header["MassTable"][kind])
                states = np.hstack([length * group["Coordinates"][:], speed * group["Velocities"][:]]).T
                found.append(Particles(states, mass * masses, ids))
            return found
    except (OSError, KeyError) as error:
        raise ValueError(f"{path} is not a Gadget-4 snapshot, or is damaged: {error}") from error


def last_milky_way_id(mw_mass: float) -> int:
    return round(mw_mass / _PARTICLE_MASS) + _BARYON_PARTICLES


def _shrinking_sphere(positions: Array, masses: Array) -> Array:
    centre = np.average(positions, axis=1, weights=masses)
    radius = frame.radii(positions - centre[:, None]).max()
    while radius > _LAST_SPHERE:
        radius *= _SHRINK
        inside = frame.radii(positions - centre[:, None]) < radius
        if not inside.any():
            raise ValueError("the disc has no centre")
        centre = np.average(positions[:, inside], axis=1, weights=masses[inside])
    return centre


def read_halo(path: str | Path, mw_mass: float) -> Array:
    """The Milky Way's dark particles at 30-120 kpc, (6, n), from its centre and in its frame. The LMC's are dropped."""
    halo, disc, bulge = read_particles(path, (HALO, DISC, BULGE))
    ours = halo.ids <= last_milky_way_id(mw_mass)
    if not ours.any() or ours.all():
        raise ValueError(f"the particle IDs of {path} do not suit a Milky Way of {mw_mass:g} Msun and an LMC")
    states = np.hstack([halo.states[:, ours], disc.states, bulge.states]).astype(float)
    masses = np.concatenate([halo.masses[ours], disc.masses, bulge.masses])
    states[:3] -= _shrinking_sphere(disc.states[:3].astype(float), disc.masses)[:, None]
    inner = frame.radii(states) < 0.1 * orbit.virial_radius(mw_mass)
    states[3:] -= np.average(states[3:, inner], axis=1, weights=masses[inner])[:, None]
    return frame.within(states[:, : ours.sum()].astype(np.float32))


def _read_table(path: Path) -> Array:
    lines = [line for line in path.read_text(encoding="utf-8-sig").splitlines() if line.strip(", ")]
    if len(lines) < 2:
        raise ValueError("it lists no runs")
    table = Table.read(lines, format="ascii.csv")
    found = {heading: [name for name in table.colnames if name.lower().startswith(heading)] for heading in _HEADINGS}
    if unclear := [heading for heading, names in found.items() if len(names) != 1]:
        raise ValueError(f"there is not one heading that begins {unclear[0]!r}")
    return read_columns(table, {names[0]: u.one for names in found.values()})


def read_models(folder: str | Path, kind: str) -> list[Model]:
    """Every run in the table of "isotropic" or "anisotropic" runs, whether or not its snapshot is there."""
    path = Path(folder) / f"{kind}_sim_info.txt"
    if not path.is_file():
        raise FileNotFoundError(f"there is no {path}; it is HaloDance's table of parameters")
    try:
        columns = _read_table(path)
    except ValueError as error:
        raise ValueError(f"{path} must be comma-separated, with its headings in line 1: {error}") from error
    theta = columns[1:].T * [10, 1, 1, 1]
    if not (inside := RANGES.contains(theta.round(9))).all():
        raise ValueError(
            f"run {columns[0][inside.argmin()]:g} of {path} is outside the suite's ranges; are the units its own?"
        )
    return [
        Model(point, Path(folder) / f"{kind}_MW_halo" / f"Model_{index:.0f}" / "snapshot_100.hdf5")
        for index, point in zip(columns[0], theta, strict=True)
    ]


def fingerprint(folder: str | Path) -> str:
    """Of the files' sizes and times, since they are too large to hash."""
    if not Path(folder).is_dir():
        raise FileNotFoundError(f"HALODANCE must name a folder, and there is none at {folder}")
    paths = sorted([*Path(folder).glob("*_sim_info.txt"), *Path(folder).glob("*_MW_halo/*/snapshot_100.hdf5")])
    stamps = [(path.parts[-3:], path.stat().st_size, path.stat().st_mtime_ns) for path in paths]
    return hashlib.sha256(repr(stamps).encode()).hexdigest()[:12]


@lru_cache(maxsize=1)
def _last_halo(path: Path, mw_mass: float, _fingerprint: str) -> Array:
    return read_halo(path, mw_mass)


@dataclass(frozen=True)
class HaloDance:
    """A copy of the suite, whole or in part, as a source of `Catalogues`."""

    #: Holds the tables of parameters, and the snapshots' folders.
    folder: str | Path
    #: Changes with the files, and so does the key of a step that is given them.
    fingerprint: str = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "fingerprint", fingerprint(self.folder))

    @cached_property
    def prior(self) -> Prior:
        """Drawn around all the isotropic runs, whether or not their snapshots are here."""
        return Prior.around(np.array([model.theta for model in read_models(self.folder, "isotropic")]))

    @cached_property
    def _present(self) -> dict[str, list[Model]]:
        kinds = ["isotropic", *(["anisotropic"] if Path(self.folder, "anisotropic_MW_halo").exists() else [])]
        return {kind: [each for each in read_models(self.folder, kind) if each.path.exists()] for kind in kinds}

    def splits(self, pivot: Array, rng: np.random.Generator) -> dict[str, Array]:
        """Share out the runs that are here. Each split gets the four parameters of its own, (n, 4).

        A tenth are for "validation", a tenth for "test", and the rest for "training". Any anisotropic ones
        within the prior are "radial".

        Args:
            pivot: Four parameters. The run nearest them is held out as the "example".
            rng: Shuffles the runs.
        """
        theta = np.array([model.theta for model in self._present["isotropic"]])
        if len(theta) < _FEWEST_SNAPSHOTS:
            raise ValueError(
                f"{self.folder} holds {len(theta)} of the files isotropic_MW_halo/Model_<index>/snapshot_100.hdf5, "
                f"and the analysis needs at least {_FEWEST_SNAPSHOTS}"
            )
        nearest = np.linalg.norm((theta - pivot) / self.prior.span, axis=1).argmin()
        others = rng.permutation(np.delete(theta, nearest, axis=0))
        validation, test, training = np.split(others, round(len(others) / 10) * np.array([1, 2]))
        found = {"training": training, "validation": validation, "test": test, "example": theta[[nearest]]}
        radial = [model.theta for model in self._present.get("anisotropic", []) if self.prior.contains(model.theta)]
        return found | ({"radial": np.array(radial)} if radial else {})

    def draw(self, theta: Array, n: int, rng: np.random.Generator) -> Array:
        """Some of one run's dark particles at 30 to 120 kpc: shape (6, n), in kpc and km/s.

        Args:
            theta: The run's `Galaxy.theta`. With any anisotropy, it names one of the anisotropic runs.
            n: How many.
            rng: Picks them.
        """
        kind = "anisotropic" if theta[4:].any() else "isotropic"
        paths = [model.path for model in self._present.get(kind, []) if np.abs(model.theta - theta[:4]).max() < 1e-9]
        if len(paths) != 1:
            raise ValueError(f"{self.folder} holds {len(paths)} {kind} runs with the parameters {theta[:4]}, not one")
        particles = _last_halo(paths[0], theta[0] * 1e11, self.fingerprint)
        if particles.shape[1] < n:
            raise ValueError(f"{paths[0]} has {particles.shape[1]:,} particles in the shell, not the {n:,} needed")
        return rng.choice(particles, n, replace=False, axis=1)
