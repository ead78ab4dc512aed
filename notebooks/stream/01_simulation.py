# %% [markdown]
# # Simulation
#
# *What does a dark subhalo do to a stream?* This stage builds the model of the ATLAS-Aliqa Uma (AAU)
# stream, strikes it, and draws the impacts that the later stages learn from. It reads nothing.

# %% tags=["parameters"]
profile = None  # None takes the one that was built last
T_a = 0.25  # when the subhalo passed, Gyr ago
phi_a = -4.0  # where: its azimuth from the progenitor, deg
n_stars = 12_000  # in each stream
seed = 1

# %%
import timeit
from dataclasses import replace

import matplotlib.pyplot as plt
import numpy as np

from helpers import page, plots, stream
from helpers.pipeline import Run

run = Run(profile)

# %% [markdown]
# ## The model
#
# - **The Milky Way** has four discs, a bulge and a spherical dark halo ([McMillan 2017](https://ui.adsabs.harvard.edu/abs/2017MNRAS.465...76M);
#   [Shipp et al. 2021](https://arxiv.org/abs/2107.13004)). It is rigid, and falls freely towards the LMC.
# - **The LMC** is a Hernquist sphere, slowed by dynamical friction.
# - **The progenitor** is a Plummer sphere that ends where [Li et al. 2021](https://ui.adsabs.harvard.edu/abs/2021ApJ...911..149L) place it.
#   It dissolves steadily, and has just gone today.
# - **Stars** leave through its two Lagrange points, in bursts about each pericentre ([Erkal et al. 2019](https://arxiv.org/abs/1812.08192)),
#   and go on feeling its pull.
# - **The subhalo** is a Plummer sphere on an orbit of its own. It acts the whole time, so the progenitor
#   is rewound past it and the stream is sprayed afresh for every impact.
#
# Each is an object. Change any of them here, and the later stages follow.

# %%
galaxy = stream.Galaxy(lmc=stream.LMC(mass=1.5e11))
model = replace(stream.AAU, galaxy=galaxy, impact_time=T_a, impact_azimuth=phi_a)
impact = stream.Impact(mass=1e7, radius=0.3, w_perp=35, w_par=-10, b=0.1, alpha=250)
paths = stream.orbits(impact, model)

# %% [markdown]
# That impact is the paper's *mock AAU*, chosen to mimic the real stream's kink. The
# [encounter's diagram](../../book/stream/method.md) shows what its parameters mean. Its subhalo is slow relative to the
# stream, so the two have similar orbits.

# %% tags=["hide-input"]
figure, axis = plt.subplots(figsize=(7.4, 2.7))
for name in (name for name in paths if name != "time"):
    distances = np.linalg.norm(paths[name], axis=1)
    axis.semilogy(paths["time"], distances, label=name.replace("lmc", "LMC"))
