# %% [markdown]
# # The real AAU
#
# *Did a subhalo make AAU's kink?* [Li et al. 2021](https://ui.adsabs.harvard.edu/abs/2021ApJ...911..149L) found that ATLAS and Aliqa Uma are one
# stream, broken near φ₁ = -12 deg. Their members have S⁵ velocities and Gaia DR2 proper motions. We take the distances of their horizontal-branch
# stars and RR Lyrae to be good to 0.1 mag, and leave out the RR Lyrae's velocities, which pulsate.
#
# The catalogue is not ours to distribute, so this page shows the stored result of [a study](../studies/real_streams.py), which
# [fitted it star by star](../../book/stream/fitting.md). `make aau` fetches the stars and writes their full report.

# %%
from helpers import page
from helpers.pipeline import load_study

study = load_study("real_streams")
fits = study.where(name="aau")

# %% [markdown]
# ## The two fits
#
# ![AAU's members in five observables. A smooth band bends through the kink in latitude, and an impact's stream follows it to its tips.](../../book/stream/aau.png)
#
# *The members (black), about a smooth curve: latitude, distance, the two proper motions and radial velocity. Left: the best stream with no impact, and
# its width. Right: the points that the best one with an impact lies about.*

# %% tags=["hide-input"]
page.table(
    [
        "Seed",
        "Stars",
        "ln B",
        "Median impact [nats]",
        "Best impact [nats]",
        "Core-s",
    ],
    [
        (
            *(fit["seed"], fit["stars"], f"{fit['log_bayes_factor']:.1f}"),
            *(f"{each:+.1f}" for each in fit["log_ratios"]),
            f"{fit['seconds']:.0f}",
        )
        for fit in fits
    ],
    measured="real-aau",
)
page.say(f"""*B is the Bayes factor for one impact against none. The next two columns say how much better the posterior's streams fit than the best
with no impact. {study.origin}*""")

# %% [markdown]
# ## If it was an impact
#
# These are the posterior's modes, from each seed. They assume an impact, and are not a measurement.

# %% tags=["hide-input"]
page.table(
    ["Seed", *fits[0]["modes"][0][:-1]],
    [(fit["seed"], *mode[:-1]) for fit in fits for mode in fit["modes"][1]],
)

# %% [markdown]
# ## What the stars rule out
#
# A fly-by from the prior is ruled out if it makes the stars 20 times less likely.

# %% tags=["hide-input"]
page.table(
    ["Million M☉", "0.1 to 1", "1 to 10", "10 to 100", "100 to 1,000"],
    [("Ruled out", *(f"{share:.0%}" for share in fits[0]["ruled_out"]))],
)

# %% [markdown]
# ## Answer

# %% tags=["remove-input"]
fit = fits[0]
share, time, place, mass, _ = fit["modes"][1][0]
page.say(f"""**{fit["verdict"]}** The posterior's median impact fits the {fit["stars"]} stars better than a smooth stream does, by {fit["log_ratios"][0]:.0f} nats. But few
of the prior's fly-bys come near it, and the Bayes factor is the mean over them all. If there was an impact, {share} of the probability
is in one of {mass} million M☉, at φ₁ = {place} deg and {time} Gyr ago.""")
