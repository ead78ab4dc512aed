# %% [markdown]
# # Compression
#
# *Which few sums of the coefficients carry the information, and where on the sky does it lie?* This stage makes one
# summary for each parameter, first as the paper does and then in a better way. It reads the scored stars at the pivot.

# %% tags=["parameters"]
profile = None  # None takes the one that was built last
n_max = 30  # the radial orders that are kept

# %%
import matplotlib.pyplot as plt
import numpy as np
from scipy.linalg import subspace_angles

from helpers import halo, page, plots
from helpers.inference import Realisations, widths
from helpers.pipeline import Run

run = Run(profile)
settings, design = run.settings["halo"], run.load("halo/design")
scored, local = run.load("halo/scores"), run.load("halo/local")
splits = ("training", "validation", "test", "example", "radial")
catalogues = {split: run.load(f"halo/catalogues/{split}") for split in splits}

# %% [markdown]
# ## MOPED
#
# MOPED ([Heavens et al. 2000](https://arxiv.org/abs/astro-ph/9911102)) weighs each coefficient by how its mean answers to a parameter, over its variance. It then
# makes each summary orthogonal to those before it. Like the paper, it here takes the coefficients to be uncorrelated.

# %%
basis = halo.Basis(l_max=5, n_max=40)
moped = halo.Moped.measure(basis, scored)
compression = moped.compression(n_max)

# %% [markdown]
# Try every number of radial orders, on catalogues that had no part in setting the weights.

# %%
orders = np.unique([*range(5, 41, 5), n_max])
joined = halo.Compression.joined([moped.compression(order) for order in orders])
every = Realisations.gather(
    local.read("catalogues", "theta"), local.read("catalogues", "stars", joined)
)
by_order = [every.of(slice(4 * k, 4 * k + 4)) for k in range(len(orders))]
fishers = np.array([each.fisher() for each in by_order])

ours = by_order[list(orders).index(n_max)]
response = ours.derivatives.T * widths(ours.fisher()) / ours.central.std(0)[:, None]

# %% tags=["hide-input"]
symbols = plots.HALO_SYMBOLS[:4]
figure, axis = plt.subplots(figsize=(4.2, 3.4))
limit = 1.6 * np.abs(response).max()
axis.imshow(response, cmap="RdBu_r", vmin=-limit, vmax=limit)
for (i, j), value in np.ndenumerate(response):
    axis.text(j, i, f"{value:z.2f}", ha="center", va="center")
axis.set_xticks(range(4), symbols)
axis.set_yticks(range(4), symbols)
axis.set(xlabel="parameter shifted", ylabel="MOPED summary")
page.show(
    figure,
    "How far each summary moves, in units of its scatter, when a parameter moves "
    "by its forecast width (the paper's Figure 6). Each follows its own "
    "parameter; the first also feels the others, since nothing was taken out of "
    "it.",
)

# %% tags=["hide-input"]
figure, axis = plt.subplots(figsize=(5.8, 3.2))
curves = np.column_stack([widths(fishers), np.abs(np.linalg.det(fishers)) ** -0.5])
curves /= curves[orders >= 30].mean(axis=0)
axis.plot(orders, curves[:, :4], "o-", markersize=3, label=symbols)
axis.plot(orders, curves[:, 4], "ks--", markersize=3, label="volume")
axis.set(xlabel=r"$n_\mathrm{max}$", ylabel="width or volume, over its plateau")
axis.legend()
page.show(
    figure,
    "Forecasts against the number of radial orders (Figure 7). The signal is "
    "smooth in radius, so a few orders hold it. More add noise, which MOPED "
    "cannot cancel; the book keeps the paper's number, to compare with it.",
)

# %% [markdown]
# ## Do the weights hold across the prior?
#
# Make MOPED again at other galaxies, the *anchors*, and compare its directions with the pivot's.


# %%
def directions_at(anchors, model, n_stars, seed):
    found = []
    for k, theta in enumerate(anchors):
        stars = halo.Scored.draw(model, theta, n_stars, [seed, 103, k])
        found.append(halo.Moped.measure(basis, stars).directions(n_max))
    return np.reshape(found, (len(anchors), 4, -1))


rng = np.random.default_rng([design["seed"], 102])
anchors = design["prior"].sample(rng, (settings["anchors"],))
model = run.load("halo/flow") if design["n_body"] else halo.Exact()
n_scored, seed = settings["anchor_stars"], design["seed"]
there = run.step("halo/anchors", directions_at, anchors, model, n_scored, seed)

here = moped.directions(n_max).reshape(4, -1)
cosines = np.abs((here * there).sum(axis=2))
angles = np.degrees([subspace_angles(here.T, each.T) for each in there])

# %% tags=["hide-input"]
page.table(
    [
        *plots.HALO_LABELS[:4],
        *(f"cosine, {s}" for s in symbols),
        "Principal angles",
    ],
    [
        [
            *(f"{value:.2f}" for value in (*anchor, *cosine)),
            f"{angle.min():.0f}° to {angle.max():.0f}°",
        ]
        for anchor, cosine, angle in zip(anchors, cosines, angles, strict=True)
    ],
)

