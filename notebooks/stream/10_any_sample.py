# %% [markdown]
# # Estimators for any sample
#
# *Can one network take a sample of any size, with any errors and any holes?* The paper trains one for each of a few fixed
# surveys. Two more come with the package, and this page tests them on streams simulated for the purpose.
#
# | | `flexible` | `real_stream` |
# | --- | --- | --- |
# | For | forecasts | real stars |
# | The impact's time and place | the paper's | inferred |
# | The stream | exactly the model | the model, with random flaws |

# %% tags=["parameters"]
profile = "laptop"

# %% tags=["hide-cell"]
import numpy as np

from helpers import page, stream
from helpers.pipeline.contents import stream_jobs
from helpers.pipeline.run import Run
from helpers.plots import posteriors, stream_style, streams
from helpers.plots.posteriors import Series
from helpers.stream import varied_trials
from helpers.stream.prior import PLACE, TIME
from helpers.survey import nuisances
from helpers.survey.random_samples import SIZES

run = Run(profile)

# %% [markdown]
# ## Training on every survey at once
#
# Each training example comes from a survey of its own, drawn at random. It has {glue:text}`fewest` to {glue:text}`most:,` stars,
# each with its own errors, and any of them may lack a distance, a proper motion or a velocity. A random selection along φ₁ makes ripples,
# holes and cut ends, and can hide the stream's own gaps. So the network learns to ignore where stars are missing.

# %%
stars = stream.simulate(stream.MOCK_AAU, seed=0)
examples = {
    scenario: [stream.observe(stars, scenario, seed) for seed in range(3)]
    for scenario in varied_trials.ESTIMATORS
}

# %% tags=["hide-input"]
page.show(
    streams.varied(examples, stream.AAU),
    "The mock AAU on the sky, through three random surveys of each scenario. On the right it also has random flaws.",
)

# %% [markdown]
# The features are each observable's offset from the unperturbed track, smoothed as far as its noise requires, so that one impact
# looks much the same through every survey. With them go the scatter about that track, and how well each stretch is measured.
#
# ## What the model gets wrong
#
# `real_stream` is trained on streams with the flaws below, drawn afresh each time, and so it marginalises over them. Up to
# {glue:text}`interlopers:.0%` of the stars are interlopers, and as many again have a wrong velocity, as binaries do.

# %% tags=["hide-input"]
page.table(
    [
        "",
        "Extra dispersion, up to",
        "Typical smooth offset",
        "Interlopers' scatter",
    ],
    [
        (stream_style.label(name), *(f"{size:g}" for size in sizes))
        for name, *sizes in zip(
            list(stream_style.OBSERVABLES)[1:],
            nuisances.MOST_DISPERSION,
            nuisances.OFFSETS,
            nuisances.INTERLOPER_SCATTER,
            strict=True,
        )
    ],
)

# %% [markdown]
# Its impacts are from {glue:text}`latest:g` to {glue:text}`earliest:g` Gyr ago. Over that time the stream has passed
# pericentre, where it spans ten times the azimuth that it does at apocentre, and no one range of $\phi_a$ would stay on it. So the prior is
# uniform in *where the stretch that was hit lies today*, from φ₁ = {glue:text}`left:g` to {glue:text}`right:g` deg, and $\phi_a$ follows.
#
# ## Calibration
#
# Test both on {glue:text}`n_varied:,` fresh streams, for four kinds of sample. These are made with the paper's instruments and
# with sharp-edged fields, and not as the training samples were.

# %%
n_streams = stream_jobs.trial_sizes(run)["varied"]
tried = varied_trials.try_varied(run, n_streams)
by_chance = 0.87 / n_streams**0.5  # the mean of Kolmogorov's distribution
reports = {
    (name, kind): tried.report(name, kind)
    for name in varied_trials.ESTIMATORS
    for kind in varied_trials.KINDS
}

