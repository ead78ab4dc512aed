# %% [markdown]
# # Against the paper
#
# *How do the estimators that come with the package compare with those of [Nguyen et al. 2025](https://arxiv.org/abs/2512.07960)?*
# They are the `full` profile's, so this page is real whichever profile built it. It tests them on streams simulated for the purpose.

# %% tags=["parameters"]
profile = None  # None takes the one that was built last
reference_data = None  # a folder that has the authors' simulator runs

# %%
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from astropy.table import Table

from helpers import inference, page, plots, stream
from helpers.pipeline import Run, gather

run = Run(profile)
sizes = run.settings["stream"]["trials"]

# %% [markdown]
# ## Information and cost
#
# Each estimator opens by its scenario's name. Simulate streams from a seed that took no part in training, tuning or
# calibration, and observe each of them as every network expects.

# %%
estimators = {name: stream.load_estimator(name) for name in stream.PAPER_SCENARIOS}
networks = {
    name: estimator.members[0]
    for name, estimator in estimators.items()
    if len(estimator.members) == 1
}

campaign = stream.Campaign(seed=2513)
wanted = {
    f"stream/shipped/streams/{name}": (
        stream.Observer(campaign, network.survey, network.features),
        {"test": sizes["streams"]},
    )
    for name, network in networks.items()
}


# %% [markdown]
# The same streams will tell whether the networks read density. A particle spray's cannot be trusted, and neither can a survey's
# completeness. So here is a survey that thins the stars by a smooth random function of φ₁, which keeps between half and all of
# them. Its control keeps as many, wherever they lie.


# %%
@dataclass(frozen=True)
class Thinned(stream.Survey):
    smooth: bool = True

    def select(self, stars, patch, rng):
        lengths = 6 * (64 / 6) ** rng.random((3, 1))  # three waves, of 6 to 64 deg
        wave = np.sin(2 * np.pi * (stars[0] / lengths + rng.random((3, 1)))).sum(0)
        kept = rng.random(len(wave)) < 0.5 ** ((wave - wave.min()) / np.ptp(wave))
        return stars[:, kept] if self.smooth else stars[:, : kept.sum()]


thinnings = [(name, how) for name in networks for how in ("smooth", "uniform")]
for name, how in thinnings:
    thinned = Thinned(**networks[name].survey.as_fields(), smooth=how == "smooth")
    observer = stream.Observer(campaign, thinned, networks[name].features)
    streams = {"test": sizes["thinned"]}
    wanted[f"stream/shipped/streams/{name}-{how}"] = observer, streams

made = run.datasets(wanted, shard_size=50)
datasets = {Path(name).name: dataset for name, dataset in made.items()}

# %% [markdown]
# Set each posterior against its truth. `future_combined` reads two of the datasets.

# %%
tests, refused = {}, {}
for name, estimator in reversed(estimators.items()):  # the slowest first
    its_own = [datasets[member.survey.name] for member in estimator.members]
    tests[name] = partial(estimator.evaluate, *its_own, seed=campaign.seed)
    refused[name] = estimator.refuses(*its_own).sum()

found = run.step("stream/shipped/reports", gather, [*tests.values()], "tests")
reports = dict(reversed([*zip(tests, found, strict=True)]))

# %% tags=["hide-input"]
papers = stream.PAPER["gain"]
costs = {name: network.provenance for name, network in networks.items()}
page.table(
    [
        *("Scenario", "Gain [nats]", "Paper's", "Volume / paper's"),
        *("Streams", "Simulating", "Training"),
    ],
    [
        (
            f"`{name}`",
            f"{reports[name].gain:.2f} ± {reports[name].gain_error:.2f}",
            papers[name],
            f"{np.exp(papers[name] - reports[name].gain):.2f}",
            f"{cost['streams']['training'] + cost['streams'].get('thin', 0):,}",
            f"{cost['simulation_seconds'] / 60:.0f} min",
            f"{cost['training_seconds'] / 60:.0f} min",
        )
        for name, cost in costs.items()
    ],
)
page.say(f"The gains are on {sizes['streams']:,} streams.")

