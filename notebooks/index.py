# ---
# jupyter:
#   jupytext:
#     text_representation:
#       extension: .py
#       format_name: percent
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Kinks and Wakes
#
# **Can a clump of dark matter with no stars of its own be weighed?** If it passes a stellar stream, it leaves
# a kink. This book simulates such encounters with the ATLAS-Aliqa Uma (AAU) stream, and trains networks to
# run them backwards, from the stars to the subhalo. It redoes the analysis of {cite:t}`nguyen2025` on a laptop.

# %% tags=["parameters", "remove-cell"]
profile = "laptop"
scenarios = None  # None means all

# %% tags=["remove-cell"]
from helpers import page, stream
from helpers.pipeline.results import Run
from helpers.stream import datasets, plan, result_figures, stages, summaries
from helpers.stream.prior import NAMES

run = Run(profile)
campaign = datasets.load_campaign(run)
samples, mock = stages.load_mock_samples(run)
truth = stream.Impact(**mock["truth"])
reports = [stages.load_report(run, name) for name in plan.chosen(scenarios)]

# %% tags=["remove-cell"]
described = {
    "present_6d": "a sample like today's",
    "future_combined": "LSST, 4MOST and Gaia together",
    "ideal_6d": "perfect data",
}
shown = [name for name in described if name in samples] or list(samples)
precisions = [
    summaries.mass_precision(summaries.intervals(samples[name])) for name in shown
]
answer = "; ".join(
    f"{precision:.0%} from {described.get(name, name)}"
    for name, precision in zip(shown, precisions, strict=True)
)
page.quote(answer=answer, millions=truth.mass / 1e6, n_test=campaign.sizes["test"])
page.quote(
    n_scenarios=len(reports),
    n_passed=sum(not report.problems(NAMES) for report in reports),
)

# %% [markdown]
# **It can.** For a simulated subhalo of {glue:text}`millions:g` million solar masses, the uncertainty in its mass is:
# {glue:text}`answer`. Tested on {glue:text}`n_test:,` other streams, {glue:text}`n_passed` of the
# {glue:text}`n_scenarios` observing scenarios pass every check of their error bars.

# %% tags=["remove-input"]
stars, unperturbed = (
    stream.simulate(impact, campaign.n_stars, mock["seed"], model=campaign.model)
    for impact in (truth, None)
)
page.show(
    result_figures.headline(stars, unperturbed, campaign.model, samples, truth),
    "Top: the simulated stream on the sky, with the subhalo's kink (blue) and without it (grey). Bottom: the "
    "68% and 95% intervals that each scenario gives for the subhalo's mass; the truth is dashed.",
)

# %% [markdown]
# Start with [the method](stream/method.md), or go straight to [the posteriors](stream/posteriors.ipynb). Every
# stage is a notebook that [you can run](running.md), and the [status page](status.md) says what made this copy.
