# %% [markdown]
# # Kinks and Wakes
#
# Dark matter cannot be seen, but stars feel its gravity. This book simulates two marks that it leaves on them, and runs the
# simulations backwards, from the stars to the mass. Every stage is a notebook that [you can run](running.md) on a laptop,
# and the [status page](status.md) says what made this copy.

# %% [markdown]
# ```{figure} flyby.gif
# :alt: An animation. An orange subhalo crosses a thin blue stream of stars and leaves, and a kink slowly grows where it passed.
#
# A simulated fly-by, seen edge-on from a point that moves with the stream. The subhalo is long gone when the kink appears.
# ```

# %% tags=["parameters", "remove-cell"]
profile = "laptop"
parts = ["stream", "halo"]

# %% tags=["remove-cell"]
import numpy as np

from helpers import halo, page, stream
from helpers.halo import sky
from helpers.halo.model.simulator import read_stars
from helpers.pipeline.contents import stream_jobs
from helpers.pipeline.run import Run
from helpers.plots import haloes
from helpers.stream import paper, result_figures, trials

run = Run(profile)

# %% tags=["remove-input"]
if "stream" in parts:
    truth = stream.MOCK_AAU
    draws = trials.mock_draws(run, stream_jobs.trial_sizes(run)["mock_draws"])
    present, future, ideal = (
        paper.mass_errors(draws[name][0], truth)[0]
        for name in ("present_6d", "future_combined", "ideal_6d")
    )
    page.say(f"""**Part I: can a clump of dark matter with no stars of its own be weighed?** If it passes a
stellar stream, it leaves a kink. Following {{cite:t}}`nguyen2025`, networks learn to read such kinks in the
ATLAS-Aliqa Uma (AAU) stream. For a simulated subhalo of {truth.mass / 1e6:g} million solar masses, the shipped estimators
miss the mass by {present:.0%} rms from a sample like today's, {future:.0%} from LSST, 4MOST and Gaia together, and
{ideal:.0%} from perfect data. The last is nearly all bias, which [refinement](stream/refinement.ipynb) removes. Start with [the method](stream/method.md), or go straight to
[how they compare with the paper's](stream/shipped.ipynb). You can also [bring your own stars](stream/members.ipynb), or
[size a survey](stream/planner.ipynb).""")

# %% tags=["remove-input"]
if "stream" in parts:
    stars, unperturbed = (stream.simulate(each, seed=0) for each in (truth, None))
    samples = {
        name: stream.load_estimator(name)
        .posterior(stream.observe(stars, name, seed=0))
        .sample(4_000, seed=0)
        for name in draws
    }
    page.show(
        result_figures.headline(stars, unperturbed, stream.AAU, samples, truth),
        "Top: the simulated stream on the sky, with the subhalo's kink (blue) and without it (grey). Bottom: the "
        "68% and 95% intervals that each scenario gives for the subhalo's mass, from one draw of the noise; the truth is dashed.",
    )

# %% tags=["remove-input"]
if "halo" in parts:
    many = halo.simulate(halo.FIDUCIAL, n_stars=300_000, seed=0)
    draws = halo.load_estimator().posterior(many[:5_000]).sample(10_000, seed=0)
    mw, lmc = (
        np.std(draws[k]) / np.mean(draws[k]) for k in ("mw_mass", "lmc_mass")
    )
    page.say(f"""**Part II: how heavy are the Milky Way and the Large Magellanic Cloud?** The LMC is falling through the
halo, and leaves a wake. Following {{cite:t}}`sheng2026`, the book asks how much that wake can tell, and which summaries of it
keep the most. From 5,000 simulated stars with no errors, and with no assumption that their orbits are isotropic, the shipped
estimator weighs the Milky Way to {mw:.1%} and the LMC to {lmc:.1%}. Start with [the method](halo/method.md), or go straight
to [the estimator](halo/estimator.ipynb).""")
    maps = sky.star_maps(read_stars(many), sky.Pixels(14, 28))
    page.show(
        haloes.wake(haloes.smoothed(maps), halo.FIDUCIAL.theta),
        "The simulated halo today. The LMC (star) has dragged a wake along its track, and pulled the inner Galaxy "
        "south, so that the outer halo seems to drift north.",
    )
