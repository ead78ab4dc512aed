# %% [markdown]
# # What limits the posteriors
#
# *Is it the simulations, the features, the network or the time?* Each section changes one of them. They are
# [studies](../running.md#studies), too long for a build, so this page plots their stored results. Gains are on test streams.

# %% tags=["parameters", "remove-cell"]
profile = "laptop"

# %% tags=["hide-cell"]
from helpers import page
from helpers.pipeline import studies
from helpers.pipeline.run import Run
from helpers.stream import study_figures
from helpers.stream.experiments import PAPER_BINS
from helpers.stream.paper import PAPER

run = Run(profile)
scaling, one_seed, tuning, race = (
    studies.load(run, name)
    for name in ("scaling", "one_seed", "tuning", "head_to_head")
)

# %% [markdown]
# ## The number of simulations
#
# Every run here has the same short schedule, of {glue:text}`scaling_steps` steps.

# %% tags=["hide-input"]
page.show(
    study_figures.scaling(scaling),
    "Gain against the number of training streams. The surrogate helps where streams are few for the schedule. "
    f"With the most, this short one never repeats a stream often, and is itself the limit. {scaling.origin}",
)

# %% [markdown]
# ## Features, network and time
#
# Given all those streams and no surrogate, our network gains {glue:text}`on_ours:.1f` nats from our features and
# {glue:text}`on_theirs:.1f` from the paper's. Below, the paper's features and network get one core-hour on the same streams, with
# its schedule shrunk to fit.

# %% tags=["hide-input"]
page.show(
    study_figures.head_to_head(race),
    "Gain in ideal_6d against time. Each dot is a whole run, and ours include their surrogate. The curve is the "
    f"paper's run on the validation streams. {race.origin}",
)

# %% [markdown]
# ## One seed
#
# All the paper's streams have the same stars, so its networks never meet shot noise. Here the same training, on
# {glue:text}`seed_streams:,` streams, is run both ways. The last two columns try the one-seed network on fresh stars.

# %% tags=["hide-input"]
pairs = list(
    zip(one_seed.where(one_seed=False), one_seed.where(one_seed=True), strict=True)
)
page.table(
    [
        "Scenario",
        "Gain, fresh",
        "Gain, one seed",
        "Difference",
        "One seed on fresh: gain",
        "68% covers",
    ],
    [
        (
            f"`{fresh['scenario']}`",
            f"{fresh['gain']:.2f}",
            f"{shared['gain']:.2f}",
            f"{shared['gain'] - fresh['gain']:+.2f}",
            f"{shared['other_gain']:.2f}",
            f"{shared['other_coverage']:.0%}",
        )
        for fresh, shared in pairs
    ],
)
page.say(f"*{one_seed.origin}*")

# %% [markdown]
# ## Tuning
#
# As in the paper, Optuna searches `ideal_6d` on streams of its own, for both loss and calibration. It varies
# the network's sizes, the schedule and the surrogate's training.

# %% tags=["hide-input"]
page.show(
    study_figures.pareto(tuning),
    "Lower is better on both axes. Chance alone gives TARP an rms distance of about 0.01 on these 2,000 streams, so "
    f"the front differs mainly in loss. {tuning.origin}",
)

# %% tags=["remove-cell"]
theirs, *ours = race.rows
first = next(row for row in ours if row["gain"] >= theirs["gain"])
worth = {one["scenario"]: one["gain"] - fresh["gain"] for fresh, one in pairs}
page.quote(
    scaling_steps=scaling.settings["steps"],
    on_ours=scaling.where(scenario="ideal_6d", surrogate=False)[-1]["gain"],
    on_theirs=scaling.where(scenario=PAPER_BINS)[0]["gain"],
    seed_streams=one_seed.settings["n_streams"],
    their_gain=theirs["gain"],
    their_minutes=theirs["seconds"] / 60,
    our_seconds=first["seconds"],
    sooner=theirs["seconds"] / first["seconds"],
    our_gain=ours[-1]["gain"],
    our_minutes=ours[-1]["seconds"] / 60,
    paper_gain=PAPER["gain"]["ideal_6d"],
    worth_6d=worth["ideal_6d"],
    worth_2d=worth["ideal_2d"],
    tuned=tuning.rows[0]["loss"] - min(row["loss"] for row in tuning.rows),
)

# %% [markdown]
# ## Answer
#
# In {glue:text}`their_minutes:.0f` core-minutes the paper's method gains {glue:text}`their_gain:.1f` nats. Ours passes that
# within {glue:text}`our_seconds:.0f` s, at least **{glue:text}`sooner:.0f` times sooner**, and gains {glue:text}`our_gain:.1f` in
# {glue:text}`our_minutes:.0f` minutes; the paper's own GPU run reached {glue:text}`paper_gain:.1f`. One seed is worth
# {glue:text}`worth_6d:.1f` nats in `ideal_6d` and {glue:text}`worth_2d:.1f` in `ideal_2d`. On its short runs, tuning finds
# {glue:text}`tuned:.1f` nats more than the shipped settings, which were chosen for far longer runs. What no amortised network reaches, [refinement](refinement.ipynb) does.
