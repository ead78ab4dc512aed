# %% [markdown]
# # Simulation
#
# *What does the LMC do to the halo, and how does that depend on the two galaxies?* This stage draws halo stars from a
# restricted N-body model: a rigid Milky Way and LMC on a two-body orbit with friction, and test particles between them.
# It leaves out the wake's self-gravity, the LMC's stripping and the disc's response; [the model](model.md) has the rest.

# %% tags=["parameters"]
profile = "laptop"
halo_seed = 0
halodance = None  # a folder of HaloDance's snapshots

# %% tags=["hide-cell"]
from dataclasses import replace

import numpy as np

from helpers import halo, page
from helpers.halo import datasets, sky, stationarity
from helpers.halo.campaign import Campaign
from helpers.halo.model import frame
from helpers.halo.summaries import moments
from helpers.pipeline.run import Run
from helpers.plots import halo_style, haloes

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
page.preview(halo.simulate(galaxy, n_stars=5_000, seed=halo_seed))

# %% [markdown]
# ## Many galaxies
#
# Lay a Latin hypercube over the paper's ranges, and keep the galaxies whose LMC is on its first infall. Each gets one
# catalogue. The `example` catalogues are all of one galaxy, the *pivot*, at which later stages make their forecasts.

# %%
campaign = Campaign(settings["catalogues"], halo_seed, halodance=halodance)
datasets.store_catalogues(run, campaign)
setup = datasets.load_setup(run)

# %% tags=["hide-input"]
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
sources = {True: "HaloDance", False: "the model"}
page.table(
    ["Split", "Haloes", "Catalogues", "From"],
    [
        (
            f"`{k}`",
            role,
            f"{campaign.sizes[k]:,}",
            sources[k in setup.from_snapshots],
        )
        for k, role in roles.items()
    ],
)
page.show(
    haloes.infall(
        galaxy.theta,
        replace(galaxy, mw_mass=1.8e12).theta,
        campaign.thetas("training"),
    ),
    "Left: the LMC's past. A heavy Milky Way has met it before; the simulation starts at the dashed line. "
    "Right: the training galaxies. Heavy ones survive the first-infall cut only in part of the box.",
)

# %% [markdown]
# ## The wake and the reflex
#
# Pool the example catalogues, and map their middle shell.

# %%
stars = np.hstack(datasets.load_split(run, "example")[1])
maps = sky.star_maps(stars, sky.Pixels(14, 28))
rms = sky.velocity_rms(stars)

# %% tags=["hide-input"]
page.show(
    haloes.wake(haloes.smoothed(maps, 0.6), setup.pivot),
    "The star is the LMC today, and the line its past track. Stars pile up along that track: the wake. The inner "
    "Galaxy has also been pulled south, so the outer halo seems to drift north: the reflex dipole in $v_r$ and $v_b$.",
)
page.table(
    ["Shell [kpc]", *moments.NAMES],
    [
        halo_style.row(f"{inner:g} to {inner + 30:g}", values, ".1f")
        for inner, values in zip(
            frame.EDGES, moments.moments(stars).reshape(3, 5), strict=False
        )
    ],
)

# %% [markdown]
# ## Is the halo stationary?
#
# A halo that is out of equilibrium mixes by itself, and that would read as signal. So run the model with no LMC, at the
# ends of the range of $q$, isotropic and with the paper's radial anisotropy $\beta$.

# %%
round_to_long = [replace(galaxy, flattening=q) for q in (0.5, 1.0, 1.5)]
isolated = {
    each: stationarity.in_isolation(each, settings["drift_tracers"], halo_seed)
    for flattened in round_to_long
    for each in (flattened, flattened.radial())
}
drifts = np.array([start.drift(end) for start, end in isolated.values()])

# %% [markdown]
# The table gives the shape and the anisotropy that the tracers really have at 60 to 90 kpc, and the worst drift in any shell.
# To hold a flattened shape in a rounder potential, they must move faster or slower in longitude than in latitude.

# %% tags=["hide-input"]
asked_and_found = ["$q$ asked", r"$\beta$ asked", "$q$", r"$\beta$"]
page.table(
    [
        *asked_and_found,
        r"$\sigma_l/\sigma_b$",
        "Drift: density",
        "shape",
        "dispersion",
    ],
    [
        [
            *halo_style.row(
                f"{each.flattening:g}",
                (each.beta(75.0), start.flattening[1], start.beta[1]),
                "z.2f",
            ),
            f"{start.dispersions[2, 1] / start.dispersions[1, 1]:.2f}",
            *(f"{value:.1%}" for value in drift),
        ]
        for (each, (start, _)), drift in zip(isolated.items(), drifts, strict=True)
    ],
)

# %% tags=["remove-cell"]
page.quote(
    rms=halo_style.listed(rms, ".1f"),
    paper_rms=halo_style.listed(halo_style.PAPER["sky_rms"], ".1f"),
    worst_drift=drifts.max(),
    noise=np.sqrt(2 / min(start.counts.min() for start, _ in isolated.values())),
    share=setup.prior.share,
    n_catalogues=sum(campaign.sizes.values()),
)

# %% [markdown]
# ## Answer
#
# **The LMC leaves a dipole in the velocities and a wake in the density.** At 60 to 90 kpc the mean $v_r$, $v_b$ and $v_l$ vary over
# the sky by {glue:text}`rms` km/s rms; the paper has {glue:text}`paper_rms`. With no LMC, nothing drifts by more than
# {glue:text}`worst_drift:.1%` in 2 Gyr, where shot noise alone is up to {glue:text}`noise:.1%` rms.
# First infalls fill {glue:text}`share:.0%` of the box. The {glue:text}`n_catalogues:,` catalogues are saved in `halo/catalogues`.
