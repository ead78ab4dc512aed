# %% [markdown]
# # Compression
#
# *Which few sums of the coefficients carry the information, and where on the sky does it lie?* This stage makes one
# summary for each parameter, first as the paper does and then in a better way. It reads the scored stars at the pivot.

# %% tags=["parameters"]
profile = "laptop"
n_max = 30  # the radial orders that are kept

# %% tags=["hide-cell"]
import numpy as np
from scipy.linalg import subspace_angles

from helpers import page
from helpers.halo import (
    datasets,
    local,
    result_figures,
    shares,
    sky,
    summary_stages,
)
from helpers.halo.model import frame
from helpers.halo.summaries.basis import nfw_basis
from helpers.halo.summaries.compression import Compression, Moped
from helpers.inference.fisher import widths
from helpers.pipeline.run import Run
from helpers.plots import halo_style, haloes

run = Run(profile)
settings, basis = run.settings["halo"], nfw_basis()

# %% [markdown]
# ## MOPED
#
# MOPED {cite:p}`heavens2000` weighs each coefficient by how its mean answers to a parameter, over its variance. It then
# makes each summary orthogonal to those before it. Like the paper, it here takes the coefficients to be uncorrelated.

# %%
moped = Moped.measure(basis, local.load_scored(run))
compression = moped.compression(n_max)

# %% [markdown]
# Try every number of radial orders, on catalogues that had no part in setting the weights.

# %%
orders = np.unique([*range(5, 41, 5), n_max])
every = local.realisations(
    run, Compression.joined(list(map(moped.compression, orders)))
)
by_order = [every.of(slice(4 * k, 4 * k + 4)) for k in range(len(orders))]
fishers = np.array([each.fisher() for each in by_order])

ours = by_order[list(orders).index(n_max)]
response = ours.derivatives.T * widths(ours.fisher()) / ours.central.std(0)[:, None]

# %% tags=["hide-input"]
page.show(
    result_figures.response(response),
    "How far each summary moves, in units of its scatter, when a parameter moves by its forecast width (the paper's "
    "Figure 6). Each follows its own parameter; the first also feels the others, since nothing was taken out of it.",
)
page.show(
    result_figures.sweep(orders, fishers),
    "Forecasts against the number of radial orders (Figure 7). The signal is smooth in radius, so a few orders hold it. "
    "More add noise, which MOPED cannot cancel; the book keeps the paper's number, to compare with it.",
)

# %% [markdown]
# ## Do the weights hold across the prior?
#
# Make MOPED again at other galaxies, and compare its directions with the pivot's.

# %%
weights = summary_stages.store_weights(
    run, n_max, settings["anchors"], settings["anchor_stars"]
)
here = moped.directions(n_max).reshape(4, -1)
there = weights["directions"].reshape(len(weights["anchors"]), 4, -1)
cosines = np.abs((here * there).sum(axis=2))
angles = np.degrees([subspace_angles(here.T, each.T) for each in there])

# %% tags=["hide-input"]
page.table(
    [
        *halo_style.PARAMETERS,
        *(f"cosine, {s}" for s in halo_style.SYMBOLS),
        "Principal angles",
    ],
    [
        [
            *(f"{value:.2f}" for value in (*anchor, *cosine)),
            f"{angle.min():.0f}° to {angle.max():.0f}°",
        ]
        for anchor, cosine, angle in zip(
            weights["anchors"], cosines, angles, strict=True
        )
    ],
)

# %% [markdown]
# ## Where the information lies
#
# The expansion and the compression are both linear, so a summary is a mean of contributions from single stars. Split each
# contribution by channel, and map it.

# %%
stars = frame.within(np.hstack(datasets.load_split(run, "example")[1]), *sky.MAPPED)
stars = stars[:, :60_000]
each = shares.contributions(compression, stars)
share = shares.channel_shares(each)

# %% tags=["hide-input"]
maps = np.array([sky.Pixels(12, 24).means(stars, summary[:9]) for summary in each])
maps = haloes.smoothed(maps / np.abs(maps).max(axis=(1, 2, 3), keepdims=True))
first = np.concatenate(
    [maps[:, shares.DENSITY].sum(1, keepdims=True), maps[:, 3:6]], 1
)
page.show(
    haloes.grid(
        first.swapaxes(0, 1),
        ["density", *shares.NAMES[3:6]],
        halo_style.SYMBOLS,
        False,
    ),
    "A star's mean contribution to each summary (columns) through density and velocity (rows), at 60 to 90 kpc and in "
    "arbitrary units (Figure 8). The LMC's summary follows the reflex dipole and the wake; that of $q$ is a quadrupole.",
)
page.show(
    haloes.grid(
        maps[:, 6:].swapaxes(0, 1), shares.NAMES[6:], halo_style.SYMBOLS, False
    ),
    "The same for the second moments (Figure 9). The Milky Way's mass is read from the dispersion all over the sky, "
    "and the concentration takes it with the other sign.",
)
page.table(
    ["Table 3: share of", *halo_style.SYMBOLS],
    [
        halo_style.row(*pair, ".0%")
        for pair in zip(shares.NAMES, share.T, strict=True)
    ],
)

# %% [markdown]
# ## A better compression
#
# The coefficients are far from uncorrelated: the radial functions overlap across the shell, and $v_x^2$ rises wherever the
# density does. MOPED counts such shared signal many times, and cannot cancel shared noise. The best linear summary is
# instead the sum of a star's coefficients that best predicts its score. That regression needs the full covariance,
# which is singular, so it is done in a few smooth combinations of the radial orders. The result is again a set of weights
# on the same coefficients, and can be mapped in the same way.

# %%
score = Compression(basis, weights["score"])
summary_stages.store_summaries(run, compression, score)
forecasts = summary_stages.load_realisations(run)
gain = widths(forecasts["MOPED"].fisher()) / widths(forecasts["score"].fisher())

# %% tags=["remove-cell"]
page.quote(
    n_kept=compression.weights[0].size,
    best_order=orders[np.linalg.det(fishers).argmax()],
    cosines=halo_style.listed(cosines.mean(axis=0)),
    lmc_share=share[1, shares.MOMENTUM].sum(),
    mw_share=share[0, shares.DISPERSION].sum(),
    gain=halo_style.listed(gain),
)

# %% [markdown]
# ## Answer
#
# **Four sums stand for {glue:text}`n_kept:,` coefficients.** The Milky Way's draws {glue:text}`mw_share:.0%` of its weight from
# second moments, and the LMC's {glue:text}`lmc_share:.0%` from mean velocities. The forecast volume is least at
# $n_\mathrm{max}$ = {glue:text}`best_order`. Elsewhere in the prior the four directions keep mean cosines of {glue:text}`cosines`.
# The score summaries are {glue:text}`gain` times tighter than MOPED's. Every catalogue's summaries are saved in `halo/summaries`.
