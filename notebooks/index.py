# %% [markdown]
# # Kinks and Wakes
#
# Dark matter cannot be seen, but stars feel its gravity. This book simulates two marks that it leaves on them, and runs the
# simulations backwards, from the stars to the mass. Every stage is a notebook that [you can run](../book/running.md) on a laptop,
# and the [status page](../book/status.md) says what made this copy.

# %% [markdown]
# ![An animation. An orange subhalo crosses a thin blue stream of stars and leaves, and a kink slowly grows where it passed.](../book/flyby.gif)
#
# *A simulated fly-by, seen edge-on from a point that moves with the stream. The subhalo is long gone when the kink appears.*

# %% tags=["parameters", "remove-cell"]
profile = None  # None takes the one that was built last
parts = ["stream", "halo"]

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import numpy as np

from helpers import halo, page, plots, stream
from helpers.pipeline import Run, load_study

if "stream" in parts:
    truth, draws = stream.MOCK_AAU, Run(profile).load("stream/shipped/mock")
    names = list(draws)
    stars, unperturbed = (stream.simulate(each, seed=0) for each in (truth, None))
    masses = {
        name: stream.load_estimator(name)
        .posterior(stream.observe(stars, name, seed=0))
        .sample(4_000, seed=0)["mass"]
        for name in names
    }
if "halo" in parts:
    many = halo.simulate(halo.FIDUCIAL, n_stars=300_000, seed=0)
    samples = halo.load_estimator().posterior(many[:5_000]).sample(10_000, seed=0)

# %% tags=["remove-input"]
if "stream" in parts:
    real = load_study("real_streams")
    aau, gd1 = real.where(name="aau")[0], real.where(name="spur")
    detected = sum(fit["detected"] for fit in gd1)
    mass = np.median([fit["samples"]["mass"] for fit in gd1])
    page.say(f"""**On real stars.** In [the stream GD-1](stream/16_gd1.py), {detected} of {len(gd1)} searches of the spur detect an impact. If it came in the last Gyr, it weighed about {mass / 1e6:.0f} million M☉.
An impact also fits [AAU's kink](stream/15_aau.py), but its Bayes factor is {aau["bayes_factor"]:.1f}, where a detection needs 20.
Both come from [a fit star by star](../book/stream/fitting.md), which takes any thin stream's members.""")

# %% tags=["remove-input"]
if "stream" in parts:
    present, future, ideal = (
        plots.mass_errors(draws[name], truth)[0]
        for name in ("present_6d", "future_combined", "ideal_6d")
    )
    page.say(f"""**Part I: can a clump of dark matter with no stars of its own be weighed?** If it passes a
stellar stream, it leaves a kink. Following [Nguyen et al. 2025](https://arxiv.org/abs/2512.07960), networks learn to read such kinks in the
ATLAS-Aliqa Uma (AAU) stream. For a simulated subhalo of {truth.mass / 1e6:g} million solar masses, the shipped estimators
miss the mass by {present:.0%} rms from a sample like today's, {future:.0%} from LSST, 4MOST and Gaia together, and
{ideal:.0%} from perfect data. The last is nearly all bias, which [refinement](stream/08_refinement.py) removes.
Start with [the method](../book/stream/method.md), or go straight to [how they compare with the paper's](stream/07_shipped.py).
You can also [bring your own stars](stream/12_members.py), [size a survey](stream/11_planner.py), or
[train for another stream](stream/13_own_analysis.py).""")

# %% tags=["hide-input"]
if "stream" in parts:
    rows = 0.26 * len(names)
    figure, (top, bottom) = plt.subplots(
        2, figsize=(7.4, 3.2 + rows), height_ratios=(2, 0.5 + rows)
    )
    plots.draw_sky(top, stars, unperturbed, stream.AAU)
    for row, name in enumerate(names):
        ends = np.percentile(masses[name], [2.5, 16, 50, 84, 97.5])
        colour = plots.COLOURS[name]
        bottom.hlines([row, row], ends[:2], ends[:2:-1], colour, linewidth=[1.2, 5])
        bottom.plot(ends[2], row, "w|", markersize=5)
    bottom.axvline(truth.mass, color="0.35", linestyle="--", linewidth=0.8)
    bottom.set_yticks(range(len(names)), names)
    bottom.set(
        xscale="log",
        xlabel=r"subhalo mass [$M_\odot$]",
        xlim=stream.PRIOR.mass,
        ylim=(len(names) - 0.4, -0.6),
    )
    page.show(
        figure,
        "Top: the simulated stream on the sky, with the subhalo's kink (blue) and "
        "without it (grey). Bottom: the 68% and 95% intervals that each scenario "
        "gives for the subhalo's mass, from one draw of the noise; the truth is "
        "dashed.",
    )

# %% tags=["remove-input"]
if "halo" in parts:
    mw, lmc = (
        samples[k].std() / samples[k].mean() for k in ("mw_mass", "lmc_mass")
    )
    page.say(f"""**Part II: how heavy are the Milky Way and the Large Magellanic Cloud?** The LMC is falling through the
halo, and leaves a wake. Following [Sheng et al. 2026](https://arxiv.org/abs/2607.20006), the book asks how much that wake can tell,
and which summaries of it keep the most. From 5,000 simulated stars with no errors, and with no assumption that their orbits are
isotropic, the shipped estimator weighs the Milky Way to {mw:.1%} and the LMC to {lmc:.1%}.
Start with [the method](../book/halo/method.md), or go straight to [the estimator](halo/08_estimator.py).""")

# %% tags=["hide-input"]
if "halo" in parts:
    page.show(
        plots.wake(halo.read_stars(many), halo.FIDUCIAL),
        "The simulated halo today. The LMC (star) has dragged a wake along its "
        "track, and pulled the inner Galaxy south, so that the outer halo seems to "
        "drift north.",
    )
