"""Part II's colours and labels, and the paper's figures to set beside ours."""

import tomllib
from collections.abc import Iterable
from importlib.resources import files

PAPER = tomllib.loads((files("helpers.halo") / "paper.toml").read_text())

#: One colour-blind-safe colour for each kind of summary, likelihood and halo.
COLOURS = {
    "moments": "#E69F00",
    "MOPED": "#009E73",
    "joint": "#0072B2",
    "score": "#CC79A7",
    "flow matching": "#56B4E9",
    "exact": "#000000",
    "test": "#0072B2",
    "radial": "#D55E00",
    "peaked": "#009E73",
}
HALOES = {"test": "isotropic", "radial": "radial", "peaked": r"peaked $\beta(r)$"}

SYMBOLS = (r"$M_\mathrm{MW}$", r"$M_\mathrm{LMC}$", "$c$", "$q$")
PARAMETERS = (r"$M_\mathrm{MW}$ [$10^{11} M_\odot$]", r"$M_\mathrm{LMC}$ [$10^{10} M_\odot$]", "$c$", "$q$")
ANISOTROPY = (r"$\beta$", r"$d\beta/d\ln r$")
COORDINATES = (*(f"${axis}$ [kpc]" for axis in "xyz"), *(f"$v_{axis}$ [km/s]" for axis in "xyz"))
FIELDS = ("density contrast", *(f"mean $v_{axis}$ [km/s]" for axis in "rbl"))


def row(name: str, values: Iterable[float], spec: str = ".3g") -> list[str]:
    """For a table."""
    return [name, *(format(value, spec) for value in values)]


def listed(values: Iterable[float], spec: str = ".2f") -> str:
    """For a sentence."""
    *first, last = (format(value, spec) for value in values)
    return f"{', '.join(first)} and {last}"
