"""The real streams' members. Neither source has a licence, so they are fetched and not shipped."""

from pathlib import Path

import astropy.units as u
import numpy as np
import pooch
from astropy.table import MaskedColumn, Table

from helpers.files import atomic

AAU_URL = "https://raw.githubusercontent.com/s5collab/ATLAS_AliqaUma/ee1842a25f73d0e8e9c0f0da56751862830d7e26/data/"
#: The members and then the distances (Li et al. 2021), each with its SHA-256.
AAU_FILES = {
    "aau_members_full.fits": "c7125d92a5f52e1caa167e346167981ca609fdf106d29b00f474538796b2077e",
    "table2.csv": "ca7c2acbd7e186b2e275dbcd3b8a9c1e3695eb37f3b6a25f4156ef81dde9f767",
}
GD1_URL = (
    "https://raw.githubusercontent.com/abonaca/streams_overview/2663cc06e5ced4b02850de15140bc9f136f3341b"
    "/data/members/streams/"
)
GD1_FILES = {"GD-1.fits": "3c9073438dff737b51a372d804ca0acb11e256c193445c70b998b21c3bb75cbf"}
#: mag. The table gives none; this is our choice for horizontal-branch stars and RR Lyrae.
MODULUS_ERROR = 0.1
_AS_THEY_ARE = ("ra", "dec", "pmra", "pmra_error", "pmdec", "pmdec_error", "pmra_pmdec_corr", "g0_decam", "r0_decam")


def fetch(folder: Path, url: str, files: dict[str, str]) -> None:
    """Download whichever of the ``files`` is not in ``folder`` already."""
    for name, sha256 in files.items():
        try:
            pooch.retrieve(url + name, f"sha256:{sha256}", name, folder)
        except OSError as error:
            raise OSError(
                f"could not fetch {url + name} ({type(error).__name__}). If you have it, put it in {folder}"
            ) from error


def join(folder: Path, path: Path) -> None:
    """Write one catalogue from the `AAU_FILES` in ``folder``. An RR Lyrae's velocity pulsates, and is left blank."""
    for name, sha256 in AAU_FILES.items():
        if not (folder / name).is_file():
            raise FileNotFoundError(f"{folder} has no {name}; it needs {' and '.join(AAU_FILES)}")
        if pooch.file_hash(str(folder / name)) != sha256:
            raise ValueError(f"{folder / name} is not the published file: its SHA-256 differs")
    members, candles = (Table.read(folder / name) for name in AAU_FILES)
    known = {int(row["source_id"]): row for row in candles}
    found = [known.get(int(source_id)) for source_id in members["source_id"]]
    moduli = np.ma.masked_invalid([np.nan if row is None else row["distance_modulus"] for row in found])
    pulsating = np.array([row is not None and row["type"].strip().lower().startswith("rr") for row in found])

    table = Table({name: np.asarray(members[name]) for name in ("source_id", *_AS_THEY_ARE)})
    for name in ("vel_calib", "vel_calib_std"):
        table[name] = MaskedColumn(np.asarray(members[name]), mask=pulsating, unit=u.km / u.s)
    table["distance_modulus"] = MaskedColumn(moduli, unit=u.mag)
    table["distance_modulus_error"] = MaskedColumn(0 * moduli + MODULUS_ERROR, unit=u.mag)
    with atomic(path) as scratch:
        table.write(scratch, format="ascii.ecsv")


def aau_catalog(root: Path, folder: str = "") -> Path:
    """The file of the real AAU's members (Li et al. 2021), which is made in ``data/aau``.

    Args:
        root: The project's folder.
        folder: One that has the published files. By default they are fetched, unless they were before.
    """
    if not folder:
        fetch(root / "data" / "aau", AAU_URL, AAU_FILES)
    join(Path(folder or root / "data" / "aau").expanduser(), path := root / "data" / "aau" / "aau.ecsv")
    return path


def gd1_catalog(root: Path) -> Path:
    """The file of the real GD-1's members, which is fetched and made in ``data/gd1`` under the project's ``root``.

    They are as Bonaca & Price-Whelan compiled them. There 29 of the 43 stars of Bonaca et al. (2020) have velocities
    that are 5 to 115 km/s from the published ones, so the velocities and distances of all 43 are left blank.
    """
    fetch(folder := root / "data" / "gd1", GD1_URL, GD1_FILES)
    table = Table(Table.read(folder / next(iter(GD1_FILES))), masked=True)
    for name in ("Vr", "Vr_err", "dist", "dist_err"):
        table[name][table["reference"] == "Bonaca2020"] = np.ma.masked
    with atomic(path := folder / "gd1.ecsv") as scratch:
        table.write(scratch, format="ascii.ecsv")
    return path
