# %% [markdown]
# # What limits the posteriors
#
# *Is it the simulations, the features, the network or the time? And how often is a stream refused?* These are
# [studies](../../book/running.md#studies), too long for a build, so this page shows their stored results. Each links to the
# notebook that ran it. Gains are on test streams.

# %%
import matplotlib.pyplot as plt
import numpy as np

from helpers import page, plots, stream
from helpers.pipeline import load_study

# %% [markdown]
# ## The number of simulations
#
# Every run of [this study](../studies/scaling.py) has the same short schedule.

# %%
scaling = load_study("scaling")

# %% tags=["hide-input"]
gain_label, blue, orange = "information gain [nats]", "#0072B2", "#D55E00"
styles = {True: ("o-", "with a surrogate"), False: ("s:", "simulations alone")}
figure, axes = plt.subplots(1, 2, figsize=(7.4, 3.1))
for axis, name in zip(axes, ("ideal_6d", "present_6d"), strict=True):
    for surrogate, (style, label) in styles.items():
        if rows := scaling.where(scenario=name, surrogate=surrogate):
            x, y = np.array([(row["n_streams"], row["gain"]) for row in rows]).T
            axis.plot(x, y, style, color=plots.COLOURS[name], ms=4, label=label)
    axis.axhline(stream.PAPER["gain"][name], **plots.GUIDE, label="the paper")
    axis.set(title=name, xscale="log", xlabel="training streams", ylabel=gain_label)
axes[0].legend(loc="lower right")
page.show(
    figure,
    f"Gain against the number of training streams, in {scaling.settings['steps']} steps. The surrogate helps where "
    "streams are few for the schedule. With the most, this short one never repeats a stream often, and is itself the "
    f"limit. {scaling.origin}",
)

# %% [markdown]
# ## Features, network and time
#
# That study also gives our network the paper's features. In [another](../studies/head_to_head.py), the paper's features and
# network get one core-hour on the same streams, with its schedule shrunk to fit.

# %%
on_ours = scaling.where(scenario="ideal_6d", surrogate=False)[-1]["gain"]
on_theirs = scaling.where(scenario="ideal_6d_paper")[0]["gain"]

race = load_study("head_to_head")
theirs, *ours = race.rows
first_ahead = next(row for row in ours if row["gain"] >= theirs["gain"])

# %% tags=["hide-input"]
page.say(f"""Given all those streams and no surrogate, our network gains {on_ours:.1f} nats from our features and
{on_theirs:.1f} from the paper's.""")
figure, axis = plt.subplots(figsize=(6.2, 3.3))
seconds, _, gains = theirs["history"]
axis.plot(seconds, gains, color=orange, label="the paper's features and network")
axis.plot(theirs["seconds"], theirs["gain"], "o", color=orange)
axis.axhline(theirs["gain"], **plots.GUIDE)
seconds, gains = np.array([(row["seconds"], row["gain"]) for row in ours]).T
axis.plot(seconds, gains, "o-", color=blue, label="ours")
axis.set(xscale="log", xlabel="training time on one core [s]")
axis.set(ylabel=gain_label, ylim=(0, None))
axis.legend(loc="lower left")
page.show(
    figure,
    "Gain in ideal_6d against time. Each dot is a whole run, and ours include their surrogate. The curve is the "
    f"paper's run on the validation streams. {race.origin}",
)

# %% [markdown]
# ## One seed
#
# All the paper's streams have the same stars, so its networks never meet shot noise. [Here](../studies/one_seed.py) the same
# training is run both ways. The last two columns try the one-seed network on fresh stars.

# %%
one_seed = load_study("one_seed")
fresh, shared = (
    {row["scenario"]: row for row in one_seed.where(one_seed=each)}
    for each in (False, True)
)
worth = {name: shared[name]["gain"] - fresh[name]["gain"] for name in fresh}

