"""Part I's colours and axis labels."""

from collections import defaultdict
from collections.abc import Iterable

from helpers.stream.scenarios import with_parts

#: One colour-blind-safe colour for each scenario; any that you add is grey.
COLOURS = defaultdict(
    lambda: "#666666",
    ideal_6d="#0072B2",
    ideal_5d="#56B4E9",
    ideal_3d="#009E73",
    ideal_2d="#999933",
    present_6d="#D55E00",
    future_2d="#E69F00",
    future_6d="#CC79A7",
    future_combined="#332288",
    flexible="#117733",
    real_stream="#882255",
)

#: The axis labels of a stream prior's parameters. The last two are those that a timed prior adds.
PARAMETERS = (
    r"$\log_{10} M/M_\odot$",
    r"$\log_{10} r$/kpc",
    r"$w_\perp$ [km/s]",
    r"$w_\parallel$ [km/s]",
    r"$b$ [kpc]",
    r"$\alpha$ [deg]",
    r"$T_a$ [Gyr]",
    r"$\phi_{1,a}$ [deg]",
)

#: Each observable's symbol and unit.
OBSERVABLES = {
    "phi1": (r"\phi_1", "deg"),
    "phi2": (r"\phi_2", "deg"),
    "distance": ("d", "kpc"),
    "pm1": (r"\mu_1", "mas/yr"),
    "pm2": (r"\mu_2", "mas/yr"),
    "vr": ("v_r", "km/s"),
}


def label(observable: str, offset: bool = False) -> str:
    """The axis label of an ``observable``, or of its ``offset`` from the track."""
    symbol, unit = OBSERVABLES[observable]
    return rf"$\Delta {symbol}$ [{unit}]" if offset else f"${symbol}$ [{unit}]"


def families(scenarios: Iterable[str]) -> dict[str, list[str]]:
    """Those of the ``scenarios`` that have samples of one size, as the paper's figures group them."""
    groups: dict[str, list[str]] = {}
    for name in (name for name in scenarios if name in with_parts()):
        groups.setdefault("ideal" if name.startswith("ideal") else "realistic", []).append(name)
    return groups
