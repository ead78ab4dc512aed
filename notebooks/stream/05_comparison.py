# %% [markdown]
# # Diagnostics
#
# *Which observations say most about a subhalo, and are their posteriors honest?* This page sets the
# scenarios' test reports side by side. [Each scenario's own page](04_diagnostics.py) has the details.

# %% tags=["parameters"]
profile = None  # None takes the one that was built last
scenarios = None  # None means the paper's

# %%
import matplotlib.pyplot as plt
import numpy as np

from helpers import page, plots, stream
from helpers.pipeline import Run

run = Run(profile)
reports, failures = {}, {}
for name in stream.with_parts(scenarios):
    reports[name] = run.load(f"stream/report/{name}")
    names = run.load(f"stream/estimator/{name}").prior.names
    failures[name] = reports[name].problems(names)
campaign, _ = run.load("stream/simulation")

# %% [markdown]
# ## Information
#
# The *information gain* is the mean over test streams of $\log q(\theta \mid x) - \log p(\theta)$ at the true
# impact. A posterior that is just the prior gains nothing, and each $\ln 2$ nats halves its volume.
#
# The paper's gains come from hours on a GPU for each scenario, and from streams that all share one set of
# stars, which hides most of the shot noise (see the [errata](../../book/stream/errata.md)).

# %% tags=["hide-input"]
header = "Scenario", "Gain [nats]", "Paper's", "TARP's worst", "68% covers [%]"
page.table(
    [*header, "Tests"],
    [
        (
            f"`{name}`",
            f"{report.gain:.2f} ± {report.gain_error:.2f}",
            stream.PAPER["gain"].get(name, "not given"),
            f"{report.tarp_error:.3f}",
            report.span(0.68),
            f"{len(failures[name])} failed" if failures[name] else "passed",
        )
        for name, report in reports.items()
    ],
)

# %% [markdown]
# How much there is to learn depends on the kick that the subhalo gives (the paper's Eq. 5.7):
#
# $$\Delta v = \frac{G M |w_\perp|}{w_\mathrm{tot}^2 \sqrt{b^2 + r^2}}$$
#
# Sort the test streams into eight groups, by their mass and by their kick, and find each group's gain and its error in mass.


# %%
def trend(report, strength):
    miss = np.abs(report.best - report.truth)[:, 0]
    groups = np.array_split(np.argsort(strength), 8)
    return np.transpose(
        [
            (np.median(strength[k]), report.gains[k].mean(), np.median(miss[k]))
            for k in groups
        ]
    )


trends = {
    name: (trend(each, each.truth[:, 0]), trend(each, stream.kick(each.truth)))
    for name, each in reports.items()
}

# %% tags=["hide-input"]
figure, axes = plt.subplots(2, 2, figsize=(7.4, 5), sharex="col", sharey="row")
for name, both in trends.items():
    for (top, bottom), (strength, gain, miss) in zip(axes.T, both, strict=True):
        top.plot(strength, gain, ".-", color=plots.COLOURS[name], label=name)
        bottom.plot(strength, miss, ".-", color=plots.COLOURS[name])
axes[0, 0].set(ylabel="information gain [nats]", ylim=(0, None))
axes[1, 0].set(xlabel=f"true {plots.PARAMETERS[0]}", ylim=(0, None))
axes[1, 0].set_ylabel("median error of MAP mass [dex]")
axes[1, 1].set(xlabel=r"kick $\Delta v$ [km/s]", xscale="log")
figure.legend(handles=axes[0, 0].lines, loc="outside upper center", ncols=4)
page.show(
    figure,
    "Heavier subhaloes and harder kicks are measured better, up to those that tear the stream. "
    "At the far left the errors shrink only because the prior ends there.",
)

# %% [markdown]
# ## Accuracy
#
# As in the paper, a stream's *MAP estimate* is its posterior sample of highest density.

# %% tags=["hide-input"]
families = {
    family: {k: plots.Series(reports[k], plots.COLOURS[k]) for k in names}
    for family, names in plots.families(reports).items()
}
labels = plots.PARAMETERS[: len(campaign.prior.names)]
for family, series in families.items():
    page.show(
        plots.recovery(series, campaign.prior, labels),
        f"The mean and central 68% of the MAP estimates in the {family} scenarios (the paper's Figure "
        f"{4 if family == 'ideal' else 7}). The radius is hardest, since from afar any subhalo pulls like a point.",
    )

# %% [markdown]
# ## Calibration
#
# A posterior is *calibrated* if its credible regions hold the truth as often as they claim. TARP
# ([Lemos et al. 2023](https://arxiv.org/abs/2302.03026)) tests that for all the parameters at once, with balls about random points. It is not
# enough alone, since it passes the prior itself and can miss one overconfident parameter. So a scenario
# passes only if it also gains information, and if each parameter's *ranks* (the share of samples below the
# truth) show no bias and the right coverage.

# %% tags=["hide-input"]
for family, series in families.items():
    page.show(
        plots.tarp(series),
        f"TARP in the {family} scenarios, with 68% bootstrap bands (the paper's Figure {5 if family == 'ideal' else 8}). "
        "On the right the diagonal is subtracted, and the dotted lines are the limit for this many streams.",
    )

# %% [markdown]
# ## Answer

# %% tags=["remove-input"]
ranked = sorted(reports, key=lambda name: reports[name].gain)
worst, best = ranked[0], ranked[-1]
page.say(f"""The gain runs from {reports[worst].gain:.1f} nats in `{worst}` to {reports[best].gain:.1f} in `{best}`. Of the
{len(reports)} scenarios built, {sum(not each for each in failures.values())} pass every test.""")
