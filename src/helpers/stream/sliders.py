"""Sliders that redraw the stream as the impact changes, for a live notebook."""

import io

import ipywidgets
import numpy as np
from matplotlib.figure import Figure

from helpers.plots.streams import draw_sky
from helpers.stream.model.impact import UNITS, Impact
from helpers.stream.model.simulator import simulate
from helpers.stream.model.streams import Stream
from helpers.stream.prior import MASS, PRIOR, RADIUS

_STARS = 5000


def sliders(start: Impact, model: Stream) -> ipywidgets.VBox:
    """One for each of the impact's fields, over the prior's range, and the picture under them."""
    controls, picture = {}, ipywidgets.Image(format="png")
    for k, (name, unit) in enumerate(UNITS.items()):
        kind = ipywidgets.FloatLogSlider if k in (MASS, RADIUS) else ipywidgets.FloatSlider
        ends = {"min": PRIOR.low[k], "max": PRIOR.high[k], "step": PRIOR.span[k] / 200}
        words = {"description": f"{name} [{unit}]", "readout_format": ".3g", "style": {"description_width": "8em"}}
        controls[name] = kind(value=getattr(start, name), continuous_update=False, **ends, **words)

    figure, unperturbed = Figure(figsize=(7.4, 2.8)), simulate(None, _STARS, 0, model=model)
    axis = figure.subplots()

    def redraw(_: object = None) -> None:
        stars = simulate(Impact(**{name: each.value for name, each in controls.items()}), _STARS, 0, model=model)
        axis.clear()
        draw_sky(axis, stars, unperturbed, model)
        axis.update_datalim(np.array([[0, -2], [0, 3]]))  # steady, until a kick needs more room
        axis.autoscale(axis="y")
        figure.savefig(content := io.BytesIO(), format="png")
        picture.value = content.getvalue()

    for control in controls.values():
        control.observe(redraw, "value")
    redraw()
    rows = ipywidgets.HBox(list(controls.values()), layout={"flex_flow": "row wrap"})
    return ipywidgets.VBox([rows, picture])
