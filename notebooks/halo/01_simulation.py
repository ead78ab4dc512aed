# %% [markdown]
# # Simulation
#
# *What does the LMC do to the halo, and how does that depend on the two galaxies?* This stage draws halo stars from a
# restricted N-body model: a rigid Milky Way and LMC on a two-body orbit with friction, and test particles between them.
# It leaves out the wake's self-gravity, the LMC's stripping and the disc's response; [the model](../../book/halo/model.md) has the rest.

# %% tags=["parameters"]
profile = None  # None takes the one that was built last
halo_seed = 0
halodance = None  # a folder of HaloDance's snapshots

# %%
from dataclasses import replace
from itertools import pairwise

import matplotlib.pyplot as plt
import numpy as np
from scipy.stats import qmc

from helpers import dynamics, halo, page, plots
from helpers.pipeline import Run

run = Run(profile)
settings = run.settings["halo"]

# %% [markdown]
# ## One galaxy
#
# A galaxy is four numbers: the two masses, and the concentration $c$ and flattening $q$ of the Milky Way's halo.
# These are the paper's fiducial ones. A catalogue is the positions and velocities of stars 30 to 120 kpc from the centre.

# %%
galaxy = halo.Galaxy(
    mw_mass=0.7e12, lmc_mass=1.5e11, concentration=9.415, flattening=1.0
)
n_stars = 5_000
page.preview(halo.simulate(galaxy, n_stars, seed=halo_seed))

# %% [markdown]
# ## Many galaxies
#
# The prior is the paper's ranges, cut to the galaxies whose LMC is on its first infall. Training and testing take
# eight sets of galaxies, the *splits*, each with seeds of its own.

# %%
suite = halo.HaloDance(halodance) if halodance else None
prior = suite.prior if suite else halo.first_infall_prior()
sizes = settings["catalogues"]
roles = {
    "training": "isotropic, to train on",
    "validation": "isotropic, to choose weights",
    "test": "isotropic, held out",
    "example": "the pivot, held out",
    "radial": "the paper's radial anisotropy, held out",
    "peaked": r"a $\beta(r)$ that nothing trains on",
    "mixed": "any anisotropy, to train on",
    "mixed_validation": "any anisotropy, to choose weights",
}
seeds = {split: [halo_seed, k] for k, split in enumerate(roles)}

# %% [markdown]
# For each, lay a Latin hypercube over the whole box, and keep the first infalls. The `example` galaxies are all the one
# above, the *pivot*, at which later stages make their forecasts.


# %%
def hypercube(split):
    box = prior.with_anisotropy() if "mixed" in split else prior
    rng = np.random.default_rng(seeds[split])
    enough = int(1.1 * sizes[split] / box.share) + 100
    cube = qmc.LatinHypercube(len(box.low), seed=rng).random(enough)
    points = box.low + box.span * cube
    points = points[box.contains(points)]
    if not suite:  # the prior's edge is a smooth outline, and lets in a few others
        points = points[[halo.Galaxy.from_theta(t).first_infall for t in points]]
    return points[: sizes[split]]


theta = {split: hypercube(split) for split in roles}
theta["example"] = np.tile(galaxy.theta[:4], (sizes["example"], 1))
sources = dict.fromkeys(roles, halo.Exact())

# %% [markdown]
# Given [HaloDance's snapshots](../../book/halo/halodance.md), its runs stand in for the model in every split that they can.