# %% [markdown]
# ## Where the information lies
#
# The expansion and the compression are both linear, so a summary is a mean of contributions from single stars. Split each
# contribution into ten parts: the density's monopole, its dipole and the rest; $v_r$, $v_b$ and $v_l$; their squares; and
# the cross terms such as $v_r v_b$.


# %%
def contributions(compression, stars):
    """Shape (summaries, 10, stars)."""
    basis, (i, j) = compression.basis, np.triu_indices(3)
    radial = -basis.at(basis.potentials, halo.radii(stars))
    by_degree = basis.fields(compression.weights, radial, stars[:3])
    weights = by_degree.sum(axis=0)
    axes, v = halo.spherical_axes(stars), halo.spherical_velocities(stars)

    density = np.stack([*by_degree[:2, :, 0], by_degree[2:, :, 0].sum(axis=0)], 1)
    momentum = np.einsum("kin,ain->kan", weights[:, 1:4], axes) * v
    squares = (
        np.einsum("kpn,apn->kan", weights[:, 4:], axes[:, i] * axes[:, j]) * v**2
    )
    second = (weights[:, 4:] * stars[3 + i] * stars[3 + j]).sum(axis=1)
    cross = (second - squares.sum(axis=1))[:, None]
    return np.concatenate([density, momentum, squares, cross], axis=1)


# %%
stars = np.hstack(catalogues["example"].read("catalogues", "stars"))
stars = halo.within(stars, *halo.MAPPED)[:, :60_000]
parts = contributions(compression, stars)[:, :9]
maps = np.array([halo.Pixels(12, 24).means(stars, each) for each in parts])
shares = np.abs(parts).sum(axis=2) / np.abs(parts).sum(axis=(1, 2))[:, None]

# %% tags=["hide-input"]
names = [rf"density, $\ell {which}$" for which in ("= 0", "= 1", r"\geq 2")]
names += [f"$v_{axis}{power}$" for power in ("", "^2") for axis in "rbl"]
scaled = maps / np.abs(maps).max(axis=(1, 2, 3), keepdims=True)
blurred = plots.smoothed(scaled).swapaxes(0, 1)
first = np.array([blurred[:3].sum(axis=0), *blurred[3:6]])
page.show(
    plots.sky_grid(first, ["density", *names[3:6]], symbols, by_row=False),
    "A star's mean contribution to each summary (columns) through density and "
    "velocity (rows), at 60 to 90 kpc and in arbitrary units (Figure 8). The "
    "LMC's summary follows the reflex dipole and the wake; that of $q$ is a "
    "quadrupole.",
)
page.show(
    plots.sky_grid(blurred[6:], names[6:], symbols, by_row=False),
    "The same for the second moments (Figure 9). The Milky Way's mass is read "
    "from the dispersion all over the sky, and the concentration takes it with "
    "the other sign.",
)
page.table(
    ["Table 3: share of", *symbols],
    [plots.row(*pair, ".0%") for pair in zip(names, shares.T, strict=True)],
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
def both_compressions(scored):
    modes = halo.SmoothModes(basis, n_max)
    return {"MOPED": compression, "score": modes.compression(modes.regress(scored))}


weights = run.step("halo/weights", both_compressions, scored)

# %% [markdown]
# Now summarise every catalogue in four ways: by the moments, by MOPED, by the two together, and by the score summaries.


# %%
def summarise(datasets, weights):
    """For each kind of summary and each split, the parameters and the summaries."""
    both = halo.Compression.joined([weights["MOPED"], weights["score"]])
    kinds = {
        "moments": slice(0, 15),
        "MOPED": slice(15, 19),
        "joint": slice(0, 19),
        "score": slice(19, 23),
    }
    found = {kind: {} for kind in kinds}
    for split, dataset in datasets.items():
        theta = dataset.read("catalogues", "theta")[:, :4]
        values = dataset.read(
            "catalogues", "stars", lambda s: [*halo.moments(s), *both(s)]
        )
        for kind, columns in kinds.items():
            found[kind][split] = theta, values[:, columns]
    return found


datasets = catalogues | {"local": local}
summaries = run.step("halo/summaries", summarise, datasets, weights)
forecasts = {
    kind: widths(Realisations.gather(*summaries[kind]["local"]).fisher())
    for kind in weights
}

# %% [markdown]
# ## Answer

# %% tags=["remove-input"]
gain = plots.listed(forecasts["MOPED"] / forecasts["score"])
page.say(
    f"**Four sums stand for {compression.weights[0].size:,} coefficients.** The "
    f"Milky Way's draws {shares[0, 6:].sum():.0%} of its weight from second "
    f"moments, and the LMC's {shares[1, 3:6].sum():.0%} from mean velocities. The "
    f"forecast volume is least with {orders[np.linalg.det(fishers).argmax()]} "
    "radial orders. Elsewhere in the prior the four directions keep mean cosines "
    f"of {plots.listed(cosines.mean(axis=0))}. The score summaries are {gain} "
    "times tighter than MOPED's. Every catalogue's summaries are saved in "
    "`halo/summaries`."
)
