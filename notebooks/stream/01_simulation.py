# %% [markdown]
# # Simulation
#
# *What does a dark subhalo do to a stream?* This stage builds the model of the ATLAS-Aliqa Uma (AAU)
# stream, strikes it, and draws the impacts that the later stages learn from. It reads nothing.

# %% tags=["parameters"]
profile = "laptop"
T_a = 0.25  # when the subhalo passed, Gyr ago
phi_a = -4.0  # where: its azimuth from the progenitor, deg
n_stars = 12_000  # in each stream
seed = 1

# %% tags=["hide-cell"]
import timeit
from dataclasses import replace

from IPython.display import display

from helpers import page, stream
from helpers.dynamics import galaxy
from helpers.pipeline.run import Run
from helpers.plots import stream_style, streams
from helpers.stream import datasets
from helpers.stream.campaign import Campaign

run = Run(profile)

# %% [markdown]
# ## The model
#
# - **The Milky Way** has four discs, a bulge and a spherical dark halo {cite:p}`mcmillan2017,shipp2021`.
#   It is rigid, and falls freely towards the LMC.
# - **The LMC** is a Hernquist sphere of {glue:text}`lmc_mass:.1f` × 10¹¹ M☉, slowed by dynamical friction.
# - **The progenitor** is a Plummer sphere that ends where {cite:t}`li2021` place it. It starts with
#   {glue:text}`mass:,.0f` M☉ and dissolves steadily over {glue:text}`age:g` Gyr.
# - **Stars** leave through its two Lagrange points, in bursts about each pericentre {cite:p}`erkal2019`,
#   and go on feeling its pull.
# - **The subhalo** is a Plummer sphere on an orbit of its own. It acts the whole time, so the progenitor
#   is rewound past it and the stream is sprayed afresh for every impact.
#
# All that is particular to AAU is data, including the impact's time and place.

# %%
model = replace(stream.AAU, impact_time=T_a, impact_azimuth=phi_a)
impact = stream.Impact(mass=1e7, radius=0.3, w_perp=35, w_par=-10, b=0.1, alpha=250)

# %% [markdown]
# That impact is the paper's *mock AAU*, chosen to mimic the real stream's kink. The
# [encounter's diagram](method.md) shows what its parameters mean. Its subhalo is slow relative to the
# stream, so the two have similar orbits.

# %% tags=["hide-input"]
page.show(
    streams.orbits(impact, model),
    "The progenitor sheds stars at each dip of its orbit. The subhalo meets the stream at the dashed line, "
    "and the LMC comes close only at the end.",
)

# %% [markdown]
# ## The kink
#
# Spray the stream twice, with the subhalo and without it.

# %%
stars = stream.simulate(impact, n_stars, seed, model=model)
unperturbed = stream.simulate(None, n_stars, seed, model=model)
page.preview(stars)

# %% tags=["hide-input"]
page.show(
    streams.sky(stars, unperturbed, model),
    "The mock AAU (blue) over the unperturbed stream (grey). Stars on either side of the impact were "
    "pulled towards it, and have since drifted apart into a kink.",
)

# %% [markdown]
# In a live notebook (`make lab`), sliders here redraw the stream as you change the impact.

# %% tags=["remove-cell"]
if page.is_live():
    from helpers.stream.sliders import sliders

    display(sliders(impact, model))

# %% [markdown]
# ## Impacts to learn from
#
# The prior is uniform in each of these ranges (the paper's Table 1).

# %% tags=["hide-input"]
prior = stream.PRIOR
page.table(
    ["Parameter", "From", "To", "Mock AAU"],
    [
        (label, f"{low:g}", f"{high:g}", f"{value:.3g}")
        for label, low, high, value in zip(
            stream_style.PARAMETERS,
            prior.low,
            prior.high,
            impact.theta,
            strict=True,
        )
    ],
)

# %% [markdown]
# Each simulation takes its impact and its stars from a random stream keyed by the seed, the split and its
# own index. So every simulation has fresh stars, no two splits overlap, and any stream can be remade at
# will. Only the impacts and a few example streams need to be stored.

# %%
campaign = Campaign(run.settings["stream"]["streams"], seed, n_stars, model, prior)
result = datasets.store_campaign(run, campaign)

# %% tags=["hide-input"]
examples = datasets.load_example_streams(run)
page.show(
    streams.gallery(
        examples,
        [campaign.impact("training", k) for k in range(len(examples))],
        model,
    ),
    "The first training streams. Most impacts leave a bend that is hard to see; it takes a heavy, slow or "
    "close one to stand out.",
)

# %% tags=["remove-cell"]
seconds = min(
    timeit.repeat(
        lambda: stream.simulate(impact, n_stars, model=model), number=1, repeat=20
    )
)
inside = len(stream.observe(stars, "ideal_6d"))
page.quote(
    lmc_mass=galaxy.LMC_MASS / 1e11,
    mass=model.mass,
    age=model.age,
    n_stars=n_stars,
    inside=inside,
)
page.quote(
    milliseconds=1e3 * seconds,
    folder=str(result.folder.relative_to(run.root)),
    **campaign.sizes,
)

# %% [markdown]
# ## Answer
#
# A subhalo bends the stream's track, by an amount that ranges from imperceptible to violent. A stream of
# {glue:text}`n_stars:,` stars, {glue:text}`inside:,` of them inside the observed window, took
# {glue:text}`milliseconds:.0f` ms here; [the simulator's page](simulator.md) explains how.
#
# The campaign has {glue:text}`training:,` training, {glue:text}`validation:,` validation and
# {glue:text}`test:,` test impacts, saved in {glue:text}`folder`.