axis.axvline(-model.impact_time, **plots.GUIDE, label="impact")
axis.set(xlabel="time from today [Gyr]", xlim=(-model.age, 0))
axis.set_ylabel("Galactocentric distance [kpc]")
axis.yaxis.set_major_formatter("{x:g}")
figure.legend(loc="outside upper center", ncols=4)
page.show(
    figure,
    f"The progenitor starts with {model.mass:,.0f} M☉, and sheds stars at each dip of its orbit. The subhalo meets the "
    "stream at the dashed line, and the LMC comes close only at the end.",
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
figure, axis = plt.subplots(figsize=(7.4, 2.5))
plots.draw_sky(axis, stars, unperturbed, model)
page.show(
    figure,
    "The mock AAU (blue) over the unperturbed stream (grey). Stars on either side of the impact were "
    "pulled towards it, and have since drifted apart into a kink.",
)

# %% [markdown]
# In a live notebook (`make lab`), sliders here redraw the stream as you change the impact.


# %% tags=["hide-input"]
def redraw(**numbers):
    hit = stream.simulate(stream.Impact(**numbers), 5000, 0, model=model)
    figure, axis = plt.subplots(figsize=(7.4, 2.8))
    plots.draw_sky(axis, hit, unperturbed, model)
    axis.update_datalim([[0, -2], [0, 3]])  # steady, until a kick needs more room
    axis.autoscale(axis="y")
    page.show(figure, "The stream after this impact, over the unperturbed one.")


if page.is_live():
    import ipywidgets

    box, sliders = stream.PRIOR, {}
    for name, low, high in zip(box.names, box.low, box.high, strict=True):
        logarithmic = name in ("mass", "radius")
        kind = ipywidgets.FloatLogSlider if logarithmic else ipywidgets.FloatSlider
        ends = dict(min=low, max=high, step=(high - low) / 200)
        sliders[name] = kind(getattr(impact, name), continuous_update=False, **ends)
    ipywidgets.interact(redraw, **sliders)

# %% [markdown]
# ## Impacts to learn from
#
# The prior is uniform in each of these ranges, and in the logarithms of the first two (the paper's Table 1). It covers every direction $\alpha$.

# %%
prior = stream.Prior(
    mass=(1e6, 1e8),  # Msun
    radius=(0.1, 1),  # kpc
    w_perp=(-100, 100),  # km/s
    w_par=(-100, 100),  # km/s
    b=(0, 3),  # kpc
)

# %% [markdown]
# A *campaign* takes each stream's impact and stars from a generator that is keyed by the seed, the split and the stream's
# own index. So every stream has fresh stars, no two splits overlap, and any stream can be remade at will.

# %%
campaign = stream.Campaign(model, prior, n_stars, seed)
impacts = [campaign.impact("training", k) for k in range(12)]
examples = [campaign.stars("training", k) for k in range(12)]

# %% tags=["hide-input"]
figure, axes = plt.subplots(4, 3, figsize=(7.4, 5.4), sharex=True)
for axis, example, hit in zip(axes.flat, examples, impacts, strict=True):
    plots.dots(axis, *example[:2, :4000])
    mass, speed = np.log10(hit.mass), np.hypot(hit.w_perp, hit.w_par)
    title = (
        rf"$10^{{{mass:.1f}}}\,M_\odot$, {speed:.0f} km/s, $b$ = {hit.b:.1f} kpc"
    )
    axis.set_title(title, fontsize=8)
    axis.set_xlim(*model.window)
figure.supxlabel(plots.label("phi1"), fontsize="medium")
figure.supylabel(plots.label("phi2"), fontsize="medium")
page.show(
    figure,
    "The first training streams. Most impacts leave a bend that is hard to see; it takes a heavy, slow or "
    "close one to stand out.",
)

# %% [markdown]
# So the later stages need only the campaign itself, and the number of streams in each split. The impacts and these examples are
# stored beside it, for use outside the book.


# %%
def record(campaign, sizes, examples, folder):
    thetas = {
        split: [campaign.theta(split, k) for k in range(size)]
        for split, size in sizes.items()
    }
    np.savez(folder / "theta.npz", **thetas)
    np.savez(folder / "examples.npz", **{str(k): e for k, e in enumerate(examples)})
    return campaign, sizes


sizes = run.settings["stream"]["streams"]
run.step("stream/simulation", record, campaign, sizes, examples)
seconds = timeit.repeat(
    lambda: stream.simulate(impact, n_stars, model=model), number=1, repeat=20
)

# %% [markdown]
# ## Answer

# %% tags=["remove-input"]
inside = len(stream.observe(stars, "ideal_6d"))
folder = run.current("stream/simulation").folder.relative_to(run.root)
page.say(f"""A subhalo bends the stream's track, by an amount that ranges from imperceptible to violent. A stream of
{n_stars:,} stars, {inside:,} of them inside the observed window, took {1e3 * min(seconds):.0f} ms here;
[the simulator's page](../../book/stream/simulator.md) explains how.

The campaign has {sizes["training"]:,} training, {sizes["validation"]:,} validation and {sizes["test"]:,} test impacts, saved in `{folder}`.""")
