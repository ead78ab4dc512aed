"""Part II's colours and labels."""

from collections.abc import Iterable

#: One colour-blind-safe colour for each of Part II's kinds of summary, likelihood and halo.
HALO_COLOURS = {
    "moments": "#E69F00",
    "MOPED": "#009E73",
    "joint": "#0072B2",
    "score": "#CC79A7",
    "flow matching": "#56B4E9",
    "exact": "#000000",
    "isotropic": "#0072B2",
    "radial": "#D55E00",
    "peaked": "#009E73",
}
#: One for each entry of `helpers.halo.Galaxy.theta`.
HALO_SYMBOLS = (r"$M_\mathrm{MW}$", r"$M_\mathrm{LMC}$", "$c$", "$q$", r"$\beta$", r"$d\beta/d\ln r$")
#: The same, with their units.
HALO_LABELS = (r"$M_\mathrm{MW}$ [$10^{11} M_\odot$]", r"$M_\mathrm{LMC}$ [$10^{10} M_\odot$]", *HALO_SYMBOLS[2:])
#: The titles of `helpers.halo.star_maps`.
MAP_LABELS = ("density contrast", *(f"mean $v_{axis}$ [km/s]" for axis in "rbl"))


def row(name: str, values: Iterable[float], spec: str = ".3g") -> list[str]:
    """A table's row: its ``name``, and then its ``values`` in the format ``spec``."""
    return [name, *(format(value, spec) for value in values)]


def listed(values: Iterable[float], spec: str = ".2f") -> str:
    """Two or more ``values`` in the format ``spec``, for a sentence: "1, 2 and 3"."""
    *first, last = (format(value, spec) for value in values)
    return f"{', '.join(first)} and {last}"
