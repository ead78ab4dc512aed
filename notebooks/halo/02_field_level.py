# %% [markdown]
# # The field-level likelihood
#
# *How much can a catalogue tell, if nothing in it is thrown away?* Stars are independent, so a catalogue's likelihood
# is the product of each star's density $p(x\,|\,\theta)$. The paper learns that density by flow matching.
# In the book's model it is also known exactly, which shows what the network misses.

# %% tags=["parameters"]
profile = None  # None takes the one that was built last
flow_seed = 0

# %%
from functools import partial
from itertools import chain, combinations

import numpy as np

from helpers import halo, page, plots
from helpers.inference import Realisations, Schedule, widths
from helpers.pipeline import Run, gather

run = Run(profile)
settings, design = run.settings["halo"], run.load("halo/design")
pivot, n_stars = design["pivot"], design["n_stars"]
training = run.load("halo/catalogues/training")
validation = run.load("halo/catalogues/validation")
examples = run.load("halo/catalogues/example").read("catalogues", "stars")
rng = np.random.default_rng(flow_seed)

# %% [markdown]
# ## Training
#
# Join each training star to a draw of Gaussian noise by a path, and teach a network the paths' mean velocity, given the
# galaxy ([Lipman et al. 2023](https://arxiv.org/abs/2210.02747)). Following that velocity turns noise into stars.
# The likelihood is wanted near the pivot, so galaxies near it give more of their stars.


# %%
def near_the_pivot(dataset):
    theta = dataset.read("catalogues", "theta")
    offsets = np.log(theta[:, :4] / pivot) / [0.35, 0.45, 0.4, 0.25]
    shares = np.exp(-(offsets**2).sum(axis=1) / 2) + 0.1
    catalogues = chain.from_iterable(dataset.shards("catalogues", "stars"))
    for point, stars, share in zip(theta, catalogues, shares, strict=True):
        yield point, stars[:, : round(share * n_stars)]


def train_flow(training, validation, schedule, seed, folder):
    stars = near_the_pivot(training), near_the_pivot(validation)
    return halo.FieldLikelihood.fit(
        *stars, schedule, seed, folder / "checkpoint.pt"
    )


# %%
schedule = Schedule(
    settings["flow_steps"], batch_size=4096, learning_rate=4e-3, weight_decay=0.01
)
flow = run.train("halo/flow", train_flow, training, validation, schedule, flow_seed)

held_out = np.hstack(examples)
noise = rng.standard_normal((held_out.shape[1], 6), np.float32)
on_the_way = [flow.push(noise, pivot, share) for share in (0, 0.5, 1)]

# %% tags=["hide-input"]
maps = [
    halo.star_maps(each, halo.Pixels(10, 20)) for each in (*on_the_way, held_out)
]
page.show(
    plots.sky_grid(
        np.array(maps).swapaxes(0, 1)[:3],
        ["density", "$v_r$ [km/s]", "$v_b$ [km/s]"],
        ["noise", "half way", "generated", "held out"],
    ),
    "The flow at the pivot, at 60 to 90 kpc (the paper's Figure 1). Featureless "
    "noise grows the wake and the reflex dipole of a galaxy that it was not "
    "trained on.",
)
page.show(
    plots.corners(
        {"held out": held_out.T, "generated": on_the_way[-1].T},
        ["0.5", plots.HALO_COLOURS["flow matching"]],
        None,
        [f"${x}$ [kpc]" for x in "xyz"] + [f"$v_{x}$ [km/s]" for x in "xyz"],
    ),
    "Generated and held-out stars, with 68% and 95% contours (Figure 2). The two "
    "should lie on top of each other.",
)

# %% [markdown]
# ## The exact limit
#
# By Liouville's theorem, a star's density today is that of the undisturbed halo at the start of its orbit. So run stars
# backwards, in galaxies a small step apart. The covariance of these *scores*, $\partial \ln p / \partial \theta$,
# is the Fisher matrix of the whole catalogue, and no summary can do better. HaloDance has no runs a step apart, so
# on its snapshots the flow scores the stars for the later stages, as it does in the paper.

# %%
exact = halo.Exact()
model = flow if design["n_body"] else exact
n_scored, seed = settings["scored_stars"], [design["seed"], 100]
scored = run.step("halo/scores", halo.Scored.draw, model, pivot, n_scored, seed)
if model is not exact:
    scored = halo.Scored.draw(exact, pivot, n_scored, seed)
fisher = run.keep("halo/exact_fisher", scored.fisher(n_stars))
limit = widths(fisher)

# %% [markdown]
# Orbits that the time step does not resolve would pass for information. So check that the limit stands when
# the finite difference or the time step changes, on one smaller set of stars.

