# %% [markdown]
# # Can the fit be trusted?
#
# *How often does [the fit star by star](../../book/stream/fitting.md) see an impact that never was, how often does it miss one, and do its
# intervals hold the truth?* [A study](../studies/star_by_star.py) runs it on streams whose history is known. This page shows its stored result.

# %%
import matplotlib.pyplot as plt
import numpy as np
from scipy.stats import binom, binomtest, sem

from helpers import page, plots, stream
from helpers.pipeline import load_study

study = load_study("star_by_star")

# %% [markdown]
# ## False and true detections
#
# These streams are gala's, so our simulator had no part in them. They come from two sprays, in three Galaxies with no LMC, and from
# progenitors of 10,000 to 200,000 M☉ that lie anywhere along the window. Half of the quiet ones are given more scatter, bends, interlopers
# and binaries. The fit was changed after it had seen the real GD-1, and again after a false detection on another seed. All of this was run after
# the last change, on a new seed.

# %%
groups = {
    "quiet": "None",
    "marked": "A visible mark",
    "heavy": "A heavy one's mark",
}
tried = {group: study.where(group=group) for group in groups}
found = {group: study.where(group=group, detected=True) for group in groups}


def held(rows, name, level):
    """How many have the truth in their central interval."""
    return sum(abs(row[f"{name}_rank"] - 0.5) < level / 2 for row in rows)


# %% tags=["hide-input"]
page.table(
    ["Impact", "Tried", "Converged", "Fitted", "Detected", "Core-s"],
    [
        (
            *(groups[group], len(rows)),
            *(sum(row[test] for row in rows) for test in ("converged", "fits")),
            f"**{len(found[group])}**",
            f"{np.median([row['seconds'] for row in rows]):.0f}",
        )
        for group, rows in tried.items()
    ],
    measured="star-by-star",
)
lightest, middle, heaviest = np.unique([*study.settings["masses"].values()]) / 1e6
page.say(f"""*The cost is a median.
A mark is a track that strays by {study.settings["least_mark"]:g} stream widths beyond any shift, tilt or bow. The subhaloes weigh {lightest:g} to
{middle:g} million M☉, and the heavy ones up to {heaviest:,.0f}. {study.origin}*""")

# %% tags=["hide-input"]
figure, axis = plt.subplots(figsize=(7.4, 2.6))
rng = np.random.default_rng(0)
for k, rows in enumerate(tried.values()):
    for row in rows:
        judged = row["converged"] and row["fits"]
        y = k + rng.uniform(-0.25, 0.25)
        axis.plot(row["log_bayes_factor"], y, "o" if judged else "x", c="C0", ms=4)
axis.axvline(np.log(20), **plots.GUIDE)
axis.set_xscale("symlog", linthresh=3)
axis.set_xticks(ticks := [-3, 0, 3, 10, 30, 100], map(str, ticks))
axis.set_yticks(range(len(groups)), groups.values())
axis.set(xlabel="log of the Bayes factor for an impact", ylim=(2.6, -0.6))
page.show(
    figure,
    "Each stream's Bayes factor. A detection is right of the dashed line. A cross gets no verdict, since its fit did not "
    "converge or does not describe the stars.",
)

# %% [markdown]
# ## The intervals
#
# The fit [allows for its own error](../../book/stream/fitting.md#the-models-own-error), by sizes that other streams set. Here is how many of the
# detections hold the truth.

# %%
hits, marks = (each["marked"] + each["heavy"] for each in (found, tried))
titles = {"mass": "Mass", "kick": "Kick", "radius": "Radius", "b": "b"}
titles |= {"impact_time": "Time", "impact_phi1": "Place"}

# %% tags=["hide-input"]
page.table(
    [f"Of {len(hits)} detections", *titles.values(), "By chance"],
    [
        (
            f"In the {level:.0%} interval",
            *(held(hits, name, level) for name in titles),
            "{:.0f} to {:.0f}".format(*binom.interval(0.95, len(hits), level)),
        )
        for level in (0.68, 0.95)
    ],
    measured="star-by-star-intervals",
)

# %% [markdown]
# ## A known stream
#
# The paper takes AAU and the Galaxy for exact, and so does [`fit_known`](../../book/stream/fitting.md#a-known-stream). [Another study](../studies/known_stream.py)
# sets it against the shipped network, on our own simulator's streams under the paper's prior. Each has the 96 stars that can be seen today, which
# is the scenario `present_6d`.
#
# The *gain* is the log of the posterior's density at the truth, over the prior's. A sampler that misses the truth's own peak would overstate it. So the
# truth is counted as one more of the network's first 320 samples, which caps what any stream can add at 5.8 nats.

