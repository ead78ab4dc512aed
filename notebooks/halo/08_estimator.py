# %% [markdown]
# # An estimator for any anisotropy
#
# *Can the masses be both sharp and right, whatever the stars' orbits?* Anisotropy is not a nuisance to hide from:
# with all six coordinates it is well measured. This stage makes it two more parameters, and trains the estimator that users call.

# %% tags=["parameters"]
profile = None  # None takes the one that was built last
estimator_seed = 0

# %%
import time
from dataclasses import replace
from itertools import chain, islice

import numpy as np

from helpers import halo, page, plots
from helpers.inference import Likelihood
from helpers.pipeline import Run

run = Run(profile)
design = run.load("halo/design")
prior, n_stars = design["prior"].with_anisotropy(), design["n_stars"]
mixed = run.load("halo/catalogues/mixed")
validation = run.load("halo/catalogues/mixed_validation")

# %% [markdown]
# ## Training
#
# The `mixed` haloes have any $\beta$ at 60 kpc from $-0.2$ to $0.6$, rising or falling outwards. Weights that are tuned at one pivot would waste
# information elsewhere, so take instead the sums of coefficients whose means vary most over the whole prior, for their
# scatter. That scatter comes from a few stars of every catalogue.


# %%
def best_summaries(dataset):
    """The compression, and its summaries of the dataset's own catalogues."""
    theta = dataset.read("catalogues", "theta")
    modes = halo.SmoothModes(halo.Basis(l_max=5, n_max=30))
    amplitudes = dataset.read("catalogues", "stars", modes.amplitudes)
    few = min(200_000 // len(theta), 100)
    pooled = np.hstack(dataset.read("catalogues", "stars", lambda s: s[:, :few]))
    weights = modes.responsive(prior, theta, amplitudes, pooled, n_stars)
    return modes.compression(weights), amplitudes @ weights.T


# %% [markdown]
# Then learn their Gaussian likelihood as before. The same catalogues teach [the guard](../../book/halo/guard.md) what a sound one looks like.


# %%
def summarised(dataset, summary):
    theta = dataset.read("catalogues", "theta")
    return theta, dataset.read("catalogues", "stars", summary)


def train(mixed, validation, steps, seed, about):
    started, theta = time.monotonic(), mixed.read("catalogues", "theta")
    compression, summaries = best_summaries(mixed)
    held_out = summarised(validation, compression)
    likelihood = Likelihood.fit(prior, (theta, summaries), held_out, steps, seed)
    checks = halo.Checks.fit(prior, *summarised(mixed, halo.guard_statistics))
    recipe = {"steps": steps, "seed": seed, "catalogues": len(theta)}
    provenance = about | recipe | {"seconds": time.monotonic() - started}
    return halo.Estimator(compression, likelihood, checks, n_stars, provenance)


# %%
steps = run.settings["halo"]["likelihood_steps"]
about = {"profile": run.profile, "simulation_seed": design["seed"]}
estimator = run.train(
    "halo/estimator", train, mixed, validation, steps, estimator_seed, about
)
path = run.publish("halo/estimator", "halo")

# %% [markdown]
# ## Testing
#
# Test it on isotropic haloes, on the paper's radial ones, and on haloes whose $\beta$ peaks in the middle of the shell, as it never
# does in training. Beside it, test the estimator that ships with the package, which the `full` profile trained.
# Coverage counts every halo, refused or not. The guard takes longer than a posterior does, so only every fifth goes through it.


# %%
def report_of(estimator, dataset):
    theta, summaries = summarised(dataset, estimator.compression)
    weight = n_stars / estimator.n_stars
    return estimator.likelihood.diagnose(theta, summaries, weight=weight)


def refusals(estimator, dataset):
    catalogues = chain.from_iterable(dataset.shards("catalogues", "stars"))
    verdicts = map(estimator.assess, islice(catalogues, 0, None, 5))
    return [bool(problems) for _, problems in verdicts]


splits = {"isotropic": "test", "radial": "radial", "peaked": "peaked"}
haloes = {k: run.load(f"halo/catalogues/{split}") for k, split in splits.items()}
shipped = halo.load_estimator()
reports, refused = {}, {}
for name, each in (("this build", estimator), ("shipped", shipped)):
    for kind, dataset in haloes.items():
        reports[name, kind] = report_of(each, dataset)
        refused[name, kind] = refusals(each, dataset)

# %% tags=["hide-input"]
ours = {kind: reports["this build", kind] for kind in haloes}
series = {k: plots.Series(r, plots.HALO_COLOURS[k]) for k, r in ours.items()}
page.show(
    plots.pulls(series, plots.HALO_SYMBOLS),
    "This build's errors in units of its widths. Isotropic and radial haloes now "
    "both follow the dashed curve. For the peaked profile it finds the shell's "
    "mean $\\beta$, not the peak, and the Milky Way comes out a little light.",
)
page.table(
    ["68% interval covers", *plots.HALO_SYMBOLS, "Haloes", "Refused"],
    [
        [
            *plots.row(", ".join(key), report.coverage(0.68), ".1%"),
            f"{len(report.truth):,}",
            f"{sum(refused[key])} of {len(refused[key])}",
        ]
        for key, report in reports.items()
    ],
    measured="halo-coverage",
)

# %% [markdown]
# ## Using it
#
# From here on the estimator is the shipped one. Its widths at the pivot can be set against [the forecasts](05_information.py), which
# take the anisotropy to be known.

# %%
at_pivot = report_of(shipped, run.load("halo/catalogues/example"))
pivot_widths = np.median(at_pivot.widths, axis=0)

# %% tags=["hide-input"]
page.table(
    ["Median width", *plots.HALO_LABELS],
    [plots.row("shipped, anisotropy free", pivot_widths)],
    measured="halo-widths-estimator",
)

# %% [markdown]
# Give it a table of stars.

# %%
galaxy = halo.FIDUCIAL.radial()
stars = halo.simulate(galaxy, n_stars=5_000, seed=estimator_seed)
samples = shipped.posterior(stars).sample(50_000, seed=0)
page.preview(samples)

# %% tags=["hide-input"]
theta = np.column_stack(list(samples.itercols())) / [1e11, 1e10, 1, 1, 1, 1]
page.show(
    plots.corners(
        {"shipped estimator": theta},
        [plots.HALO_COLOURS["score"]],
        galaxy.theta,
        plots.HALO_LABELS,
    ),
    "The posterior for the fiducial galaxy with radial orbits. The contours hold "
    "68% and 95%, and the truth is dashed.",
)

# %% [markdown]
# It assumes the whole sky, no errors, and stars that follow the dark matter. Before it answers, it tests that against its
# simulations. Here is what it says to a survey that cannot see through the Galactic plane.

# %%
r = halo.radii(halo.read_stars(stars))
try:
    shipped.posterior(stars[abs(stars["z"]) > 0.2 * r])
except ValueError as refusal:
    page.say(f"**Refused:** {refusal}")

# %% [markdown]
# A galaxy outside the prior would give a narrow posterior against its edge. So a halo with no LMC gets a limit instead.

# %%
try:
    shipped.posterior(halo.simulate(replace(galaxy, lmc_mass=0), seed=0))
except ValueError as refusal:
    page.say(f"**Refused:** {refusal}")

# %% [markdown]
# ## Answer

# %% tags=["remove-input"]
covers = {k: plots.listed(r.coverage(0.68)[:4], ".0%") for k, r in ours.items()}
page.say(
    f"**From {len(estimator.compression.weights)} summaries, this build's 68% "
    f"intervals of {plots.listed(plots.HALO_SYMBOLS[:4], '')} cover "
    f"{covers['isotropic']} of isotropic haloes, and {covers['radial']} of radial "
    "ones.** For the $\\beta(r)$ that it never saw they cover "
    f"{covers['peaked']}. At the pivot the shipped estimator's widths are "
    f"{plots.listed(pivot_widths[:4], '.2g')}. This build's is saved as "
    f"`{path.relative_to(run.root)}`."
)