# %% tags=["hide-input"]
page.table(
    [
        *("Scenario", "Gain, fresh", "Gain, one seed", "Difference"),
        *("One seed on fresh: gain", "68% covers"),
    ],
    [
        (
            f"`{name}`",
            *(f"{fresh[name]['gain']:.2f}", f"{row['gain']:.2f}"),
            f"{worth[name]:+.2f}",
            *(f"{row['other_gain']:.2f}", f"{row['other_coverage']:.0%}"),
        )
        for name, row in shared.items()
    ],
)
page.say(f"*On {one_seed.settings['n_streams']:,} streams. {one_seed.origin}*")

# %% [markdown]
# ## Tuning
#
# As in the paper, Optuna [searches](../studies/tuning.py) `ideal_6d` on streams of its own, for both loss and calibration. It
# varies the network's sizes, the schedule and the surrogate's training. The first trial has the shipped settings.

# %%
tuning = load_study("tuning")
tuned = tuning.rows[0]["loss"] - min(row["loss"] for row in tuning.rows)

# %% tags=["hide-input"]
points = np.array([(row["loss"], row["tarp_mse"] ** 0.5) for row in tuning.rows])
front = points[[row["on_front"] for row in tuning.rows]]
front = front[front[:, 0].argsort()]
figure, axis = plt.subplots(figsize=(6.2, 3.3))
axis.plot(*points.T, "o", color="0.7", markersize=4, label="trials")
axis.step(*front.T, "o-", where="post", color=blue, label="Pareto front")
axis.plot(*points[0], "*", color=orange, ms=11, label="the shipped settings")
axis.set_xlabel(r"loss, $-\log q(\theta\,|\,x)$ [nats]")
axis.set(ylabel="TARP's rms distance", ylim=(0, None))
axis.legend()
page.show(
    figure,
    "Lower is better on both axes. Chance alone gives TARP an rms distance of about 0.01 on these 2,000 streams, so "
    f"the front differs mainly in loss. {tuning.origin}",
)

# %% [markdown]
# ## Streams that the model cannot make
#
# An estimator that takes the model for exact should [refuse](../../book/stream/networks.md#refusing) them.
# [This study](../studies/refusals.py) counts the refusals. Only the first row should pass: the rest have no impact, and any that
# pass can be read as having one.

# %%
refusals = load_study("refusals")

# %% tags=["hide-input"]
kinds = {
    "own": "The simulator's own, from the prior",
    "hot": "As hot as the real AAU: 0.25 deg and 3 km/s more",
    "warm": "With half that extra scatter",
    "gala": "gala's, in other Galaxies",
}
named, rows = ("present_6d", "future_6d", "flexible"), []
for row in refusals.rows:
    rest = [row[name] for name in stream.SURVEYS if name in row.keys() - named]
    span = " to ".join(map(str, sorted({min(rest), max(rest)})))
    counts = (row[name] for name in named)
    rows.append((kinds[row["kind"]], f"{row['streams']:,}", *counts, span))
header = ["Streams", "Tried", *(f"`{name}`" for name in named), "The other five"]
page.table(header, rows, measured="refusals")
page.say(f"*{refusals.origin}*")

# %% [markdown]
# ## Answer

# %% tags=["remove-input"]
page.say(f"""In {theirs["seconds"] / 60:.0f} core-minutes the paper's method gains {theirs["gain"]:.1f} nats. Ours passes that
within {first_ahead["seconds"]:.0f} s, at least **{theirs["seconds"] / first_ahead["seconds"]:.0f} times sooner**, and gains
{ours[-1]["gain"]:.1f} in {ours[-1]["seconds"] / 60:.0f} minutes; the paper's own GPU run reached
{stream.PAPER["gain"]["ideal_6d"]:.1f}. One seed is worth {worth["ideal_6d"]:.1f} nats in `ideal_6d` and {worth["ideal_2d"]:.1f}
in `ideal_2d`. On its short runs, tuning finds {tuned:.1f} nats more than the shipped settings, which were chosen for far longer
runs. What no amortised network reaches, [refinement](08_refinement.py) does.""")
