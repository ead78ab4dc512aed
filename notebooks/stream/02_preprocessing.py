# %% [markdown]
# # Preprocessing
#
# *What would a survey see, and what of that should a network read?* This stage takes [the campaign](01_simulation.py) of
# impacts, observes each stream as each scenario would, and reduces its stars to a small array of features.

# %% tags=["parameters"]
profile = None  # None takes the one that was built last
scenarios = None  # None means the paper's
features = "offsets"  # or "paper"

# %%
from dataclasses import replace

import matplotlib.pyplot as plt
import numpy as np

from helpers import page, plots, stream
from helpers.dynamics import MAS_PER_YEAR
from helpers.pipeline import Run
from helpers.survey import COLUMNS, RandomSurvey

run = Run(profile)
campaign, sizes = run.load("stream/simulation")
model = campaign.model

# %% [markdown]
# ## Observing
#
# Each scenario is a survey. The four *ideal* ones keep every star in the window and add no errors; they differ in which
# observables they have. The three *realistic* ones draw a sample down to a survey's depth. `future_combined`
# is the two future samples together.

# %%
surveys = dict(stream.SURVEYS)
surveys["present_6d"]

# %%
mock = stream.simulate(stream.MOCK_AAU, campaign.n_stars, seed=0, model=model)
shown = ("ideal_6d", "future_2d", "future_6d", "present_6d")
seen = {name: stream.observe(mock, surveys[name], seed=0) for name in shown}
page.preview(seen["present_6d"])

# %% tags=["hide-input"]
figure, axes = plt.subplots(4, figsize=(7.4, 5.4), sharex=True, sharey=True)
for axis, (name, table) in zip(axes, seen.items(), strict=True):
    plots.dots(axis, table["phi1"], table["phi2"], plots.COLOURS[name])
    words = f"{name}: {len(table):,} stars"
    axis.text(0.99, 0.06, words, transform=axis.transAxes, ha="right")
    axis.set_ylabel(plots.label("phi2"))
axes[-1].set_xlabel(plots.label("phi1"))
page.show(
    figure, "The mock AAU in four scenarios. Today's sample barely traces the kink."
)

# %% [markdown]
# Each star gets a magnitude at random, from a Dartmouth isochrone ([Dotter et al. 2008](https://ui.adsabs.harvard.edu/abs/2008ApJS..178...89D))
# and a Chabrier mass function. The magnitude sets its errors: PyGaia's for proper motions, drawn along RA and Dec and rotated
# into the stream's frame, and the paper's fits to S⁵ and 4MOST for velocities. A distance's error is a fixed share of it, and positions are exact.

# %%
errors = {
    name: surveys[name].errors(model.distance_modulus)
    for name in ("present_6d", "future_2d", "future_6d")
}

# %% tags=["hide-input"]
figure, axes = plt.subplot_mosaic("ab;ac", figsize=(7.4, 4))
plots.draw_colours(axes["a"], seen["present_6d"], model)
for name in ("present_6d", "future_6d"):
    _, r, pmra, _, vr = errors[name]
    axes["b"].semilogy(r, pmra, color=plots.COLOURS[name], label=name)
    axes["c"].plot(r, vr, color=plots.COLOURS[name])
axes["b"].set(ylabel=r"error in $\mu_{\alpha*}$ [mas/yr]")
axes["c"].set(xlabel="$r$ [mag]", ylabel="error in $v_r$ [km/s]", ylim=(0, None))
axes["b"].legend()
page.show(
    figure,
    "Left: the mock present-day sample on its isochrone (the paper's Figure 10). Right: errors grow "
    "steeply towards the faint end, where most of the stars are.",
)

# %% [markdown]
# The paper's Table 3, with the errors in proper motion that this model gives a star of r = 19:

# %% tags=["hide-input"]
speed, rows = MAS_PER_YEAR * 10 ** (model.distance_modulus / 5 - 2), []
for name, (_, r, *motions, _) in errors.items():
    at_19 = np.array([np.interp(19, r, each) for each in motions])
    cells = ["{:.2g} / {:.2g}".format(*at_19 * unit) for unit in (1, speed)]
    size = f"{surveys[name].n_stars:,}", surveys[name].r_limit
    rows.append((f"`{name}`", *size, *(cells if at_19.any() else ["none"] * 2)))
header = ["Scenario", "Stars", "Faintest r", "RA / Dec [mas/yr]", "The same [km/s]"]
page.table(header, rows)

# %% [markdown]
# ## The paper's bins
#
# A particle spray gets a stream's track right, but not its density. So the features must leave out how
# many stars lie where. The paper fits a spline to the track, cuts it into bins of equal
# arc length, and keeps each bin's means and standard deviations. Bin the mock, and the most bent of the first few streams.

# %%
offsets = stream.Offsets.of(model)
examples = [campaign.stars("training", k) for k in range(12)]
examples.sort(key=lambda stars: -offsets.subtract_track("phi2", *stars[:2]).std())
whole = stream.read_sample(seen["ideal_6d"], surveys["ideal_6d"], model).values

titles = "Mock AAU", "Example A", "Example B", "Example C"
streams = dict(zip(titles, [whole, *examples], strict=False))
for stars in streams.values():
    for row, name in list(enumerate(COLUMNS))[2:]:
        stars[row] = offsets.subtract_track(name, stars[0], stars[row])
binned = {title: stream.bin_along_track(stars) for title, stars in streams.items()}

