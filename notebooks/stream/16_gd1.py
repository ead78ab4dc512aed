# %% [markdown]
# # The real GD-1
#
# *Did something hit GD-1?* It has a gap at φ₁ = -40 deg, and beside that a spur of stars a degree off the stream.
# [Bonaca et al. 2019](https://arxiv.org/abs/1811.03631) explained both by one compact mass.
#
# The members are those that [Bonaca & Price-Whelan compiled](https://github.com/abonaca/streams_overview), mostly from Ibata et al. 2024. In that
# file most of the 43 stars of [Bonaca et al. 2020](https://arxiv.org/abs/2001.07215) have other velocities than were published, so we leave out
# their velocities and distances. The catalogue is not ours to distribute, and this page shows the stored result of [a study](../studies/real_streams.py).

# %%
import matplotlib.pyplot as plt
import numpy as np

from helpers import page
from helpers.pipeline import load_study

study = load_study("real_streams")
(whole,), close = study.where(name="gd1"), study.where(name="spur")

# %% [markdown]
# ## Two searches
#
# The first is of the whole stream, as `make infer` makes it. The second is [a closer look](../../book/stream/fitting.md#a-closer-look) at the gap and the
# spur, in the last Gyr alone, as with `NEAR="-45 -30" OLDEST=1`. Its Bayes factor, B, still pays for the whole length.
#
# This is no blind test. The closer look, its limit in time, the allowance for the simulated stars' noise, their escape from the progenitor and the limit on narrowing a stream were
# all chosen after fits to these stars. [The validation](14_validation.py) was run after the last of them. The share of noise at which a detection is
# [not measured](../../book/stream/fitting.md#the-verdict) was set on these stars too.

# %% tags=["hide-input"]
stretch = "φ₁ of {} to {} deg".format(*study.settings["spur"])
page.table(
    ["Search", "Seed", "ln B", "Noise", "Detected", "Measured", "Core-min"],
    [
        (
            "The whole stream" if fit is whole else stretch,
            *(fit["seed"], f"{fit['log_bayes_factor']:.1f}", f"{fit['luck']:.1f}"),
            *("yes" if fit[test] else "no" for test in ("detected", "measured")),
            f"{fit['seconds'] / 60:.0f}",
        )
        for fit in (whole, *close)
    ],
    measured="real-gd1",
)
page.say(f"""*There are {whole["stars"]:,} members. The noise is the nats that fresh simulated stars did not bear out, and is already taken
off. {study.origin}*""")
page.say(f"""The search of the whole stream settles on a fly-by at φ₁ = {whole["best"]["phi1"]:.0f} deg, {whole["best"]["time"]:.1f} Gyr ago. Its
verdict is: *{whole["verdict"]}*""")

# %% [markdown]
# ![GD-1's members in four observables. A smooth band misses the spur, and an impact throws stars to its side of the stream.](../../book/stream/gd1.png)
#
# *The members (black), about a smooth curve. Left: the best stream with no impact, and its width. Right: the points that the best one with an
# impact lies about, from the closer look. They are packed more densely in the stretch that was searched.*
#
# ## The spur and the gap
#
# The fit only approximates the simulator, so its best impact is run again in the full one. **That matches only in part.** It moves stars to the spur's side, along
# the spur's stretch, but too few, and as a fan and not a thin line. Its gap is far deeper than the members', and about 6 deg to the right. The fit lets
# the survey hide up to nine stars in ten, so the counts hold it only loosely.
#
# ![Four panels: the members near the spur, as many simulated stars, the count of each on the track, and their excess above it.](../../book/stream/gd1_spur.png)
#
# *The members, and as many simulated stars. Below are the counts within half a degree of the track, and those farther above it less those farther below. The
# members' counts have the survey's selection in them. The grey lines are the same fitted stream, with its impact taken away.*
#
# ## The perturber
#
# These are the medians and 68% intervals of each search that is measured, with [the model's own error](../../book/stream/fitting.md#the-models-own-error).

# %% tags=["hide-input"]
searches = {
    "The whole stream" if fit is whole else f"Seed {fit['seed']}": fit
    for fit in (whole, *close)
    if fit["measured"]
}
columns = [fit["intervals"][1] for fit in searches.values()]
page.table(
    ["", *searches],
    [
        (rows[0][0], *(row[1] for row in rows))
        for rows in zip(*columns, strict=True)
    ],
)

# %%
# Bonaca et al.'s model of 2019, and their ranges of 2020
their_model = {"mass": 5e6, "radius": 0.01, "b": 0.015, "impact_time": 0.495}
their_ranges = {
    "mass": (10**5.4, 10**7.3),
    "radius": (0.001, 0.015),  # these two are upper limits, drawn down to 1 pc
    "b": (0.001, 0.04),
    "impact_time": (0.1, 1.5),
}

# %% tags=["hide-input"]
labels = {"radius": "radius [kpc]", "b": "impact parameter [kpc]"}
labels["impact_time"] = "Gyr ago"
figure, axes = plt.subplots(1, 3, figsize=(7.4, 3), sharex=True)
for axis, (name, label) in zip(axes, labels.items(), strict=True):
    box = {"color": "0.88", "label": "Bonaca et al. 2020"}
    axis.fill_between(their_ranges["mass"], *their_ranges[name], **box)
    for search, fit in searches.items():
        x, y = fit["samples"]["mass"], fit["samples"][name]
        axis.plot(x, y, ".", ms=3, label=search)
    theirs = their_model["mass"], their_model[name]
    axis.plot(*theirs, "k*", ms=9, label="Bonaca et al. 2019")
    axis.set(xscale="log", xlabel=r"mass [$M_\odot$]", ylabel=label)
    axis.set_yscale("linear" if name == "impact_time" else "log")
figure.legend(
    *axis.get_legend_handles_labels(), loc="outside upper center", ncols=3
)
page.show(
    figure,
    "Our samples, beside Bonaca et al.'s model and the ranges that they allow. Our perturber is a Plummer sphere, and theirs "
    "is Hernquist's.",
)

# %% [markdown]
# ## Answer

# %% tags=["remove-input"]
logs = [fit["log_bayes_factor"] for fit in close]
mass, time = (
    np.percentile([fit["samples"][name] for fit in close], [16, 50, 84])
    for name in ("mass", "impact_time")
)
page.say(f"""**The closer look detects an impact with {sum(fit["detected"] for fit in close)} of its {len(close)} seeds**, with logs of the Bayes factor of {logs[0]:.1f} and {logs[1]:.1f}.
Together they find **{mass[1] / 1e6:.0f} ({mass[0] / 1e6:.0f} to {mass[2] / 1e6:.0f}) million M☉, {time[1]:.2f} ({time[0]:.2f} to {time[2]:.2f}) Gyr ago**, where Bonaca et al.'s model has
{their_model["mass"] / 1e6:.0f} million M☉ and {their_model["impact_time"]:.2f} Gyr. That assumes a fly-by in the last Gyr; older and heavier ones are not ruled out.

A detection says that GD-1 has structure which an impact fits better than a smooth stream does. It does not say that one mass made it, or that the
mass was dark.""")
