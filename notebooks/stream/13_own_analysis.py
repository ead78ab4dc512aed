# %% [markdown]
# # Your own analysis
#
# *What does it take to study another stream, in another Galaxy, with another survey?* Five objects and three calls. This page
# trains and checks an estimator for GD-1. Its shown cells also run as a plain script, in any folder, once the package is
# [installed](../../book/running.md).

# %% tags=["parameters"]
profile = None  # None takes the one that was built last
own_seed = 0

# %%
from dataclasses import replace

import gala.potential as gp

from helpers import stream
from helpers.pipeline import Run

run = Run(profile)
effort = run.settings["stream"]["own_analysis"]

# %% [markdown]
# ## The objects
#
# The **Galaxy** is any static, axisymmetric gala potential, here with no LMC. The **stream** is one of `stream.STREAMS`, or
# [your own](../../book/stream/simulator.md). The **prior** is over fast, dense subhaloes, which hit half a billion years ago where the stream
# now has its gap. The **survey** has Gaia's proper motions, 4MOST's velocities and no distances, for 500 stars.

# %%
galaxy = stream.Galaxy(gp.MilkyWayPotential(version="v2"), lmc=None)
model = replace(stream.STREAMS["gd1"], galaxy=galaxy)
sizes = dict(mass=(1e6, 3e7), radius=(0.03, 0.5), b=(0, 0.3))  # Msun, kpc, kpc
speeds = dict(w_perp=(-200, 200), w_par=(-200, 200))  # km/s
prior = stream.Prior(**sizes, **speeds, time=0.5, phi1=-40)
errors = dict(r_limit=19.5, gaia_scale=1, spectrograph="4MOST")
survey = stream.Survey("mine", ("phi1", "phi2", "pm1", "pm2", "vr"), 500, **errors)

# %% [markdown]
# ## Simulate, train and test
#
# An observer reduces each of a campaign's streams to features. The fifth object, the **network**, is sized for those. Each result is
# stored under a key that covers all that went into it, so a second run is instant, and a changed object remakes just what follows from it.

# %%
campaign = stream.Campaign(model, prior, n_stars=1500, seed=own_seed)
features = stream.features_for(survey, model)
observer = stream.Observer(campaign, survey, features, draws=2)
splits = {"training": effort["streams"], "validation": 1000, "test": 500}
dataset = run.dataset("own/features", observer, splits)

network = stream.chain_for(dataset, depth=3)
schedule = stream.schedule_for(effort["steps"])
estimator = run.train("own/estimator", stream.train, dataset, network, schedule)
report = run.step("own/report", estimator.evaluate, dataset)
print(f"{report.gain:.1f} nats;", report.problems(prior.names) or "no test failed")

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import numpy as np

from helpers import page, plots

page.show(
    plots.tarp({"GD-1": plots.Series(report, "C0")}),
    "TARP on the test streams. Calibrated posteriors follow the dashed line, and the dotted ones are the limit for this many streams.",
)

# %% [markdown]
# ## Use it
#
# From here on it is like the estimators that come with the package.

# %%
impact = stream.Impact(1e7, 0.1, 120, 40, b=0.05, alpha=30, time=0.5, phi1=-40)
stars = stream.simulate(impact, seed=own_seed, model=model)
seen = stream.observe(stars, survey, seed=own_seed)
samples = estimator.posterior(seen).sample(10_000, seed=own_seed)
path = run.publish("own/estimator", "own")

# %% tags=["hide-input"]
figure, axis = plt.subplots(figsize=(7.4, 2.5))
plots.draw_sky(axis, seen, stars, model)
page.show(figure, "The stars that the survey sees (blue), over the whole stream.")
points = {"GD-1": prior.unwrap(prior.thetas(samples), impact.theta)}
page.show(
    plots.corners(points, ["C0"], impact.theta, plots.PARAMETERS[:6]),
    "68% and 95% regions, with the truth dashed. A fly-by on the stream's other side, or in reverse, gives much the same kick.",
)

# %% [markdown]
# ## Going further
#
# | To | Do this |
# | --- | --- |
# | Infer the time and the place | Give the prior ranges, as in `time=(0.3, 0.7), phi1=(-50, -30)` |
# | Allow for a hotter stream, and interlopers | Give the survey `nuisances=Nuisances(...)`, from `helpers.survey`, sized for your stream |
# | Take any sample, with holes | Use `RandomSurvey("mine")`, from the same |
# | Add a footprint | Subclass `stream.Survey`, and override `select` |
# | Use other features, or another network | Subclass `stream.Features` or `inference.Network` |
#
# A saved estimator names any class of your own that it was made with, and opens only where that class is defined.
#
# ## Answer

# %% tags=["remove-input"]
low, median, high = np.percentile(samples["mass"] / 1e6, [16, 50, 84])
made = (run.current(f"own/{name}") for name in ("features", "estimator", "report"))
seconds, problems = (
    sum(r.record["seconds"] for r in made),
    report.problems(prior.names),
)
page.say(f"""Simulating, training and testing took {seconds:.0f} s. The estimator gains {report.gain:.1f} ± {report.gain_error:.1f} nats, and
{f"fails {len(problems)} of its tests" if problems else "passes every test"}. It puts this subhalo of {impact.mass / 1e6:g} million M☉ at
{median:.1f} ({low:.1f} to {high:.1f}), and is saved as `{path.relative_to(run.root)}`. Like the paper's, it takes the model for exact, so it is for
forecasts and not for the real GD-1.""")
