# %% [markdown]
# # The mock AAU
#
# *How well would each scenario weigh the subhalo that made AAU's kink?* This stage reads the estimators, and
# gives each the same simulated stream.

# %% tags=["parameters"]
profile = "laptop"
scenarios = None  # None means the paper's
mock_seed = 0

# %% tags=["hide-cell"]
from helpers import page, stream
from helpers.pipeline.contents import stream_jobs
from helpers.pipeline.run import Run
from helpers.plots import stream_style
from helpers.stream import datasets, paper, result_figures, stages

run = Run(profile)
campaign = datasets.load_campaign(run)
n_samples = run.settings["stream"]["mock_samples"]

# %% [markdown]
# Simulate the stream once. Then, for each scenario, observe it and ask the estimator. These are the calls
# to use on a stream of your own.

# %%
truth = stream.MOCK_AAU
stars = stream.simulate(truth, campaign.n_stars, mock_seed, model=campaign.model)

samples = {}
for scenario in stream_jobs.chosen(scenarios):
    seen = stream.observe(stars, scenario, mock_seed)
    estimator = stream.load_estimator(stages.estimator_path(run, scenario))
    samples[scenario] = estimator.posterior(seen).sample(n_samples, mock_seed)

result = stages.store_mock_samples(run, samples, truth=truth, seed=mock_seed)

# %% [markdown]
# `future_combined` has no network of its own. Its two samples share no star, so their posteriors multiply
# (the paper's Eq. 5.1):
#
# $$q(\theta \mid x_\mathrm{6D}, x_\mathrm{2D}) \propto \frac{q(\theta \mid x_\mathrm{6D})\, q(\theta \mid x_\mathrm{2D})}{p(\theta)}$$
#
# It is sampled by importance, from an even mix of the two. Drawing goes on until the effective sample size
# is at least the number of samples asked for. The least in any scenario here is {glue:text}`least_effective:,.0f`.
#
# The equation is exact for exact posteriors. But both networks blur the same fine detail, and their product
# treats that blur as noise that averages down. So each $q/p$ is raised to a power, chosen on the validation
# streams to restore the coverage. {glue:text}`tempering`
#
# ## Posteriors

# %% tags=["hide-input"]
for family, names in stream_style.families(samples).items():
    page.show(
        result_figures.corners({name: samples[name] for name in names}, truth),
        f"68% and 95% regions in the {family} scenarios, with the truth dashed (the paper's Figure "
        f"{6 if family == 'ideal' else 9}). Mass and speed rise together: a heavier, faster subhalo gives the same kick.",
    )

# %% [markdown]
# ## Beside the paper's Table 2
#
# Medians and central 68% intervals. Each row, the paper's as much as ours, is one draw of the stars and the
# noise, and another draw would move it by about its own width.

# %% tags=["hide-input"]
ours = {name: paper.intervals(table) for name, table in samples.items()}
rows = [
    (
        "**Truth**",
        *(f"{value:.3g}" for value in paper.table_2_columns(truth.theta)),
    )
]
for name, intervals in ours.items():
    rows.append((f"`{name}`", *paper.typeset(intervals)))
    if name in paper.PAPER["table_2"]:
        rows.append(("*paper*", *paper.typeset(paper.PAPER["table_2"][name])))
page.table(["Scenario", *paper.TABLE_2], rows)

# %% tags=["remove-cell"]
tempering = ""
if "future_combined" in samples:
    combined = stages.scenario_estimator(run, "future_combined")
    tempering = f"Here the plain product's 68% intervals cover about {dict(combined.tempering)[1]:.0%}, and the power is {combined.power:.2f}."
page.quote(tempering=tempering or "That scenario is not in this build.")
precision = {
    name: paper.mass_precision(intervals) for name, intervals in ours.items()
}
best, worst = min(precision, key=precision.get), max(precision, key=precision.get)
page.quote(
    best=best,
    best_precision=precision[best],
    worst=worst,
    worst_precision=precision[worst],
)
page.quote(b=ours[best][5, 0], b_error=ours[best][5, 1:].mean(), true_b=truth.b)
page.quote(
    least_effective=min(table.meta["N_EFF"] for table in samples.values()),
    folder=str(result.folder.relative_to(run.root)),
)

# %% [markdown]
# ## Answer
#
# The mass's width is between {glue:text}`best_precision:.0%` ({glue:text}`best`) and
# {glue:text}`worst_precision:.0%` ({glue:text}`worst`), as half the central interval over the median. Its error can be larger:
# [over many draws](shipped.ipynb), several shipped estimators put this mock's mass too high.
#
# Treat the impact parameter with care: {glue:text}`best` gives {glue:text}`b:.2f` ± {glue:text}`b_error:.2f` kpc
# where the truth is {glue:text}`true_b:g`, and all of the paper's posteriors put it too high. This subhalo
# also passed near the progenitor long before the impact, so the stream changes abruptly with its orbit, and a
# network trained on the whole prior probably smooths that over.
#
# The samples are saved as FITS tables in {glue:text}`folder`.