# %% [markdown]
# Times are on one core, and the scenarios share their streams. Each of the paper's networks took 8 to 12 hours on an A100
# GPU, and its own code would take about 1,400 core-hours over its simulations.
#
# Two things favour the paper's gains. All its streams share one set of stars, which hides most of the shot noise in the
# large samples. And its bins tell where stars are missing, which ours are made to hide.
#
# ## Calibration
#
# Coverage is in per cent, from the least to the most among the six parameters. The last column counts the streams that an
# estimator wrongly [refuses](../../book/stream/networks.md#refusing) by their features. The test of their scatter
# [refuses a few more](../../book/measured.md#refusals).

# %% tags=["hide-input"]
page.table(
    [
        *("Scenario", "TARP's worst", "68% covers", "95% covers"),
        *("Narrowest: 68%", "Narrowest: 95%", "Refused"),
    ],
    [
        (
            f"`{name}`",
            f"{report.tarp_error:.3f}",
            *(report.span(level) for level in (0.68, 0.95)),
            *(report.span(level, report.narrowest(0.1)) for level in (0.68, 0.95)),
            refused[name],
        )
        for name, report in reports.items()
    ],
)
chance = 100 * np.sqrt(0.68 * 0.32 / sizes["streams"])
page.say(f"""Chance alone moves a 68% figure by {chance:.1f} points here, and three times that among the tenth of the
streams with the narrowest posteriors.""")
series = {
    name: plots.Series(reports[name], plots.COLOURS[name]) for name in reports
}
page.show(
    plots.tarp(series, 0.02),
    "TARP for the shipped estimators, with 68% bootstrap bands. On the right the diagonal is subtracted. The dotted "
    "lines are the limit for this many streams.",
)

# %% [markdown]
# ## Do they read density?
#
# An estimator that did would lose more by the smooth thinning than by the uniform one.

# %%
tests = [
    partial(estimators[name].evaluate, datasets[f"{name}-{how}"], n_samples=40)
    for name, how in thinnings
]
found = run.step("stream/shipped/thinned", gather, tests, "tests")
thin = dict(zip(thinnings, found, strict=True))
losses = {
    name: thin[name, "uniform"].gains - thin[name, "smooth"].gains
    for name in networks
}

# %% tags=["hide-input"]
leaks = {
    name: (loss.mean(), loss.std() / np.sqrt(len(loss)))
    for name, loss in losses.items()
}
page.table(
    [
        *("Scenario", "Gain, uniform", "Gain, smooth", "Difference"),
        *("68% covers", "95% covers"),
    ],
    [
        (
            f"`{name}`",
            *(f"{thin[name, how].gain:.2f}" for how in ("uniform", "smooth")),
            f"{leak:.2f} ± {error:.2f}",
            *(thin[name, "smooth"].span(level) for level in (0.68, 0.95)),
        )
        for name, (leak, error) in leaks.items()
    ],
)
page.say(f"These are on {sizes['thinned']:,} streams.")

# %% [markdown]
# ## The "velocity bimodality"
#
# For its mock AAU, the paper finds a second peak at negative $w_\perp$. Two other fly-bys give much the same kick as the mock's:
#
# - **Reversed,** $(-w_\perp, -w_\parallel, \alpha)$: the same path, flown backwards. A brief kick is the same either way, so only
#   the curve of the orbits and any earlier encounters tell them apart.
# - **On the other side,** $(-w_\perp, w_\parallel, \alpha + 180^\circ)$: the same velocity, passing beyond the stream. The mock
#   passes within its own radius, where the side matters little.
#
# In the paper's `ideal_2d`, $\alpha$ stays narrow while $w_\perp$ has two peaks, so that second peak is the reversed one.

# %%
truth = stream.MOCK_AAU
twins = {
    "reversed": replace(truth, w_perp=-truth.w_perp, w_par=-truth.w_par),
    "other side": replace(truth, w_perp=-truth.w_perp, alpha=truth.alpha + 180),
}


def like_twins(samples):
    """For each twin, which samples are of its kind."""
    opposite = samples["w_perp"].value * truth.w_perp < 0
    same_side = np.cos(np.radians(samples["alpha"].value - truth.alpha)) > 0
    return np.array([opposite & same_side, opposite & ~same_side])


mock = stream.simulate(truth, seed=0)
seen = stream.observe(mock, "present_6d", seed=0)
samples = estimators["present_6d"].posterior(seen).sample(4_000, seed=0)
kinds = like_twins(samples)
twin_stars = {name: stream.simulate(twin, seed=0) for name, twin in twins.items()}