# %%
some = exact.draw(pivot, n_scored // 10, rng).astype(float)
variants = {
    f"difference of {step:g}": halo.Scored.of(exact, some, pivot, step)
    for step in (1e-3, 1e-5, 1e-2)
}
finer = halo.Exact(refinement=2)
variants["half the time step"] = halo.Scored.of(finer, some, pivot, 1e-3)
changed = np.array([widths(each.fisher(n_stars)) for each in variants.values()])

# %% tags=["hide-input"]
page.table(
    ["Width with", *plots.HALO_LABELS[:4]],
    [plots.row(*pair, ".4g") for pair in zip(variants, changed, strict=True)],
)

# %% [markdown]
# ## Posteriors
#
# The flow gives a star's density by running it back to noise, and adding up the divergence on the way. The log
# likelihood is smooth in $\theta$, so a quadratic through 21 points about the pivot takes the place of the paper's grid.
# The exact Fisher matrix sets only the size and the shape of that stencil.


# %%
def stencil(d):
    """Points that fix a quadratic and leave some over, 1.5 from the origin."""
    axes = np.eye(d)
    diagonals = np.array([a + b for a, b in combinations(axes, 2)]) / np.sqrt(2)
    return 1.5 * np.array([np.zeros(d), *axes, *-axes, *diagonals, *-diagonals])


def find_peaks(log_likelihoods, near, fisher):
    """`log_likelihoods` takes points (p, d), and gives values (p, cases)."""
    d, root = len(near), np.linalg.cholesky(np.linalg.inv(fisher))
    x, (a, b), inverse = stencil(d), np.triu_indices(d), np.linalg.inv(root)
    terms = np.column_stack([np.ones(len(x)), x, x[:, a] * x[:, b]])
    values = log_likelihoods(near + x @ root.T)
    fit, squares, *_ = np.linalg.lstsq(terms, values - values[0])
    curvatures = np.zeros((values.shape[1], d, d))
    curvatures[:, a, b] = -fit[1 + d :].T
    curvatures += curvatures.mT
    offsets = np.linalg.solve(curvatures, fit[1 : 1 + d].T[..., None])[..., 0]
    return {
        "centres": near + offsets @ root.T,
        "curvatures": inverse.T @ curvatures @ inverse,
        "misfits": np.sqrt(squares / (len(x) - terms.shape[1])),
    }


# %% [markdown]
# Find the flow's peak for each of the first example catalogues, and the exact one if the model made them.


# %%
def log_likelihoods(model, catalogues, points):
    stars = np.hstack(catalogues)
    each = gather([partial(model.log_density, stars, t) for t in points], "points")
    each = np.reshape(each, (len(points), len(catalogues), -1))
    # Rarely, one of the points unbinds a star. That is no parabola: leave it out.
    return np.where(np.isfinite(each).all(axis=0), each, 0).sum(axis=2)


def peaks_of(models, catalogues):
    return {
        name: find_peaks(partial(log_likelihoods, each, catalogues), pivot, fisher)
        for name, each in models.items()
    }


# %%
models = {"flow matching": flow} | ({} if design["n_body"] else {"exact": exact})
peaks = run.step(
    "halo/peaks", peaks_of, models, examples[: settings["flow_catalogues"]]
)

found, z_scores = {}, {}
for name, each in peaks.items():
    sigmas = widths(each["curvatures"])
    found[name] = np.median(sigmas, axis=0)
    z_scores[name] = np.sqrt(np.mean(((each["centres"] - pivot) / sigmas) ** 2, 0))

# %% [markdown]
# For comparison, forecast what [the 15 velocity moments](03_basis.py) give, from catalogues at the pivot and a step to
# each side of it. The steps are several sigma, so that shot noise matters little. The later forecasts take the same catalogues.

# %%
steps = [0.08, 0.3, 0.2, 0.06]  # as shares of each parameter
points = Realisations.points(pivot, steps, **settings["realisations"])
make = halo.Catalogues(model, points, n_stars, [design["seed"], 101])
local = run.dataset("halo/local", make, {"catalogues": len(points)}, shard_size=25)

moments = local.read("catalogues", "stars", halo.moments)
from_moments = Realisations.gather(points, moments).fisher()

# %% tags=["hide-input"]
first = {
    k: (each["centres"][0], each["curvatures"][0]) for k, each in peaks.items()
}
page.show(
    plots.ellipses({"moments": (pivot, from_moments)} | first, pivot),
    f"Posteriors from one catalogue of {n_stars:,} stars, inside the moments' "
    "forecast (Figure 3). The contours hold 68% and 95%, and the truth is dashed.",
)
learnt, paper = found["flow matching"], halo.PAPER["widths"]
page.table(
    ["Table 1", *plots.HALO_LABELS[:4]],
    [
        *(plots.row(f"{k}: median width", each) for k, each in found.items()),
        plots.row("exact: Fisher width", limit),
        plots.row("moments: Fisher width", widths(from_moments)),
        plots.row("moments over flow matching", widths(from_moments) / learnt),
        plots.row("*the paper's flow matching*", paper["flow matching"]),
        plots.row("*the paper's moments*", paper["moments"]),
        *(plots.row(f"{k}: rms z-score", z, ".2f") for k, z in z_scores.items()),
    ],
)

# %% tags=["remove-input"]
tighter = plots.listed((limit / paper["flow matching"])[:2], ".1f")
page.say(
    f"The paper's flow finds the two masses {tighter} times more tightly than "
    "this model's exact limit allows. Its live haloes may truly hold more "
    "information, as they have a self-gravitating wake. Or its network may claim "
    "more than they hold: noise in a learnt density's dependence on $\\theta$ "
    "narrows a posterior, and one catalogue cannot show that. The z-scores above "
    "are the test for it."
)

# %% [markdown]
# ## Answer

# %% tags=["remove-input"]
misfits = peaks["flow matching"]["misfits"]
page.say(
    f"**At best, {n_stars:,} stars fix {plots.listed(plots.HALO_SYMBOLS[:4], '')} "
    f"to {plots.listed(limit, '.2g')},** in the table's units. That limit moves "
    f"by at most {np.abs(changed / changed[0] - 1).max():.1%} with the numerical "
    f"steps. The flow's widths are {plots.listed(learnt / limit)} times the "
    f"limit. Over {len(misfits)} of the example catalogues its errors are "
    f"{plots.listed(z_scores['flow matching'])} of its own widths, rms; one would "
    f"be ideal. A quadratic fits its log likelihood to {np.median(misfits):.2f} "
    "nats. The flow is saved in `halo/flow`."
)
