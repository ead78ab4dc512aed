# %% [markdown]
# # The survey planner
#
# *How many stars does it take to weigh a subhalo?* Set the sample and the impact below, and run the first section. It takes
# seconds, since the [`flexible` estimator](10_any_sample.py) needs no retraining. Its stream is exactly the model's, and
# its impact's time and place are known, so a real survey will do somewhat worse.

# %% tags=["parameters"]
profile = None  # None takes the one that was built last
n_spectra = 396  # stars followed up; None takes all that the depth allows
n_photometric = 4096  # further members, with positions alone
depth = 21.0  # the faintest r that is followed up
spectrograph = "4MOST"  # or "S5", or None
gaia = "DR5"  # or "DR3", "DR4", or None
distance_error = 0.1  # or None
impact_mass = 1e7  # Msun
impact_radius = 0.3  # kpc
w_perp = 35.0  # km/s
w_par = -10.0  # km/s
impact_b = 0.1  # kpc
impact_alpha = 250.0  # deg
chapter = True  # False stops after your own forecast

# %%
from dataclasses import replace

import matplotlib.pyplot as plt
import numpy as np

from helpers import page, plots, stream
from helpers.pipeline import Run

n_draws = Run(profile).settings["stream"]["trials"]["forecast_draws"]

# %% [markdown]
# ## Your survey
#
# Simulate the impact many times, with fresh stars and fresh noise, and find the posterior each time.

# %%
impact = stream.Impact(
    impact_mass, impact_radius, w_perp, w_par, impact_b, impact_alpha
)
instruments = depth, spectrograph, gaia, distance_error
surveys = stream.programme(n_spectra, n_photometric, *instruments)
expected = stream.forecast(impact, surveys, seed=0)
available = stream.members_brighter(depth)

# %% tags=["hide-input"]
page.table(
    [
        "Parameter",
        "Precision",
        "Lucky to unlucky",
        "Error of median",
        "With no data",
    ],
    [
        (
            f"`{name}` [{unit}]",
            f"only `{limit}`" if limit else f"{width:.3g}",
            "" if limit else f"{best:.3g} to {worst:.3g}",
            "" if limit else f"{error:.3g}",
            f"{prior:.3g}",
        )
        for name, unit, width, best, worst, error, prior, limit in expected
    ],
)
page.say(f"""*Precision* is half the 68% interval, as the median over the draws; the next column is its own central 68%. The error is the rms over the draws.
Where it is well above the precision, the estimator is biased for this impact: it is calibrated only on average over the prior.
A parameter whose posterior crowds against the prior's edge has only a 95% limit.
Scaled from today's sample, AAU has about {available:,} members brighter than r = {depth:g}.""")

# %% [markdown]
# ## Spectra, or more members?
#
# Repeat that on a grid of sample sizes, with the same instruments and depth.

# %%
counts = [n for n in (0, 30, 100, 300, 1000) if n <= available]
grid = {
    (spectra, members): stream.forecast(
        impact, stream.programme(spectra, members, *instruments), n_draws, seed=0
    )
    for spectra in counts
    for members in (0, 300, 1000, 3000, 9000)
    if chapter and spectra + members
}

# %% tags=["hide-input"]
if chapter:
    figure, axes = plt.subplots(1, 2, figsize=(7.4, 3.5), sharey=True)
    names = ("stars followed up", "photometric members")
    for k, axis in enumerate(axes):
        others = sorted({key[1 - k] for key in grid})
        colours = plt.colormaps["viridis"](np.linspace(0, 0.85, len(others)))
        for other, colour in zip(others, colours, strict=True):
            keys = sorted(key for key in grid if key[1 - k] == other and key[k])
            x, y = [key[k] for key in keys], [grid[key]["width"][0] for key in keys]
            axis.plot(x, y, ".-", color=colour, label=f"{other:,}")
        axis.set(xscale="log", xlabel=names[k])
        ticks = sorted({key[k] for key in grid} - {0})
        axis.set_xticks(ticks, [f"{tick:,}" for tick in ticks])
        axis.minorticks_off()
        above = {"loc": "lower center", "bbox_to_anchor": (0.5, 1)}
        axis.legend(title=names[1 - k], ncols=3, columnspacing=1, **above)
    axes[0].set(ylabel="half the 68% interval in mass [dex]", ylim=(0, None))
    page.show(
        figure,
        "The precision in mass against each kind of star, for several numbers of the other. Where a curve is flat, more "
        f"stars of that kind add little. Each point is the median of {n_draws} draws, and is left out if they give only a limit. 0.1 dex is 26%, and 0.3 dex is a factor of two.",
    )

