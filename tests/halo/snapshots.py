"""Small snapshots in HaloDance's documented layout, filled from the book's own model.

Run this file with a folder's name to get a suite that `make book HALODANCE=folder` can analyse.
"""

import sys
from pathlib import Path

import h5py
import numpy as np

from helpers import halo
from helpers.halo.model.tracers import Tracers
from helpers.halo.prior import first_infall_prior

CENTRE = np.array([[4.3, 30.2, -12.2, 10.5, 27.2, -52.9]]).T
HEADINGS = "index,Xt,M_mw(1e12 M_sun),M_lmc(1e10 M_sun),concentration(c),flattening(q)"


def write_snapshot(path, galaxy, shell, rng):
    def blob(n, size, speed):
        half = rng.normal(size=(6, n // 2)) * np.array([*size, speed, speed, speed])[:, None]
        return np.hstack([half, -half])

    disc, bulge = blob(2000, (3, 3, 0.3), 150), blob(200, (0.5,) * 3, 100)
    disc[0, :20] += 80  # stripped stars, which a plain mean would follow
    lmc = blob(1000, (12,) * 3, 60) + np.array([[-1, -41, -28, -57, -226, 221]]).T
    dark, last = np.hstack([shell, blob(500, (4,) * 3, 150)]), round(galaxy.mw_mass / 1e6) + 73_000
    dark_ids = np.arange(last - dark.shape[1], last + lmc.shape[1]) + 1
    path.parent.mkdir(parents=True)
    with h5py.File(path, "w") as file:
        file.create_group("Header").attrs.update(MassTable=[0, 1e-4, 1e-4, 0], NumFilesPerSnapshot=1)
        parts = (np.hstack([dark, lmc]), dark_ids), (disc, np.arange(2000)), (bulge, np.arange(2000, 2200))
        for kind, (states, ids) in enumerate(parts, 1):
            order = rng.permutation(len(ids))
            moved = (states + CENTRE).T[order].astype(np.float32)
            file[f"PartType{kind}/Coordinates"], file[f"PartType{kind}/Velocities"] = np.hsplit(moved, 2)
            file[f"PartType{kind}/ParticleIDs"] = ids[order].astype(np.uint32)
        file["PartType3/Masses"] = np.full(200, 1e-4)


def write_suite(folder, n_isotropic, n_anisotropic, n_stars):
    rng = np.random.default_rng(0)
    for kind, count in (("isotropic", n_isotropic), ("anisotropic", n_anisotropic)):
        rows = [HEADINGS]
        for index, theta in enumerate(first_infall_prior().sample(rng, (count,)).round(2)):
            rows.append(f"{index},0,{theta[0] / 10:.3f},{theta[1]},{theta[2]},{theta[3]}")
            galaxy = halo.Galaxy.from_theta(theta)
            shell = Tracers(galaxy if kind == "isotropic" else galaxy.radial()).draw(n_stars, rng)
            write_snapshot(folder / f"{kind}_MW_halo" / f"Model_{index}" / "snapshot_100.hdf5", galaxy, shell, rng)
        (folder / f"{kind}_sim_info.txt").write_text("\n".join(rows))


if __name__ == "__main__":
    write_suite(Path(sys.argv[1]), 100, 20, 30_000)