# %%
known = load_study("known_stream")
tests = [row for row in known.where(mock=False) if "fit" in row]
methods = {"network": "The network", "fit": "Star by star"}
gains = {name: np.array([row[name]["gain"] for row in tests]) for name in methods}
covered = {
    name: np.abs(np.array([row[name]["ranks"] for row in tests]) - 0.5) < 0.68 / 2
    for name in methods
}
more = -np.logaddexp(gains["network"] - gains["fit"], -np.log(320))
gains["fit"] = gains["network"] + more

# %% tags=["hide-input"]
page.table(
    [
        "Posterior",
        "Gain [nats]",
        "68% intervals cover",
        "From the least to the most",
    ],
    [
        (
            *(title, f"{gains[name].mean():.2f}", f"{covered[name].mean():.0%}"),
            f"{covered[name].mean(axis=0).min():.0%} to {covered[name].mean(axis=0).max():.0%}",
        )
        for name, title in methods.items()
    ],
    measured="known-stream",
)
page.say(
    f"""*On {len(tests)} streams the difference is {more.mean():+.2f} ± {sem(more):.2f} nats, and a fit takes a median of
{np.median([row["seconds"] for row in tests]):.0f} core-seconds. It refused {sum(row["refused"] for row in tests)}, for which the network's answer is counted.
The coverage is of all six parameters, and chance moves any one's by {np.sqrt(0.68 * 0.32 / len(tests)):.0%}.*""",
    measured="known-stream",
)

# %% tags=["hide-input"]
figure, (gain, mock) = plt.subplots(1, 2, figsize=(7.4, 3.3))
gain.plot(gains["network"], gains["fit"], "o", ms=4)
gain.axline((0, 0), slope=1, **plots.GUIDE)
gain.set(xlabel="the network's gain [nats]", ylabel="the gain star by star [nats]")
draws = [row for row in known.where(mock=True) if "fit" in row]
draws.sort(key=lambda row: row["scenario"], reverse=True)
for shift, (name, title) in zip((-0.15, 0.15), methods.items(), strict=True):
    shown = [
        k for k, row in enumerate(draws) if name == "network" or not row["refused"]
    ]
    low, b, high = np.transpose([draws[k][name]["b"] for k in shown])
    x = np.add(shown, shift)
    mock.errorbar(x, b, [b - low, high - b], fmt="o", ms=4, label=title)
mock.axhline(stream.MOCK_AAU.b, **plots.GUIDE)
mock.set_xticks(range(len(draws)), [row["scenario"] for row in draws], rotation=60)
mock.set(ylabel="the mock's b [kpc]", ylim=(0, None))
mock.legend()
page.show(
    figure,
    "Left: each stream's gain. Above the dashed line, the fit star by star is the sharper. Right: the median and the 68% interval "
    "of the impact parameter, in fresh draws of the paper's mock AAU. The dashed line is the truth.",
)
page.say(f"*{known.origin}*")

# %% [markdown]
# ## Answer

# %% tags=["remove-input"]
ranks = [row["fit"]["ranks"][4] for row in draws if not row["refused"]]
false, quiet = len(found["quiet"]), len(tried["quiet"])
most = binomtest(false, quiet, alternative="less").proportion_ci().high
page.say(f"""It detects an impact in **{false} of {quiet}** quiet streams, which bounds that rate below {most:.0%}, and in
**{len(hits)} of {len(marks)}** with a visible mark. Of those detections, {held(hits, "mass", 0.95)} have the mass in its 95% interval,
{held(hits, "kick", 0.95)} the kick and {held(hits, "impact_time", 0.95)} the time. All these streams are like AAU, so they say little of a longer or a wider one.

Where the stream is known, the stars' own likelihood gains **{more.mean():+.1f} nats** on the network, and its 68% intervals cover {covered["fit"].mean():.0%}.
The mock is a slow encounter, and a hard case: its b is in the 95% interval in only {sum(abs(rank - 0.5) < 0.475 for rank in ranks)} of the {len(ranks)} draws that were not refused.
With perfect data, [refinement](08_refinement.py) recovers it.""")