# %% tags=["hide-input"]
figure, axes = plt.subplot_mosaic(
    "ab;cc;dd", figsize=(7.4, 6.2), height_ratios=(2, 1, 1)
)
colours = ("#0072B2", "#E69F00", "#CC79A7")
for panel, name, k in (("a", "alpha", 5), ("b", "w_par", 3)):
    for chosen, colour in zip((~kinds.any(axis=0), *kinds), colours, strict=True):
        x, y = samples["w_perp"][chosen], samples[name][chosen]
        axes[panel].plot(x, y, ".", color=colour, markersize=2)
    axes[panel].plot(truth.w_perp, truth.theta[k], "k+", markersize=9)
    axes[panel].set(xlabel=plots.PARAMETERS[2], ylabel=plots.PARAMETERS[k])
for panel, name, colour in zip("cd", twins, colours[1:], strict=True):
    plots.draw_sky(axes[panel], mock, twin_stars[name], stream.AAU, colour)
    axes[panel].text(0.99, 0.06, name, transform=axes[panel].transAxes, ha="right")
axes["c"].set_xlabel("")
page.show(
    figure,
    "Top: a posterior from today's sample, with the truth crossed. Samples of the reversed fly-by are orange, and those "
    "on the other side pink. Below: each of those leaves a kink like the mock's (blue), which few stars cannot tell apart.",
)


# %% [markdown]
# ## The paper's Table 2, over the noise
#
# The paper quotes one draw of the mock AAU. Draw it many times, with fresh stars and noise, and keep each posterior's intervals
# and its shares in the two twins. A draw that an estimator refuses is left out.


# %%
def posteriors_of(stars, seed):
    found = {}
    for name, estimator in estimators.items():
        with suppress(ValueError):
            found[name] = estimator.posterior(stream.observe(stars, name, seed))
    return found


def draw_mock(split, seed):
    row = {name: np.full((7, 3), np.nan) for name in estimators}
    row |= {f"{name} twins": np.full(2, np.nan) for name in estimators}
    stars = stream.simulate(truth, seed=campaign.seed + seed)
    for name, posterior in posteriors_of(stars, seed).items():
        samples = posterior.sample(2_000, seed)
        row[name] = plots.intervals(samples)
        row[f"{name} twins"] = like_twins(samples).mean(axis=1)
    return row


n_draws = sizes["mock_draws"]
draws = run.dataset("stream/shipped/draws", draw_mock, {"test": n_draws}, 4)
stacks = {name: draws.read("test", name) for name in estimators}
intervals = run.keep(
    "stream/shipped/mock",
    {name: stack[np.isfinite(stack[:, 0, 0])] for name, stack in stacks.items()},
)

# %% tags=["hide-input"]
page.say(f"""Each entry is half the width of the central 68% interval: its median over {n_draws} draws, and the range of the
central 68% of them.""")
rows = []
for name, stack in intervals.items():
    ours = plots.spread(stack[..., 1:].mean(axis=2))
    theirs = np.array(stream.PAPER["table_2"][name])[:, 1:].mean(axis=1)
    rows.append((f"`{name}`", *plots.typeset(ours, 1)))
    rows.append(("*paper*", *(f"{width:.2g}" for width in theirs)))
page.table(["Scenario", *plots.TABLE_2], rows)

figure, axes = plt.subplots(1, 2, figsize=(7.4, 3.5), sharey=True)
for axis, k in zip(axes, (0, 5), strict=True):
    for row, (name, stack) in enumerate(intervals.items()):
        median, above, below = np.median(stack[:, k], axis=0)
        colour, heights = plots.COLOURS[name], np.full(len(stack), row - 0.15)
        axis.hlines(row + 0.15, median - below, median + above, colour, linewidth=4)
        axis.plot(stack[:, k, 0], heights, ".", c=colour, markersize=3, alpha=0.5)
        axis.plot(stream.PAPER["table_2"][name][k][0], row + 0.15, "kx", ms=5)
    axis.axvline(plots.table_2_columns(truth.theta)[k], **plots.GUIDE)
    axis.set(xlabel=list(plots.TABLE_2)[k], xlim=(0, None))
axes[0].set_yticks(range(len(intervals)), list(intervals))
axes[0].invert_yaxis()
page.show(
    figure,
    "The mock's mass and impact parameter over the draws. Bars are the typical 68% interval, dots are each draw's "
    "median, and crosses are the paper's. The truth is dashed.",
)

