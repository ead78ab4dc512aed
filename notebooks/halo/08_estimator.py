# %% [markdown]
# # An estimator for any anisotropy
#
# *Can the masses be both sharp and right, whatever the stars' orbits?* Anisotropy is not a nuisance to hide from:
# with all six coordinates it is well measured. This stage makes it two more parameters, and trains the estimator that users call.

# %% tags=["parameters"]
profile = "laptop"
estimator_seed = 0

# %% tags=["hide-cell"]
from dataclasses import replace

import numpy as np

from helpers import halo, page
from helpers.halo import estimator_stages
from helpers.halo.model import frame
from helpers.halo.model.simulator import read_stars
from helpers.pipeline.run import Run
from helpers.plots import halo_style, posteriors
from helpers.plots.posteriors import Series

run = Run(profile)

# %% [markdown]
# ## Training
#
# The `mixed` haloes have any $\beta$ at 60 kpc from $-0.2$ to $0.6$, rising or falling outwards. Weights that are tuned at one pivot would waste
# information elsewhere, so take instead the sums of coefficients whose means vary most over the whole prior, for their
# scatter. Then learn their Gaussian likelihood as before.

# %%
steps = run.settings["halo"]["likelihood_steps"]
estimator = estimator_stages.train_estimator(run, steps, estimator_seed)

# %% [markdown]
# ## Testing
#
# Test it on isotropic haloes, on the paper's radial ones, and on haloes whose $\beta$ peaks in the middle of the shell, as it never
# does in training. Beside it, test the estimator that ships with the package, which the `full` profile trained.

# %%
kinds = ("test", "radial", "peaked")
ours = {kind: estimator_stages.trial(run, estimator, kind) for kind in kinds}
packaged = halo.load_estimator()
shipped = {kind: estimator_stages.trial(run, packaged, kind) for kind in kinds}

# %% tags=["hide-input"]
series = {
    halo_style.HALOES[k]: Series(t.report, halo_style.COLOURS[k])
    for k, t in ours.items()
}
page.show(
    posteriors.pulls(series, [*halo_style.SYMBOLS, *halo_style.ANISOTROPY]),
    "This build's errors in units of its widths. Isotropic and radial haloes now both follow the dashed curve. "
    r"For the peaked profile it finds the shell's mean $\beta$, not the peak, and the Milky Way comes out a little light.",
)
page.table(
    [
        "68% interval covers",
        *halo_style.SYMBOLS,
        *halo_style.ANISOTROPY,
        "Haloes",
        "Refused",
    ],
    [
        [
            *halo_style.row(
                f"{name}, {halo_style.HALOES[kind]}", report.coverage(0.68), ".1%"
            ),
            f"{len(report.truth):,}",
            f"{sum(refused)} of {len(refused)}",
        ]
        for name, trials in (("this build", ours), ("shipped", shipped))
        for kind, (report, refused) in trials.items()
    ],
)

# %% [markdown]
# Coverage counts every halo, refused or not. Every fifth goes through [the guard](guard.md).
#
# ## Using it
#
# From here on the estimator is the shipped one. Give it a table of stars.

# %%
galaxy = halo.FIDUCIAL.radial()
stars = halo.simulate(galaxy, n_stars=5_000, seed=estimator_seed)
samples = halo.load_estimator().posterior(stars).sample(50_000, seed=0)
page.preview(samples)

# %% tags=["hide-input"]
theta = np.column_stack(list(samples.itercols())) / [1e11, 1e10, 1, 1, 1, 1]
page.show(
    posteriors.corners(
        {"shipped estimator": theta},
        [halo_style.COLOURS["score"]],
        galaxy.theta,
        [*halo_style.PARAMETERS, *halo_style.ANISOTROPY],
    ),
    "The posterior for the fiducial galaxy with radial orbits. The contours hold 68% and 95%, and the truth is dashed.",
)

# %% [markdown]
# It assumes the whole sky, no errors, and stars that follow the dark matter. Before it answers, it tests that against its
# simulations. Here is what it says to a survey that cannot see through the Galactic plane.

# %%
positions = read_stars(stars)
try:
    packaged.posterior(stars[abs(stars["z"]) > 0.2 * frame.radii(positions)])
except ValueError as refusal:
    page.say(f"**Refused:** {refusal}")

# %% [markdown]
# A galaxy outside the prior would give a narrow posterior against its edge. So a halo with no LMC gets a limit instead.

# %%
try:
    packaged.posterior(halo.simulate(replace(galaxy, lmc_mass=0), seed=0))
except ValueError as refusal:
    page.say(f"**Refused:** {refusal}")

# %% tags=["remove-cell"]
at_pivot = estimator_stages.trial(run, packaged, "example").report
page.quote(
    n_summaries=len(estimator.compression.weights),
    pivot_widths=halo_style.listed(np.median(at_pivot.widths, axis=0)[:4], ".2g"),
    **{
        k: halo_style.listed(t.report.coverage(0.68)[:4], ".0%")
        for k, t in ours.items()
    },
)

# %% [markdown]
# ## Answer
#
# **From {glue:text}`n_summaries` summaries, this build's 68% intervals of $M_\mathrm{MW}$, $M_\mathrm{LMC}$, $c$ and $q$ cover
# {glue:text}`test` of isotropic haloes, and {glue:text}`radial` of radial ones.** For the $\beta(r)$ that it never saw they cover
# {glue:text}`peaked`. At the pivot the shipped estimator's widths are {glue:text}`pivot_widths`, to set against
# [the forecasts](information.ipynb). This build's is saved as `estimators/halo.safetensors`.