# %%
rng = np.random.default_rng(seeds["example"])
n_body = suite.splits(galaxy.theta[:4], rng) if suite else {}
for split, runs in n_body.items():
    theta[split] = runs[np.arange(sizes[split]) * len(runs) // sizes[split]]
    sources[split] = suite

# %% [markdown]
# Two more parameters give the anisotropy $\beta$ of the stars' orbits at 60 kpc, and its slope. In the `peaked` haloes
# $\beta$ is 0.5 there, and falls to 0.3 at both edges of the shell.

# %%
pivot = theta["example"][0]
for split in ("training", "validation", "test", "example"):
    theta[split] = np.array([[*point, 0, 0] for point in theta[split]])
theta["radial"] = np.array(
    [halo.Galaxy.from_theta(point).radial().theta for point in theta["radial"]]
)
theta["peaked"] = np.array([[*point, 0.5, 0] for point in theta["peaked"]])
sources["peaked"] = halo.Exact(like=replace(galaxy, anisotropy_peak=0.2))

# %% [markdown]
# Draw one catalogue of each galaxy. Keep them, and the design behind them, for the later stages.

# %%
catalogues = {
    split: run.dataset(
        f"halo/catalogues/{split}",
        halo.Catalogues(sources[split], theta[split], n_stars, [*seeds[split], 1]),
        {"catalogues": len(theta[split])},
        shard_size=25,
    )
    for split in roles
}
design = {"prior": prior, "pivot": pivot, "n_stars": n_stars, "seed": halo_seed}
design = run.keep("halo/design", design | {"n_body": list(n_body)})

# %% tags=["hide-input"]
page.table(
    ["Split", "Haloes", "Catalogues", "From"],
    [
        (
            f"`{k}`",
            role,
            f"{len(theta[k]):,}",
            "HaloDance" if k in n_body else "the model",
        )
        for k, role in roles.items()
    ],
)

figure, (left, right) = plt.subplots(1, 2, figsize=(7.4, 3.0))
for each in (galaxy, replace(galaxy, mw_mass=1.8e12)):
    distance = halo.radii(each.lmc_orbit(5))
    name = "first infall" if each.first_infall else "a second passage"
    label = rf"{name}, ${each.mw_mass / 1e12:.2g} \times 10^{{12}} M_\odot$"
    left.plot(np.linspace(0, -5, len(distance)), distance, label=label)
left.axvline(-halo.DURATION / dynamics.GYR, ymax=0.75, **plots.GUIDE)
left.set(xlabel="time [Gyr]", ylabel="the LMC's distance [kpc]")
left.set_ylim(0, 1.35 * left.get_ylim()[1])
left.legend(loc="upper right")
mass, _, c, q, *_ = theta["training"].T
dots = right.scatter(mass, c, c=q, s=4, cmap="viridis", linewidths=0)
right.set(xlabel=plots.HALO_LABELS[0], ylabel=plots.HALO_LABELS[2], xlim=(5, 20))
figure.colorbar(dots, label=plots.HALO_LABELS[3])
page.show(
    figure,
    "Left: the LMC's past. A heavy Milky Way has met it before; the simulation "
    "starts at the dashed line. Right: the training galaxies. Heavy ones survive "
    "the first-infall cut only in part of the box.",
)

# %% [markdown]
# ## The wake and the reflex
#
# Pool the example catalogues, and map their middle shell. To set its strength against the paper's, take the rms
# of each mean velocity over 96 pixels, less what shot noise adds.


# %%
def velocity_rms(stars):
    pixels, stars = halo.Pixels(8, 12), halo.within(stars, *halo.MAPPED)
    v = halo.spherical_velocities(stars)
    means = pixels.means(stars, v)
    variances = pixels.means(stars, v * v) - means**2
    noise = variances / np.maximum(pixels.counts(stars) - 1, 1)
    return np.sqrt((means**2 - noise).mean(axis=(1, 2)).clip(0))


# %%
stars = np.hstack(catalogues["example"].read("catalogues", "stars"))
rms, by_shell = velocity_rms(stars), halo.moments(stars).reshape(3, 5)

# %% tags=["hide-input"]
page.show(
    plots.wake(stars, halo.Galaxy.from_theta(pivot), blur=0.6),
    "The star is the LMC today, and the line its past track. Stars pile up along "
    "that track: the wake. The inner Galaxy has also been pulled south, so the "
    "outer halo seems to drift north: the reflex dipole in $v_r$ and $v_b$.",
)
page.table(
    ["Shell [kpc]", *halo.MOMENT_NAMES],
    [
        plots.row(f"{halo.EDGES[k]:g} to {halo.EDGES[k + 1]:g}", values, ".1f")
        for k, values in enumerate(by_shell)
    ],
)

# %% [markdown]
# ## Is the halo stationary?
#
# A halo that is out of equilibrium mixes by itself, and that would read as signal. In each shell, measure how many
# tracers there are, their flattening, and their three dispersions.


# %%
def flattening(tracers, inner, outer):
    """The axis ratio of the spheroidal shell whose own stars have that shape."""
    x, y, z = halo.within(tracers, inner / 2, 2 * outer)[:3].astype(float)
    flat2, z2, q = x * x + y * y, z * z, 1.0
    for _ in range(25):
        m2 = (flat2 + z2 / q**2) * q ** (2 / 3)
        inside = (inner**2 < m2) & (m2 < outer**2)
        q = np.sqrt(2 * (z2 @ inside) / (flat2 @ inside))
    return q


def structure(tracers):
    """A row for each shell: count, flattening, sigma_r, sigma_b and sigma_l."""
    rows = []
    for shell in pairwise(halo.EDGES):
        v = halo.spherical_velocities(halo.within(tracers, *shell).astype(float))
        dispersions = np.sqrt((v * v).mean(axis=1))
        rows.append([v.shape[1], flattening(tracers, *shell), *dispersions])
    return np.array(rows)


def in_isolation(galaxy, n_tracers, seed):
    """The structure at the start of a run with no LMC, and at its end."""
    tracers = halo.Tracers(replace(galaxy, lmc_mass=0))
    start = tracers.initial(n_tracers, np.random.default_rng(seed))
    return structure(start), structure(tracers.run(start))


# %% [markdown]
# Run the model with no LMC, at the ends of the range of $q$, isotropic and with the paper's radial anisotropy.

# %%
shapes = [replace(galaxy, flattening=q) for q in (0.5, 1.0, 1.5)]
tried = [each for shape in shapes for each in (shape, shape.radial())]
starts, ends = np.stack(
    [in_isolation(each, settings["drift_tracers"], halo_seed) for each in tried], 1
)
drifts = np.abs(ends / starts - 1).max(axis=1)

# %% [markdown]
# The table gives the shape and the anisotropy that the tracers really have at 60 to 90 kpc, and the worst drift in any shell.
# To hold a flattened shape in a rounder potential, they must move faster or slower in longitude than in latitude.

# %% tags=["hide-input"]
rows = []
for each, middle, drift in zip(tried, starts[:, 1], drifts, strict=True):
    _, q, sigma_r, sigma_b, sigma_l = middle
    found = each.beta(75.0), q, 1 - (sigma_b / sigma_r) ** 2, sigma_l / sigma_b
    worst = (f"{value:.1%}" for value in (*drift[:2], drift[2:].max()))
    rows.append([*plots.row(f"{each.flattening:g}", found, "z.2f"), *worst])
header = ["$q$ asked", r"$\beta$ asked", "$q$", r"$\beta$", r"$\sigma_l/\sigma_b$"]
page.table([*header, "Drift: density", "shape", "dispersion"], rows)

# %% [markdown]
# ## Answer

# %% tags=["remove-input"]
page.say(
    "**The LMC leaves a dipole in the velocities and a wake in the density.** At "
    "60 to 90 kpc the mean $v_r$, $v_b$ and $v_l$ vary over the sky by "
    f"{plots.listed(rms, '.1f')} km/s rms; the paper has "
    f"{plots.listed(halo.PAPER['sky_rms'], '.1f')}. With no LMC, nothing drifts "
    f"by more than {drifts.max():.1%} in 2 Gyr, where shot noise alone is up to "
    f"{np.sqrt(2 / starts[..., 0].min()):.1%} rms. First infalls fill "
    f"{prior.share:.0%} of the box. The {sum(map(len, theta.values())):,} "
    "catalogues are saved in `halo/catalogues`."
)