# %% [markdown]
# A width is not an error. The estimators are calibrated on average over the prior, so for one impact they can err the same
# way in every draw. These are the mass's width, and how far its median falls from the truth; and then the mean share of the
# posterior in each twin.

# %% tags=["hide-input"]
errors = {
    name: plots.mass_errors(stack, truth) for name, stack in intervals.items()
}
page.table(
    ["Scenario", "Width", "Error, rms", "Error, mean", "68% holds the truth"],
    [
        (
            f"`{name}`",
            f"{plots.mass_precision(intervals[name]):.0%}",
            *(f"{rms:.0%}", f"{mean:+.0%}", f"{held:.0%}"),
        )
        for name, (rms, mean, held) in errors.items()
    ],
)
shares = {name: draws.read("test", f"{name} twins") for name in estimators}
page.table(
    ["Mean share of the posterior", *twins],
    [plots.row(f"`{name}`", np.nanmean(shares[name], 0), ".1%") for name in shares],
)

# %% [markdown]
# ## The authors' own streams
#
# Their simulator makes a stream about a tenth longer than ours (see the [errata](../../book/stream/errata.md)), so its runs test
# what a slightly wrong model does. They are not ours to distribute: `REFERENCE_DATA=folder make book` brings them in. Take those
# that lie within the prior.

# %%
prior, rng = campaign.prior, np.random.default_rng(0)
impacts, gains, ranks = {}, {}, {}
if reference_data:
    folder = Path(reference_data, "stream", "simulator_runs")
    for row in Table.read(folder / "parameters.csv"):
        impact = stream.Impact(*(row[name] for name in prior.names))
        if prior.contains(impact.theta):
            impacts[folder / f"{row['run']}.csv.gz"] = impact

for seed, (path, impact) in enumerate(impacts.items()):
    stars = Table.read(path, format="ascii.csv")
    for name, posterior in posteriors_of(stars, seed).items():
        gain = posterior.log_prob(impact) - prior.log_density
        theta = posterior.density.draw(2_000, rng).theta
        rank = inference.ranks_of(impact.theta, theta, prior, rng)
        gains.setdefault(name, []).append(gain)
        ranks.setdefault(name, []).extend(rank)

# %% tags=["hide-input"]
rows = []
for name in estimators:
    passed, inside = (
        gains.get(name, []),
        np.abs(np.subtract(ranks.get(name, []), 0.5)),
    )
    rows.append(
        (
            f"`{name}`",
            f"{len(impacts) - len(passed)} of {len(impacts)}",
            f"{np.mean(passed):.1f}" if passed else "",
            f"{np.sum(inside < 0.95 / 2)} of {len(inside)}" if passed else "",
        )
    )
header = ["Scenario", "Runs refused", "Mean gain [nats]"]
if reference_data:
    page.table([*header, "True values inside their 95% intervals"], rows)
else:
    page.say("This copy was built without them.")

# %% [markdown]
# ## Answer
#
# The coverage is that of the 68% intervals, in per cent: on all the streams, on the narrowest tenth, and on those thinned unevenly.

# %% tags=["hide-input"]
page.table(
    [
        *("Scenario", "Gain [nats]", "The paper's", "TARP's worst"),
        *("Coverage", "Narrowest", "Thinned"),
    ],
    [
        (
            f"`{name}`",
            f"{report.gain:.2f}",
            papers.get(name, "not given"),
            f"{report.tarp_error:.3f}",
            report.span(0.68),
            report.span(0.68, report.narrowest(0.1)),
            thin[name, "smooth"].span(0.68) if name in networks else "",
        )
        for name, report in reports.items()
    ],
    measured="paper-scenarios",
)

# %% tags=["remove-input"]
leads = np.array([reports[name].gain - papers[name] for name in networks])
gain_error = max(reports[name].gain_error for name in networks)
leak, leak_error = max(leaks.values())
page.say(f"""The gain is above the paper's in {np.sum(leads > 0)} of {len(leads)} scenarios; the difference runs from
{leads.min():+.1f} to {leads.max():+.1f} nats, each good to {gain_error:.2f}. At worst, uneven thinning costs
{leak:.2f} ± {leak_error:.2f} nats more than even thinning. Over the draws, the median misses the mock's mass by an rms of
{errors["present_6d"][0]:.0%} today, {errors["future_combined"][0]:.0%} with future surveys, and
{errors["ideal_6d"][0]:.0%} with perfect data.""")
