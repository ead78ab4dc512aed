# %% [markdown]
# # Diagnostics
#
# *Which observations say most about a subhalo, and are their posteriors honest?* This page sets the
# scenarios' test reports side by side. Each scenario's own page has the details.

# %% tags=["parameters"]
profile = "laptop"
scenarios = None  # None means the paper's

# %% tags=["hide-cell"]
from helpers import page
from helpers.pipeline.contents import stream_jobs
from helpers.pipeline.run import Run
from helpers.plots import posteriors, stream_style
from helpers.plots.posteriors import Series
from helpers.stream import datasets, result_figures, stages
from helpers.stream.paper import PAPER
from helpers.stream.prior import NAMES, SITE_NAMES

run = Run(profile)
prior = datasets.load_campaign(run).prior

# %%
reports = {
    name: stages.load_report(run, name) for name in stream_jobs.chosen(scenarios)
}
failures = {
    name: len(report.problems((NAMES + SITE_NAMES)[: report.truth.shape[1]]))
    for name, report in reports.items()
}
families = {
    family: {
        name: Series(reports[name], stream_style.COLOURS[name]) for name in names
    }
    for family, names in stream_style.families(reports).items()
}

# %% [markdown]
# ## Information
#
# The *information gain* is the mean over test streams of $\log q(\theta \mid x) - \log p(\theta)$ at the true
# impact. A posterior that is just the prior gains nothing, and each $\ln 2$ nats halves its volume.
#
# The paper's gains come from hours on a GPU for each scenario, and from streams that all share one set of
# stars, which hides most of the shot noise (see the [errata](errata.md)).

# %% tags=["hide-input"]
page.table(
    [
        "Scenario",
        "Gain [nats]",
        "Paper's",
        "TARP's worst",
        "68% intervals cover",
        "Tests",
    ],
    [
        (
            f"`{name}`",
            f"{report.gain:.2f} ± {report.gain_error:.2f}",
            PAPER["gain"].get(name, "not given"),
            f"{report.tarp_error:.3f}",
            f"{report.coverage(0.68).min():.1%} to {report.coverage(0.68).max():.1%}",
            f"{failures[name]} failed" if failures[name] else "passed",
        )
        for name, report in reports.items()
    ],
)

# %% [markdown]
# How much there is to learn depends on the kick that the subhalo gives (the paper's Eq. 5.7):
#
# $$\Delta v = \frac{G M |w_\perp|}{w_\mathrm{tot}^2 \sqrt{b^2 + r^2}}$$

# %% tags=["hide-input"]
page.show(
    result_figures.by_strength(reports),
    "Heavier subhaloes and harder kicks are measured better, up to those that tear the stream. "
    "At the far left the errors shrink only because the prior ends there.",
)

# %% [markdown]
# ## Accuracy
#
# As in the paper, a stream's *MAP estimate* is its posterior sample of highest density.

# %% tags=["hide-input"]
for family, series in families.items():
    page.show(
        posteriors.recovery(series, prior, stream_style.PARAMETERS),
        f"The mean and central 68% of the MAP estimates in the {family} scenarios (the paper's Figure "
        f"{4 if family == 'ideal' else 7}). The radius is hardest, since from afar any subhalo pulls like a point.",
    )

# %% [markdown]
# ## Calibration
#
# A posterior is *calibrated* if its credible regions hold the truth as often as they claim. TARP
# {cite:p}`lemos2023` tests that for all the parameters at once, with balls about random points. It is not
# enough alone, since it passes the prior itself and can miss one overconfident parameter. So a scenario
# passes only if it also gains information, and if each parameter's *ranks* (the share of samples below the
# truth) show no bias and the right coverage.

# %% tags=["hide-input"]
for family, series in families.items():
    page.show(
        posteriors.tarp(series),
        f"TARP in the {family} scenarios, with 68% bootstrap bands (the paper's Figure {5 if family == 'ideal' else 8}). "
        "On the right the diagonal is subtracted, and the dotted lines are the limit for this many streams.",
    )

# %% tags=["remove-cell"]
ranked = sorted(reports, key=lambda name: reports[name].gain)
page.quote(
    worst=ranked[0],
    worst_gain=reports[ranked[0]].gain,
    best=ranked[-1],
    best_gain=reports[ranked[-1]].gain,
)
page.quote(
    n_passed=sum(not count for count in failures.values()),
    n_scenarios=len(reports),
)

# %% [markdown]
# ## Answer
#
# The gain runs from {glue:text}`worst_gain:.1f` nats in {glue:text}`worst` to {glue:text}`best_gain:.1f` in
# {glue:text}`best`. Of the {glue:text}`n_scenarios` scenarios built, {glue:text}`n_passed` pass every test.
