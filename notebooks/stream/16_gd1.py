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
# spur. Its Bayes factor, B, still pays for the whole stream.
#
# This stream changed the fit. A first run found an impact that matched the spur with a few simulated stars, by chance. So the fit now
# tries its result on fresh ones, and takes off the noise that this shows. [The validation](14_validation.py) was run after that change.
# The rule for what counts as *measured* came later still, and changes no detection.

# %% tags=["hide-input"]
stretch = "φ₁ of {} to {} deg".format(*study.settings["spur"])
page.table(
    ["Search", "Seed", "ln B", "Noise taken off", "Verdict", "Core-min"],
    [
        (
            "The whole stream" if fit is whole else stretch,
            *(fit["seed"], f"{fit['log_bayes_factor']:.1f}", f"{fit['luck']:.1f}"),
            "detected"
            if fit["detected"]
            else "none"
            if fit["problems"]
            else "not detected",
            f"{fit['seconds'] / 60:.0f}",
        )
        for fit in (whole, *close)
    ],
    measured="real-gd1",
)
page.say(f"*There are {whole['stars']:,} members. {study.origin}*")

# %% [markdown]
# ![GD-1's members in four observables. A smooth band misses the spur, and an impact scatters stars over it.](../../book/stream/gd1.png)
#
# *The members (black), about a smooth curve. Left: the best stream with no impact, and its width. Right: the points that the best one with an
# impact lies about, from the closer look. They are packed more densely in the stretch that was searched.*
#
# ## The spur and the gap
#
# The fit only approximates the simulator, so its best impact is run again in the full one, with a progenitor young enough for the stream not to wrap round the Galaxy.
# That opens a broad gap at the right place, but
# **it does not reproduce the thin spur**: it scatters stars to both sides. The progenitor that the fit chose also makes too wide a stream, which the fit
# may narrow and the simulator cannot.
#
# ![Three panels: the members near the spur, as many simulated stars, and the density of each along the stream.](../../book/stream/gd1_spur.png)
#
# *Top: the members. Middle: as many simulated stars. Bottom: the density within half a degree of the track. The members' density also
# has the survey's selection in it, which the fit allows for and this figure does not.*
#
# ## The perturber
#
# These are each search's medians and 68% intervals. Where more was taken off for noise than is left, they mark one lucky peak, and are not a measurement.

# %% tags=["hide-input"]
searches = {f"Spur, seed {fit['seed']}": fit for fit in close} | {
    "Whole stream": whole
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
    "radius": (0, 0.015),
    "b": (0, 0.04),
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
    axis.set(xscale="log", xlabel=r"mass [$M_\odot$]", ylabel=label, ylim=(0, None))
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
logs = [fit["log_bayes_factor"] for fit in searches.values()]
detected = [fit for fit in searches.values() if fit["detected"]]
measured = [fit for fit in detected if fit["luck"] < fit["log_bayes_factor"]]
medians = [np.median(fit["samples"]["mass"]) / 1e6 for fit in searches.values()]
page.say(f"""**{len(detected)} of the {len(searches)} searches detect an impact, and {len(measured) or "none"} of them can measure it.** The logs of their Bayes factors
run from {min(logs):.1f} to {max(logs):.1f}, and their masses from {min(medians):.2g} to {max(medians):.2g} million M☉.

A detection says that GD-1 has structure which an impact fits better than a smooth stream does. It does not say that one mass made it, or that the
mass was dark.""")
