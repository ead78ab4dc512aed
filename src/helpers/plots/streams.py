"""Drawing a stream's stars."""

import matplotlib.pyplot as plt
import numpy as np
from astropy.table import Table
from matplotlib.axes import Axes

from helpers.dynamics.units import Array
from helpers.plots.stream_style import label
from helpers.stream.model.streams import Stream
from helpers.survey import photometry
from helpers.survey.stars import in_window

_STARS = "#0072B2"


def dots(axis: Axes, x: Array, y: Array, colour: str = _STARS) -> None:
    """Draw stars at ``x`` and ``y`` on an ``axis``, in a ``colour``, at a size that suits their number."""
    size = float(np.clip(60 / np.sqrt(len(x)), 0.9, 3))
    axis.plot(x, y, "o", color=colour, markersize=size, markeredgewidth=0, alpha=0.6, rasterized=True)


def draw_sky(axis: Axes, stars: Table, behind: Table, model: Stream, its_colour: str = "0.65") -> None:
    """On an ``axis``, draw the ``stars`` in the ``model``'s window, over those ``behind`` in ``its_colour``."""
    for table, colour in ((behind, its_colour), (stars, _STARS)):
        phi1, phi2 = in_window(np.array([table["phi1"], table["phi2"]]), model)
        dots(axis, phi1, phi2, colour)
    axis.set(xlabel=label("phi1"), ylabel=label("phi2"), xlim=model.window)


def draw_colours(axis: Axes, stars: Table, model: Stream) -> None:
    """On an ``axis``, draw the colours and magnitudes of ``stars``, over the ``model``'s isochrone."""
    g, r = (np.ma.filled(stars[band], np.nan) for band in "gr")
    line = np.linspace(np.nanmin(r) - 0.5, np.nanmax(r) + 2, 200)
    axis.plot(photometry.colour(line, model.distance_modulus), line, color="0.35", linewidth=0.8, zorder=0)
    marks = axis.scatter(g - r, r, c=stars["phi1"], s=14, cmap="viridis")
    plt.colorbar(marks, ax=axis, label=label("phi1"), aspect=30)
    axis.set(xlabel="$g - r$ [mag]", ylabel="$r$ [mag]", ylim=(line[-1], line[0]))
