"""Figures of the studies' results."""

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.figure import Figure

from helpers.pipeline.studies import Study
from helpers.plots import posteriors
from helpers.plots.stream_style import COLOURS, PARAMETERS
from helpers.stream.paper import PAPER
from helpers.stream.prior import MASS

AMORTISED, REFINED, THEIRS = "#E69F00", "#0072B2", "#D55E00"
_GAIN = "information gain [nats]"


def scaling(study: Study) -> Figure:
    figure, axes = plt.subplots(1, 2, figsize=(7.4, 3.1))
    for axis, name in zip(axes, ("ideal_6d", "present_6d"), strict=True):
        for surrogate, style, label in ((True, "o-", "with a surrogate"), (False, "s:", "simulations alone")):
            if rows := study.where(scenario=name, surrogate=surrogate):
                points = np.array([(row["n_streams"], row["gain"]) for row in rows])
                axis.plot(*points.T, style, color=COLOURS[name], markersize=4, label=label)
        axis.axhline(PAPER["gain"][name], **posteriors.GUIDE, label="the paper")
        axis.set(title=name, xscale="log", xlabel="training streams", ylabel=_GAIN)
    axes[0].legend(loc="lower right")
    return figure


def pareto(study: Study) -> Figure:
    figure, axis = plt.subplots(figsize=(6.2, 3.3))
    points = np.array([(row["loss"], row["tarp_mse"] ** 0.5) for row in study.rows])
    front = points[[row["on_front"] for row in study.rows]]
    axis.plot(*points.T, "o", color="0.7", markersize=4, label="trials")
    axis.plot(*front[front[:, 0].argsort()].T, "o-", color=REFINED, drawstyle="steps-post", label="Pareto front")
    axis.plot(*points[0], "*", color=THEIRS, markersize=11, label="the shipped settings")
    axis.set(xlabel=r"loss, $-\log q(\theta\,|\,x)$ [nats]", ylabel="TARP's rms distance", ylim=(0, None))
    axis.legend()
    return figure


def head_to_head(study: Study) -> Figure:
    """The paper's run is the study's first row."""
    figure, axis = plt.subplots(figsize=(6.2, 3.3))
    theirs, *ours = study.rows
    seconds, _, gains = theirs["history"]
    axis.plot(seconds, gains, color=THEIRS, label="the paper's features and network")
    axis.plot(theirs["seconds"], theirs["gain"], "o", color=THEIRS)
    axis.axhline(theirs["gain"], **posteriors.GUIDE)
    axis.plot(*np.array([(row["seconds"], row["gain"]) for row in ours]).T, "o-", color=REFINED, label="ours")
    axis.set(xscale="log", xlabel="training time on one core [s]", ylabel=_GAIN, ylim=(0, None))
    axis.legend(loc="lower left")
    return figure


def refinement(study: Study) -> Figure:
    """The widths in mass, and how far each truth is from its refined median."""
    figure, (widths, errors) = plt.subplots(1, 2, figsize=(7.4, 3.3))
    rows = study.where(mock=False)
    truths = np.array([row["truth"] for row in rows])
    before, after = (np.array([row[f"{name}_spread"] for row in rows]) for name in ("amortised", "refined"))
    shares = [100 * np.log(10) * spread[:, MASS, 1:].mean(axis=1) for spread in (before, after)]
    widths.vlines(truths[:, MASS], *shares, color="0.7", linewidth=1)
    for share, colour, label in zip(shares, (AMORTISED, REFINED), ("amortised", "refined"), strict=True):
        widths.plot(truths[:, MASS], share, "o", color=colour, label=label)
    widths.set(xlabel=f"true {PARAMETERS[MASS]}", ylabel="width in mass [%]", yscale="log")
    widths.legend(loc="lower left")
    misses = truths - after[..., 0]
    errors.axvspan(-1.96, 1.96, color="0.9")
    for k, pulls in enumerate((misses / np.where(misses > 0, after[..., 1], after[..., 2])).T):
        errors.plot(pulls, np.full(len(pulls), k), "o", color=REFINED, markersize=4, alpha=0.7)
    errors.set_yticks(range(len(PARAMETERS)), PARAMETERS)
    errors.set(xlabel="(truth - median) / width", ylim=(len(PARAMETERS) - 0.5, -0.5))
    return figure


def refined_mock(study: Study) -> Figure:
    (row,), per_cent = study.where(mock=True), 100 * np.log(10)
    offsets = np.subtract(row["refined_samples"], row["truth"]) * [per_cent, per_cent, 1, 1, 1000, 1]
    names = ("$M$ [%]", "$r$ [%]", *PARAMETERS[2:4], "$b$ [pc]", PARAMETERS[5])
    return posteriors.corners({"refined less true": offsets}, [REFINED], np.zeros(len(names)), names)
