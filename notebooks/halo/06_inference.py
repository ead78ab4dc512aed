# %% [markdown]
# # Inference
#
# *Do the summaries give honest posteriors, anywhere in the prior?* This stage learns their likelihood from the isotropic
# training haloes, and tests it on held-out ones.

# %% tags=["parameters"]
profile = "laptop"
inference_seed = 0

# %% tags=["hide-cell"]
import numpy as np

from helpers import page
from helpers.halo import datasets, result_figures, summary_stages
from helpers.inference.samplers import batched_posteriors, nested_samples
from helpers.pipeline.run import Run
from helpers.plots import halo_style, posteriors
from helpers.plots.posteriors import Series

run = Run(profile)
setup, rng = datasets.load_setup(run), np.random.default_rng(inference_seed)

# %% [markdown]
# ## The likelihood
#
# Each summary is a mean over thousands of stars, and so is Gaussian. For each kind, a polynomial and a small network learn
# the mean and the covariance as functions of the galaxy.

# %%
summaries = {k: summary_stages.load_summaries(run, k) for k in summary_stages.KINDS}
likelihoods = {
    kind: summary_stages.fit_likelihood(run, splits, inference_seed)
    for kind, splits in summaries.items()
}

# %% [markdown]
# ## One catalogue, two samplers
#
# Sample the joint summaries' posterior for an example catalogue with dynesty {cite:p}`speagle2020`, as the paper does.
# That is too slow for a thousand haloes, so check against it a sampler that takes many at once, by adaptive importance sampling.

# %%
joint, observed = likelihoods["joint"], summaries["joint"]["example"][1][0]
live = run.settings["halo"]["live_points"]
nested = nested_samples(joint, observed, setup.prior, live, inference_seed)
batched = next(batched_posteriors(joint, observed[None], setup.prior))
batched = batched.draw(20_000, rng).theta

# %% tags=["hide-input"]
page.show(
    posteriors.corners(
        {"dynesty": nested, "batched": batched},
        ["0.5", halo_style.COLOURS["joint"]],
        setup.pivot,
        halo_style.PARAMETERS,
    ),
    "The two samplers on one catalogue, with 68% and 95% contours. The truth is dashed.",
)

# %% [markdown]
# ## Every test halo

# %%
reports = {
    kind: likelihood.diagnose(*summaries[kind]["test"], inference_seed)
    for kind, likelihood in likelihoods.items()
}

# %% tags=["hide-input"]
series = {
    kind: Series(report, halo_style.COLOURS[kind])
    for kind, report in reports.items()
}
page.show(
    posteriors.medians(
        {kind: series[kind] for kind in ("moments", "joint")},
        setup.prior,
        halo_style.PARAMETERS,
    ),
    "Posterior medians against the truth (the paper's Figure 11). Perfect recovery is the dashed line; "
    "the moments alone are weakest on the concentration.",
)
page.show(
    result_figures.posterior_widths(reports),
    "The posteriors' widths for each kind of summary: the median over the test haloes, and their middle 68%.",
)
page.show(
    posteriors.ranks(
        reports["joint"], halo_style.PARAMETERS, halo_style.COLOURS["joint"]
    ),
    "Where the truth falls among the joint posteriors' samples. Calibrated ranks stay mostly within the grey band.",
)
page.show(
    posteriors.tarp(series),
    "TARP, with its 68% bootstrap bands. Calibrated posteriors follow the dashed line.",
)
page.table(
    ["68% interval covers", *halo_style.SYMBOLS, "TARP's worst", "Gain [nats]"],
    [
        [
            *halo_style.row(kind, report.coverage(0.68), ".1%"),
            f"{report.tarp_error:.3f}",
            f"{report.gain:.2f}",
        ]
        for kind, report in reports.items()
    ],
)

# %% [markdown]
# The gain is the mean of log posterior less log prior at the truth, so it is a second bound on the [mutual information](information.ipynb).

# %% tags=["remove-cell"]
report = reports["joint"]
page.quote(
    n_test=len(report.truth),
    covered=halo_style.listed(report.coverage(0.68), ".0%"),
    noise=np.sqrt(0.68 * 0.32 / len(report.truth)),
    tarp_error=report.tarp_error,
    shift=np.abs((nested.mean(0) - batched.mean(0)) / batched.std(0)).max(),
    stretch=np.abs(nested.std(0) / batched.std(0) - 1).max(),
)

# %% [markdown]
# ## Answer
#
# **On {glue:text}`n_test:,` isotropic haloes the joint 68% intervals cover {glue:text}`covered`,** each ± {glue:text}`noise:.1%`, and
# TARP stays within {glue:text}`tarp_error:.3f` of the diagonal. The two samplers' means agree to {glue:text}`shift:.2f` widths, and their
# widths to {glue:text}`stretch:.0%`. But all of this assumes isotropic orbits, which real halo stars do not have.
