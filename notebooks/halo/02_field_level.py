# %% [markdown]
# # The field-level likelihood
#
# *How much can a catalogue tell, if nothing in it is thrown away?* Stars are independent, so a catalogue's likelihood
# is the product of each star's density $p(x\,|\,\theta)$. The paper learns that density by flow matching.
# In the book's model it is also known exactly, which shows what the network misses.

# %% tags=["parameters"]
profile = "laptop"
flow_seed = 0

# %% tags=["hide-cell"]
import numpy as np

from helpers import page
from helpers.halo import datasets, field_stages, flow, local, result_figures, sky
from helpers.halo.summaries.moments import moments
from helpers.halo.summaries.scores import Exact, score
from helpers.inference.fisher import widths
from helpers.inference.training.schedule import Schedule
from helpers.pipeline.run import Run
from helpers.plots import halo_style, haloes, posteriors

run = Run(profile)
settings, setup = run.settings["halo"], datasets.load_setup(run)
pivot, rng = setup.pivot, np.random.default_rng(flow_seed)

# %% [markdown]
# ## Training
#
# Join each training star to a draw of Gaussian noise by a path, and teach a network the paths' mean velocity, given the
# galaxy {cite:p}`lipman2023`. Following that velocity turns noise into stars.

# %%
schedule = Schedule(
    settings["flow_steps"], batch_size=4096, learning_rate=4e-3, weight_decay=0.01
)
flow = field_stages.train_flow(run, flow.architecture(), schedule, flow_seed)

# %%
held_out = np.hstack(datasets.load_split(run, "example")[1])
noise = rng.standard_normal((held_out.shape[1], 6), np.float32)
on_the_way = [flow.push(noise, pivot, share) for share in (0, 0.5, 1)]

# %% tags=["hide-input"]
maps = [
    sky.star_maps(stars, sky.Pixels(10, 20)) for stars in (*on_the_way, held_out)
]
page.show(
    haloes.grid(
        np.array(maps).swapaxes(0, 1)[:3],
        ["density", "$v_r$ [km/s]", "$v_b$ [km/s]"],
        ["noise", "half way", "generated", "held out"],
    ),
    "The flow at the pivot, at 60 to 90 kpc (the paper's Figure 1). Featureless noise grows the wake and the reflex "
    "dipole of a galaxy that it was not trained on.",
)
page.show(
    posteriors.corners(
        {"held out": held_out.T, "generated": on_the_way[-1].T},
        ["0.5", halo_style.COLOURS["flow matching"]],
        None,
        halo_style.COORDINATES,
    ),
    "Generated and held-out stars, with 68% and 95% contours (Figure 2). The two should lie on top of each other.",
)

# %% [markdown]
# ## The exact limit
#
# By Liouville's theorem, a star's density today is that of the undisturbed halo at the start of its orbit. So run stars
# backwards, in galaxies a small step apart. The covariance of these *scores*, $\partial \ln p / \partial \theta$,
# is the Fisher matrix of the whole catalogue, and no summary can do better.

# %%
local.store_scores(run, settings["scored_stars"])
limit = widths(local.exact_fisher(run))

# %% [markdown]
# Orbits that the time step does not resolve would pass for information. So check that the limit stands when
# the finite difference or the time step changes, on one smaller set of stars.

# %%
some = Exact().draw(pivot, settings["scored_stars"] // 10, rng).astype(float)
variants = {
    f"difference of {step:g}": score(Exact(), some, pivot, step)
    for step in (1e-3, 1e-5, 1e-2)
}
variants["half the time step"] = score(Exact(refinement=2), some, pivot, 1e-3)
changed = np.array(
    [widths(each.fisher(setup.n_stars)) for each in variants.values()]
)

# %% tags=["hide-input"]
page.table(
    ["Width with", *halo_style.PARAMETERS],
    [halo_style.row(*pair, ".4g") for pair in zip(variants, changed, strict=True)],
)

# %% [markdown]
# ## Posteriors
#
# The flow gives a star's density by running it back to noise, and adding up the divergence on the way. The log
# likelihood is smooth in $\theta$, so a quadratic through a few points takes the place of the paper's grid.
# For comparison, forecast what [the 15 velocity moments](basis.ipynb) give.

# %%
field_stages.store_peaks(run, settings["flow_catalogues"])
peaks = field_stages.load_peaks(run)

local.store_realisations(run, **settings["realisations"])
from_moments = local.realisations(run, moments).fisher()

# %% tags=["hide-input"]
first = {
    name: (each.centres[0], each.curvatures[0]) for name, each in peaks.items()
}
page.show(
    result_figures.gaussians({"moments": (pivot, from_moments)} | first, pivot),
    "Posteriors from one catalogue of 5,000 stars, inside the moments' forecast (Figure 3). The contours hold 68% and "
    "95%, and the truth is dashed.",
)
found = {
    name: np.median(widths(each.curvatures), 0) for name, each in peaks.items()
}
learnt, paper = found["flow matching"], halo_style.PAPER["widths"]
z = {
    name: np.sqrt(np.mean(each.z_scores(pivot) ** 2, 0))
    for name, each in peaks.items()
}
page.table(
    ["Table 1", *halo_style.PARAMETERS],
    [
        *(
            halo_style.row(f"{name}: median width", each)
            for name, each in found.items()
        ),
        halo_style.row("exact: Fisher width", limit),
        halo_style.row("moments: Fisher width", widths(from_moments)),
        halo_style.row("moments over flow matching", widths(from_moments) / learnt),
        halo_style.row("*the paper's flow matching*", paper["flow matching"]),
        halo_style.row("*the paper's moments*", paper["moments"]),
        *(
            halo_style.row(f"{name}: rms z-score", each, ".2f")
            for name, each in z.items()
        ),
    ],
)

# %% tags=["remove-cell"]
page.quote(
    limit=halo_style.listed(limit, ".2g"),
    limit_change=np.abs(changed / changed[0] - 1).max(),
    n_catalogues=len(peaks["flow matching"].centres),
    ratios=halo_style.listed(learnt / limit),
    z_scores=halo_style.listed(z["flow matching"]),
    misfit=np.median(peaks["flow matching"].misfits),
    paper_tighter=halo_style.listed((limit / paper["flow matching"])[:2], ".1f"),
)

# %% [markdown]
# The paper's flow finds the two masses {glue:text}`paper_tighter` times more tightly than this model's exact limit allows.
# Its live haloes may truly hold more information, as they have a self-gravitating wake. Or its network may claim more than
# they hold: noise in a learnt density's dependence on $\theta$ narrows a posterior, and one catalogue cannot show that.
# The z-scores above are the test for it.
#
# ## Answer
#
# **At best, 5,000 stars fix $M_\mathrm{MW}$, $M_\mathrm{LMC}$, $c$ and $q$ to {glue:text}`limit`,** in the table's units.
# That limit moves by at most {glue:text}`limit_change:.1%` with the numerical steps. The flow's widths are
# {glue:text}`ratios` times the limit. Over {glue:text}`n_catalogues` of the example catalogues its errors are {glue:text}`z_scores`
# of its own widths, rms; one would be ideal. A quadratic fits its log likelihood to {glue:text}`misfit:.2f` nats.
# The flow is saved in `halo/flow`.