# %% tags=["hide-input"]
page.table(["Kind", "Sample"], varied_trials.KINDS.items())
page.table(
    [
        "Estimator",
        "Kind",
        "Gain [nats]",
        "TARP's worst",
        "68% covers [%]",
        "Refused by its features",
    ],
    [
        (
            f"`{name}`",
            kind,
            f"{report.gain:.2f} ± {report.gain_error:.2f}",
            f"{report.tarp_error:.3f}",
            report.span(0.68),
            tried.false_alarms(f"{name}-{kind}"),
        )
        for (name, kind), report in reports.items()
    ],
)
for name in varied_trials.ESTIMATORS:
    series = {
        kind: Series(reports[name, kind], f"C{k}")
        for k, kind in enumerate(varied_trials.KINDS)
    }
    page.show(
        posteriors.tarp(series, varied_trials.TARP_LIMIT),
        f"TARP for {name}. Calibrated posteriors follow the dashed line. The dotted ones are the limit for "
        f"{n_streams:,} streams, with which chance alone strays by about {by_chance:.3f}.",
    )

# %% [markdown]
# ## The price of flexibility
#
# Give `flexible` the very stars that a dedicated estimator gets.

# %% tags=["hide-input"]
losses = {}
for name in varied_trials.RIVALS:
    ours, theirs = tried.report("flexible", name), tried.report(name, "own")
    losses[name] = theirs.gain, ours.gain, theirs.gains - ours.gains
page.table(
    ["Sample", "Dedicated gain [nats]", "`flexible`", "Difference"],
    [
        (
            f"`{name}`",
            f"{theirs:.2f}",
            f"{ours:.2f}",
            f"{loss.mean():.2f} ± {loss.std() / len(loss) ** 0.5:.2f}",
        )
        for name, (theirs, ours, loss) in losses.items()
    ],
)

# %% [markdown]
# ## One posterior, or the product of two?
#
# The paper combines a spectroscopic and a photometric sample by multiplying their posteriors, which is right only if they share no
# star. In practice the spectra are taken of photometric members, and the product then counts those positions twice. `flexible`
# reads all the stars as one table. Here both get the two future samples, for {glue:text}`n_paired:,` streams.

# %% tags=["hide-input"]
methods = {"future_combined": "product", "flexible": "joint"}
paired = {
    (pairing, name): tried.report(name, pairing)
    for pairing in varied_trials.PAIRINGS
    for name in methods
}
page.table(
    ["Samples", "Posterior", "Gain [nats]", "TARP's worst", "68% covers [%]"],
    [
        (
            pairing,
            methods[name],
            f"{report.gain:.2f} ± {report.gain_error:.2f}",
            f"{report.tarp_error:.3f}",
            report.span(0.68),
        )
        for (pairing, name), report in paired.items()
    ],
)

# %% tags=["remove-cell"]
prior = stream.load_estimator("real_stream").prior
page.quote(
    fewest=SIZES[0],
    most=SIZES[1],
    interlopers=nuisances.MOST_INTERLOPERS,
    latest=prior.low[TIME],
    earliest=prior.high[TIME],
    left=prior.low[PLACE],
    right=prior.high[PLACE],
    n_varied=n_streams,
    by_chance=by_chance,
    n_paired=len(paired["apart", "flexible"].truth),
    worst_tarp=max(report.tarp_error for report in reports.values()),
    worst_loss=np.max([loss.mean() for *_, loss in losses.values()]),
    joint_gain=paired["overlapping", "flexible"].gain,
    product_gain=paired["overlapping", "future_combined"].gain,
)

# %% [markdown]
# ## Answer
#
# Over the four kinds of sample, TARP strays by at most {glue:text}`worst_tarp:.3f`, where chance alone gives about {glue:text}`by_chance:.3f` for each. `flexible` gives up at most
# {glue:text}`worst_loss:.2f` nat to a network made for one survey. On overlapping future samples its joint posterior gains
# {glue:text}`joint_gain:.1f` nats, and the product of two dedicated networks {glue:text}`product_gain:.1f`.