# %% [markdown]
# ## The lightest subhalo that can be weighed
#
# Now keep the fly-by and change its mass. The radius grows as its square root, as in cold dark matter, within the prior. Each of
# the paper's scenarios uses its own estimator. At each mass, find how much of the posterior lies within a factor of two of the
# truth. A draw that gives only a limit counts for none, since the prior's edge is what narrows it.

# %%
masses = np.geomspace(1e6, 1e8, 9)[:-1]
radii = np.clip(impact.radius * (masses / impact.mass) ** 0.5, *stream.PRIOR.radius)


def share_within_two(fly_by, estimator, n_draws, rng):
    surveys = [member.survey for member in estimator.members]
    draws, limits = stream.rehearse(fly_by, surveys, estimator, n_draws, rng)
    near = np.abs(draws[..., 0] - np.log10(fly_by.mass)) < np.log10(2)
    return np.mean(near.mean(axis=1) * ["mass" not in each for each in limits])


shares = {}
for name in stream.PAPER_SCENARIOS if chapter else ():
    estimator, rng = stream.load_estimator(name), np.random.default_rng(0)
    shares[name] = []
    for mass, radius in zip(masses, radii, strict=True):
        fly_by = replace(impact, mass=mass, radius=radius)
        share = share_within_two(fly_by, estimator, max(n_draws // 3, 1), rng)
        shares[name].append(share)


# %% [markdown]
# A mass counts as *measured to a factor of two* where that share first reaches 68%.


# %%
def first_measured(masses, shares, level=0.68):
    if max(shares) < level:
        return np.inf
    first = np.argmax(np.array(shares) >= level)
    about = slice(max(first - 1, 0), first + 1)
    return 10 ** np.interp(level, shares[about], np.log10(masses[about]))


smallest = {name: first_measured(masses, share) for name, share in shares.items()}

# %% tags=["hide-input"]
lightest = {
    name: f"{mass / 1e6:.2g} million M☉" if np.isfinite(mass) else "not reached"
    for name, mass in smallest.items()
}
if chapter:
    figure, axis = plt.subplots(figsize=(7.4, 3.4))
    for name, share in shares.items():
        axis.plot(masses, share, ".-", color=plots.COLOURS[name], label=name)
    axis.axhline(0.68, **plots.GUIDE)
    axis.set(xscale="log", xlabel=r"true mass [$M_\odot$]", ylim=(0, 1.02))
    axis.set_ylabel("posterior within a factor of two")
    figure.legend(loc="outside right center")
    page.show(
        figure,
        "A mass is measured where its curve is above the dashed line. A posterior that the prior's edge cuts off counts for "
        "nothing, which lowers the curves at their ends.",
    )
    page.table(["Scenario", "Lightest mass"], lightest.items())

# %% [markdown]
# ## Answer


# %% tags=["remove-input"]
def weighed(forecast):
    mass = forecast[0]
    if mass["limit"]:
        return f"only a limit, `{mass['limit']}`"
    return f"the mass to {mass['error']:.2f} dex rms, with a stated precision of {mass['width']:.2f}"


page.say(f"**This survey would give {weighed(expected)}.**")
if chapter:
    if counts[-1]:
        page.say(
            f"Alone, {counts[-1]:,} stars that are followed up give {weighed(grid[counts[-1], 0])}."
        )
    page.say(f"""Alone, 3,000 photometric members give {weighed(grid[0, 3000])}.
The lightest mass that can be measured to a factor of two is {lightest["future_combined"]} with
both future samples, {lightest["future_6d"]} with the spectroscopic one alone, and {lightest["present_6d"]} with today's.""")
