"""The survey planner's figures."""

from collections.abc import Mapping, Sequence

import matplotlib.pyplot as plt
import numpy as np
from astropy.table import Table
from matplotlib.figure import Figure

from helpers.dynamics.units import Array
from helpers.plots.posteriors import GUIDE
from helpers.plots.stream_style import COLOURS
from helpers.stream.prior import MASS


def precision(forecasts: Mapping[tuple[int, int], Table]) -> Figure:
    """The width in mass, from forecasts by their numbers of spectra and of photometric members."""
    figure, axes = plt.subplots(1, 2, figsize=(7.4, 3.5), sharey=True)
    names = ("stars followed up", "photometric members")
    for along, axis in enumerate(axes):
        others = sorted({key[1 - along] for key in forecasts})
        for other, colour in zip(others, plt.colormaps["viridis"](np.linspace(0, 0.85, len(others))), strict=True):
            keys = sorted(key for key in forecasts if key[1 - along] == other and key[along])
            widths = [forecasts[key]["width"][MASS] for key in keys]
            axis.plot([key[along] for key in keys], widths, ".-", color=colour, label=f"{other:,}")
        axis.set(xscale="log", xlabel=names[along])
        ticks = sorted({key[along] for key in forecasts} - {0})
        axis.set_xticks(ticks, [f"{tick:,}" for tick in ticks])
        axis.minorticks_off()
        axis.legend(title=names[1 - along], ncols=3, loc="lower center", bbox_to_anchor=(0.5, 1), columnspacing=1)
    axes[0].set(ylabel="half the 68% interval in mass [dex]", ylim=(0, None))
    return figure


def reach(masses: Sequence[float], shares: Mapping[str, Array], level: float) -> Figure:
    figure, axis = plt.subplots(figsize=(7.4, 3.4))
    for name, share in shares.items():
        axis.plot(masses, share, ".-", color=COLOURS[name], label=name)
    axis.axhline(level, **GUIDE)
    axis.set(xscale="log", xlabel=r"true mass [$M_\odot$]", ylabel="posterior within a factor of two", ylim=(0, 1.02))
    figure.legend(loc="outside right center")
    return figure
