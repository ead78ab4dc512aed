# %% [markdown]
# # Can the fit be trusted?
#
# *How often does [the fit star by star](../../book/stream/fitting.md) see an impact that never was, how often does it miss one, and do its
# intervals hold the truth?* [A study](../studies/star_by_star.py) runs it on streams whose history is known. This page shows its stored result.

# %%
import matplotlib.pyplot as plt
import numpy as np
from scipy.stats import binomtest

from helpers import page, plots
from helpers.pipeline import load_study

study = load_study("star_by_star")

# %% [markdown]
# ## False and true detections
#
# These streams are gala's, so our simulator had no part in them. They come from two sprays, in three Galaxies with no LMC, and from
# progenitors of 10,000 to 200,000 M☉ that lie anywhere along the window. Half of the quiet ones are given more scatter, bends, interlopers
# and binaries.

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
    ["Impact", "Tried", "Converged", "Fitted", "Detected", "Held", "Core-s"],
    [
        (
            *(groups[group], len(rows)),
            *(sum(row[test] for row in rows) for test in ("converged", "fits")),
            f"**{len(found[group])}**",
            ", ".join(
                str(held(found[group], name, 0.95))
                for name in ("mass", "kick", "impact_time")
                if group != "quiet"
            ),
            f"{np.median([row['seconds'] for row in rows]):.0f}",
        )
        for group, rows in tried.items()
    ],
    measured="star-by-star",
)
lightest, middle, heaviest = np.unique([*study.settings["masses"].values()]) / 1e6
page.say(f"""*"Held" counts the detections whose mass, kick and time are in their 95% intervals, and the cost is a median.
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
# ## Answer

# %% tags=["remove-input"]
false, quiet = len(found["quiet"]), len(tried["quiet"])
most = binomtest(false, quiet, alternative="less").proportion_ci().high
hits, marks = (each["marked"] + each["heavy"] for each in (found, tried))
page.say(f"""It detects an impact in **{false} of {quiet}** quiet streams, which bounds that rate below {most:.0%}, and in
**{len(hits)} of {len(marks)}** with a visible mark. Of those detections, {held(hits, "mass", 0.95)} have the mass in its 95% interval,
{held(hits, "kick", 0.95)} the kick and {held(hits, "impact_time", 0.95)} the time. So **take the mass as rough, and
do not quote the rest at its stated precision.** The likely cause is that the time is read from the phase of the stars' swing about their orbit, which differs in each
Galaxy, and the fit takes the swing from one. All these streams are like AAU, so they say little of a longer or a wider one.""")
