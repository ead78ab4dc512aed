# %% [markdown]
# # The mock AAU
#
# *How well would each scenario weigh the subhalo that made AAU's kink?* This stage reads [the estimators](03_training.py), and
# gives each the same simulated stream.

# %% tags=["parameters"]
profile = None  # None takes the one that was built last
scenarios = None  # None means the paper's
mock_seed = 0

# %%
import numpy as np

from helpers import page, plots, stream
from helpers.pipeline import Run

run = Run(profile)
campaign, _ = run.load("stream/simulation")
estimators = {
    name: run.load(f"stream/estimator/{name}")
    for name in stream.with_parts(scenarios)
}

# %% [markdown]
# Simulate the stream once. Then, for each scenario, observe it and ask the estimator. These are the calls
# to use on a stream of your own.

# %%
truth, n_samples = stream.MOCK_AAU, run.settings["stream"]["mock_samples"]
stars = stream.simulate(truth, campaign.n_stars, mock_seed, model=campaign.model)

samples = {}
for name, estimator in estimators.items():
    seen = stream.observe(stars, name, mock_seed)
    samples[name] = estimator.posterior(seen).sample(n_samples, mock_seed)

# %% [markdown]
# `future_combined` has no network of its own. Its two samples share no star, so their posteriors multiply
# (the paper's Eq. 5.1):
#
# $$q(\theta \mid x_\mathrm{6D}, x_\mathrm{2D}) \propto \frac{q(\theta \mid x_\mathrm{6D})\, q(\theta \mid x_\mathrm{2D})}{p(\theta)}$$
#
# It is sampled by importance, from an even mix of the two. Drawing goes on until the effective sample size
# is at least the number of samples asked for.
#
# The equation is exact for exact posteriors. But both networks blur the same fine detail, and their product
# treats that blur as noise that averages down. So each $q/p$ is raised to a power, chosen on the validation
# streams to restore the coverage.

# %% tags=["remove-input"]
if combined := estimators.get("future_combined"):
    page.say(f"""Here the plain product's 68% intervals cover about {dict(combined.tempering)[1]:.0%}, and the power is
{combined.power:.2f}. Its effective sample size is {samples["future_combined"].meta["N_EFF"]:,.0f}.""")

# %% [markdown]
# ## Posteriors


# %% tags=["hide-input"]
def with_total_speed(theta):
    theta = stream.PRIOR.unwrap(theta, truth.theta)
    theta[..., 3] = np.hypot(theta[..., 2], theta[..., 3])
    return theta


labels = [*plots.PARAMETERS[:3], r"$w_\mathrm{tot}$ [km/s]", *plots.PARAMETERS[4:6]]
for family, names in plots.families(samples).items():
    points = {k: with_total_speed(stream.PRIOR.thetas(samples[k])) for k in names}
    colours = [plots.COLOURS[name] for name in names]
    page.show(
        plots.corners(points, colours, with_total_speed(truth.theta), labels),
        f"68% and 95% regions in the {family} scenarios, with the truth dashed (the paper's Figure "
        f"{6 if family == 'ideal' else 9}). Mass and speed rise together: a heavier, faster subhalo gives the same kick.",
    )

# %% [markdown]
# ## Beside the paper's Table 2
#
# Medians and central 68% intervals. Each row, the paper's as much as ours, is one draw of the stars and the
# noise, and another draw would move it by about its own width.

# %%
ours = {name: plots.intervals(table) for name, table in samples.items()}
precision = {name: plots.mass_precision(rows) for name, rows in ours.items()}

# %% tags=["hide-input"]
true_values = (f"{value:.3g}" for value in plots.table_2_columns(truth.theta))
rows = [("**Truth**", *true_values)]
for name, intervals in ours.items():
    rows.append((f"`{name}`", *plots.typeset(intervals)))
    if theirs := stream.PAPER["table_2"].get(name):
        rows.append(("*paper*", *plots.typeset(theirs)))
page.table(["Scenario", *plots.TABLE_2], rows)

# %% [markdown]
# Keep the samples, as a FITS table for each scenario.


# %%
def write_tables(samples, seed, folder):
    for name, table in samples.items():
        table.write(folder / f"{name}.fits", overwrite=True)


run.step("stream/mock", write_tables, samples, mock_seed)

# %% [markdown]
# ## Answer

# %% tags=["remove-input"]
best, worst = min(precision, key=precision.get), max(precision, key=precision.get)
b, *b_errors = ours[best][5]
page.say(f"""The mass's width is between {precision[best]:.0%} (`{best}`) and {precision[worst]:.0%} (`{worst}`), as half the central
interval over the median. Its error can be larger: [over many draws](07_shipped.py), several shipped estimators put this mock's mass too high.

Treat the impact parameter with care: `{best}` gives {b:.2f} ± {np.mean(b_errors):.2f} kpc where the truth is {truth.b:g}, and all of the
paper's posteriors put it too high. This subhalo also passed near the progenitor long before the impact, so the stream changes abruptly with
its orbit, and a network trained on the whole prior probably smooths that over.

The samples are in `{run.current("stream/mock").folder.relative_to(run.root)}`.""")