# %% tags=["hide-input"]
figure, axes = plt.subplots(5, len(streams), figsize=(8.4, 7), sharex=True)
for column, (title, bins) in zip(axes.T, binned.items(), strict=True):
    means, spreads = bins.means[bins.filled].T, bins.deviations[bins.filled].T
    for row, axis in enumerate(column, 1):
        plots.dots(axis, *streams[title][[0, row], :5000], "#56B4E9")
        style = dict(fmt="k.", markersize=2, linewidth=0.5)
        axis.errorbar(means[0], means[row], spreads[row], **style)
    column[0].set_title(title)
    column[-1].set_xlabel(plots.label("phi1"))
for axis, name in zip(axes[:, 0], COLUMNS[1:], strict=True):
    axis.set_ylabel(plots.label(name, offset=name != "phi2"))
figure.align_ylabels()
page.show(
    figure,
    "Stars (blue) and their bins (black), as in the paper's Figure 2. Below the top row, the unperturbed track is "
    "subtracted. The kink shows in every observable.",
)

# %% [markdown]
# ## The default: offsets
#
# The paper's network gets those bins with the track left in, and must find a small signal under a steep
# slope. Here the default is to subtract the unperturbed track, divide by the stream's width, and average
# at fixed nodes in φ₁, with each star weighted by its errors. A node with few stars
# borrows from its neighbours, so the features mark neither empty bins nor where in a bin the stars lie.
# A sample of thousands shows finer detail: it gets more nodes, and the skew and peakedness of φ₂ at each.

# %%
summaries = {}
for name in ("ideal_6d", "future_6d", "present_6d"):
    sample = stream.read_sample(seen[name], surveys[name], model)
    (summaries[name],) = offsets(sample, surveys[name])

# %% tags=["hide-input"]
figure, axes = plt.subplots(2, 5, figsize=(8.4, 3.6), sharex=True, sharey="row")
for name, values in summaries.items():
    for axis, channel in zip(axes.flat, values.T, strict=True):
        style = dict(color=plots.COLOURS[name], label=name, linewidth=1)
        axis.plot(offsets.nodes, channel, **style)
for top, bottom, name in zip(*axes, COLUMNS[1:], strict=True):
    top.set_title(plots.label(name).partition(" [")[0])
    bottom.set_xlabel(plots.label("phi1"))
axes[0, 0].set_ylabel("asinh(offset / width)")
axes[1, 0].set_ylabel("log(spread / width)")
figure.legend(handles=axes[0, 0].lines, loc="outside upper center", ncols=3)
page.show(
    figure,
    f"The mock AAU as the networks see it, at {len(offsets.nodes)} nodes. With real errors the kink survives in position "
    "and radial velocity, and drowns in distance and proper motion.",
)

# %% [markdown]
# ## Every stream
#
# Now do the same to the whole campaign. An *observer* joins it to one survey and one kind of features. A small sample
# uses only a fraction of a stream's stars, so each training stream gives several, each with fresh noise. It also
# learns from the *thin* streams, which have just stars enough for it, and so show it many more impacts for the cost.

# %%
if features not in ("offsets", "paper"):
    raise ValueError(f"unknown features {features!r}; choose from offsets, paper")


def observer_for(survey, campaign):
    default = stream.features_for(survey, model)
    chosen = stream.ArcBins() if features == "paper" else default
    draws = run.settings["stream"]["draws"].get(survey.name, 1)
    return stream.Observer(campaign, survey, chosen, draws)


def with_one_size(survey):
    small = survey.n_stars and survey.n_stars <= 0.6 * campaign.thin_stars
    streams = {split: n for split, n in sizes.items() if small or split != "thin"}
    return observer_for(survey, campaign), streams


# %% [markdown]
# The two [scenarios for any sample](10_any_sample.py) are built only when they are named. Their thin streams need more stars, to have some
# left after a random footprint, and the whole streams then give the large samples. `real_stream` also infers when and where the stream was
# hit. Its nuisances hide the detail that only large samples show, so it takes a third as many of those.


# %%
def with_any_size(survey):
    own, streams = replace(campaign, thin_stars=1500), dict(sizes)
    if survey.nuisances:
        left, right = model.window
        timed = replace(own.prior, time=(0.05, 0.6), phi1=(left + 2, right - 2))
        own, streams["training"] = replace(own, prior=timed), sizes["training"] // 3
    observer = observer_for(replace(survey, fewest=24), own)
    large = replace(survey, fewest=700) if sizes.get("thin") else None
    return replace(observer, training_survey=large), streams


# %% [markdown]
# Each stream is simulated once, for all the observers of its campaign. If this cell is interrupted, it carries on from the last shard.

# %%
wanted = {}
for name in filter(surveys.get, stream.with_parts(scenarios)):
    random = isinstance(surveys[name], RandomSurvey)
    plan = with_any_size if random else with_one_size
    wanted[f"stream/features/{name}"] = plan(surveys[name])
datasets = run.datasets(wanted)

# %% tags=["hide-input"]
rows = []
for name, (observer, _) in wanted.items():
    survey, stored = observer.survey, f"{datasets[name].megabytes:,.0f}"
    columns = ", ".join(survey.columns)
    rows.append((f"`{survey.name}`", columns, observer.draws, stored))
page.table(["Scenario", "Observables", "Draws per stream", "Stored [MB]"], rows)

# %% [markdown]
# ## Answer

# %% tags=["remove-input"]
megabytes = sum(dataset.megabytes for dataset in datasets.values())
page.say(f"""A network reads the shape of the track and its spread, and no star counts. The {sum(sizes.values()):,} streams became
{megabytes:,.0f} MB of "{features}" features, in shards under `data/runs/{run.profile}/stream/features`.""")
