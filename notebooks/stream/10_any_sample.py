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
profile = None  # None takes the one that was built last

# %%
from dataclasses import dataclass, replace
from functools import partial

import matplotlib.pyplot as plt

from helpers import page, plots, stream, survey
from helpers.pipeline import Run, gather

run = Run(profile)
n_streams = run.settings["stream"]["trials"]["varied"]

# %% [markdown]
# ## Training on every survey at once
#
# Each training example comes from a survey of its own, drawn at random. Each star has its own errors, and may lack a distance, a
# proper motion or a velocity. A random selection along φ₁ makes ripples, holes and cut ends, and can hide the stream's own gaps.
# So the network learns to ignore where stars are missing.

# %%
ours = ("flexible", "real_stream")
stars = stream.simulate(stream.MOCK_AAU, seed=0)
examples = {
    name: [stream.observe(stars, name, seed) for seed in range(3)] for name in ours
}

# %% tags=["hide-input"]
figure, axes = plt.subplots(3, 2, figsize=(7.4, 4.2), sharex=True, sharey=True)
for column, (name, tables) in zip(axes.T, examples.items(), strict=True):
    for axis, seen in zip(column, tables, strict=True):
        plots.dots(axis, seen["phi1"], seen["phi2"], plots.COLOURS[name])
        title = f"{len(seen):,} stars, {seen['vr'].count():,} velocities"
        axis.set_title(title, loc="right", fontsize=8)
    column[0].set_title(name, loc="left")
    axis.set(xlabel=plots.label("phi1"), xlim=stream.AAU.window, ylim=(-2.5, 3.5))
figure.supylabel(plots.label("phi2"), fontsize="medium")
fewest, most = survey.RandomSurvey.SIZES
page.show(
    figure,
    f"The mock AAU on the sky, through three random surveys of each scenario. They have {fewest} to {most:,} stars. "
    "On the right it also has random flaws.",
)

# %% [markdown]
# The features are each observable's offset from the unperturbed track, smoothed as far as its noise requires, so that one impact
# looks much the same through every survey. With them go the scatter about that track, and how well each stretch is measured.
#
# ## What the model gets wrong
#
# `real_stream` is trained on streams with the flaws below, drawn afresh each time, and so it marginalises over them.

# %%
rivals = ("present_6d", "future_6d")
names = (*ours, *rivals, "future_combined")
estimators = {name: stream.load_estimator(name) for name in names}
flaws = estimators["real_stream"].members[0].survey.nuisances
prior = estimators["real_stream"].prior

# %% tags=["hide-input"]
columns = flaws.most_dispersion, flaws.offsets, flaws.interloper_scatter
page.table(
    [
        "",
        "Extra dispersion, up to",
        "Typical smooth offset",
        "Interlopers' scatter",
    ],
    [
        plots.row(plots.label(name), values, "g")
        for name, *values in zip(survey.COLUMNS[1:], *columns, strict=True)
    ],
)
page.say(rf"""Up to {flaws.most_interlopers:.0%} of the stars are interlopers, and as many again have a wrong velocity, as binaries do.

Its impacts are from {prior.time[0]:g} to {prior.time[1]:g} Gyr ago. Over that time the stream has passed pericentre, where it
spans ten times the azimuth that it does at apocentre, and no one range of $\phi_a$ would stay on it. So the prior is uniform in
*where the stretch that was hit lies today*, from φ₁ = {prior.phi1[0]:g} to {prior.phi1[1]:g} deg, and $\phi_a$ follows.""")

# %% [markdown]
# ## Three tests
#
# A trial is an estimator, the surveys that it is given, and a number of streams.
#
# **Calibration.** Try both on four kinds of sample. These are made with the paper's instruments and with sharp-edged fields, and
# not as the training samples were.

# %%
trials = {}
for kind in stream.SAMPLE_KINDS:
    trials["flexible", kind.name] = [kind], n_streams
    trials["real_stream", kind.name] = [replace(kind, nuisances=flaws)], n_streams

# %% tags=["hide-input"]
rows = []
for kind in stream.SAMPLE_KINDS:
    ranges = kind.n_stars, kind.n_positions, kind.n_fields
    ranges = ["{:,} to {:,}".format(*ends) if ends else "" for ends in ranges]
    shares = kind.measured if isinstance(kind.measured, tuple) else [kind.measured]
    shares = " to ".join(f"{share:.0%}" for share in shares)
    errors = " or ".join(f"`{each.name}`" for each in kind.instruments)
    rows.append((kind.name, ranges[0], errors, shares, *ranges[1:]))
page.table(
    [
        *("Kind", "Stars followed up", "With the errors of"),
        *("That have each measurement", "Further positions", "Fields of 2 deg"),
    ],
    rows,
)


# %% [markdown]
# **The price of flexibility.** Give `flexible` the very stars that a dedicated estimator gets. This survey reads several others
# as one table. A survey's name seeds its noise, so it takes that of the first.


# %%
@dataclass(frozen=True)
class Joint(survey.RandomSurvey):
    parts: tuple = ()

    def sample(self, stars, patch, rng):
        samples = [part.samples(stars, patch, rng)[0] for part in self.parts]
        return survey.merge(samples, self.parts)


for name in rivals:
    trials[name, name] = [stream.SURVEYS[name]], n_streams
    joint = Joint(name, parts=(stream.SURVEYS[name],))
    trials["flexible", name] = [joint], n_streams


# %% [markdown]
# **One posterior, or the product of two?** The paper combines a spectroscopic and a photometric sample by multiplying their
# posteriors, which is right only if they share no star. In practice the spectra are taken of photometric members, and the product
# then counts those positions twice. `flexible` reads each star once. The product is slow, so it gets a quarter of the streams.


# %%
@dataclass(frozen=True)
class After(survey.Survey):
    """Takes the stars that come after the first ``skip``."""

    skip: int = 0

    def select(self, stars, patch, rng):
        return stars[:, self.skip : self.skip + self.n_stars]


spectra = After(**stream.SURVEYS["future_6d"].as_fields())
members = After(**stream.SURVEYS["future_2d"].as_fields())
others = replace(members, skip=spectra.n_stars)
rest = replace(others, n_stars=members.n_stars - spectra.n_stars)

n_paired = n_streams // 4
pairings = {"apart": (others, others), "overlapping": (members, rest)}
for pairing, (photometric, not_followed_up) in pairings.items():
    trials["future_combined", pairing] = [photometric, spectra], n_paired
    joint = Joint(spectra.name, parts=(spectra, not_followed_up))
    trials["flexible", pairing] = [joint], n_paired

# %% [markdown]
# Run them all on streams from a seed that took no part in training, tuning or calibration. Trials with one prior share their
# streams.

# %%
priors = {estimator.prior for estimator in estimators.values()}
campaigns = {each: stream.Campaign(prior=each, seed=2514) for each in priors}
wanted, needs = {}, {trial: [] for trial in trials}
for (name, sample), (surveys, size) in trials.items():
    campaign = campaigns[estimators[name].prior]
    for each, member in zip(surveys, estimators[name].members, strict=True):
        key = f"stream/any_sample/streams/{name}-{sample}-{each.name}"
        observer = stream.Observer(campaign, each, member.features)
        wanted[key] = observer, {"test": size}
        needs[name, sample].append(key)

made = run.datasets(wanted, shard_size=30)
datasets = {trial: [made[key] for key in keys] for trial, keys in needs.items()}
tests = [
    partial(estimators[name].evaluate, *datasets[name, sample], seed=2514)
    for name, sample in trials
]
found = run.step("stream/any_sample/reports", gather, tests, "tests")
reports = dict(zip(trials, found, strict=True))

# %% [markdown]
# ## Calibration
#
# Coverage is that of the 68% intervals, in per cent, from the least to the most among the parameters.

# %%
kinds = [kind.name for kind in stream.SAMPLE_KINDS]
refused = {
    (name, kind): estimators[name].refuses(*datasets[name, kind]).sum()
    for name in ours
    for kind in kinds
}


# %% tags=["hide-input"]
def scores(report):
    return f"{report.gain:.2f}", f"{report.tarp_error:.3f}", report.span(0.68)


titles = "TARP's worst", "Coverage"
page.table(
    ["Sample", *(each for n in ours for each in (f"`{n}`: gain [nats]", *titles))],
    [
        (kind, *(each for name in ours for each in scores(reports[name, kind])))
        for kind in kinds
    ],
    measured="any-sample",
)
gain_error = max(reports[trial].gain_error for trial in refused)
page.say(
    f"Each is on {n_streams:,} streams, and the gains are good to {gain_error:.2f}."
)
page.table(
    ["Wrongly refused by their features", *kinds],
    [(f"`{name}`", *(refused[name, kind] for kind in kinds)) for name in ours],
)
by_chance = 0.87 / n_streams**0.5  # the mean of Kolmogorov's distribution
for name in ours:
    series = {
        kind: plots.Series(reports[name, kind], f"C{k}")
        for k, kind in enumerate(kinds)
    }
    page.show(
        plots.tarp(series, 0.035),
        f"TARP for {name}. Calibrated posteriors follow the dashed line. The dotted ones are the limit for "
        f"{n_streams:,} streams, with which chance alone strays by about {by_chance:.3f}.",
    )

# %% [markdown]
# ## The price of flexibility
#
# The stars are the same, so compare the gains stream by stream.

# %%
losses = {
    name: reports[name, name].gains - reports["flexible", name].gains
    for name in rivals
}

# %% tags=["hide-input"]
page.table(
    ["Sample", "Dedicated gain [nats]", "`flexible`", "Difference"],
    [
        (
            f"`{name}`",
            *(f"{reports[each, name].gain:.2f}" for each in (name, "flexible")),
            f"{loss.mean():.2f} ± {loss.std() / len(loss) ** 0.5:.2f}",
        )
        for name, loss in losses.items()
    ],
)

# %% [markdown]
# ## One posterior, or the product of two?

# %% tags=["hide-input"]
page.table(
    ["Samples", "Posterior", "Gain [nats]", *titles],
    [
        (pairing, method, *scores(reports[name, pairing]))
        for pairing in pairings
        for name, method in (("future_combined", "product"), ("flexible", "joint"))
    ],
)
page.say(f"""Both get the two future samples of {n_paired:,} streams. Each gain is good to
{reports["flexible", "apart"].gain_error:.2f}, and their differences to less, since the streams are the same.""")

# %% [markdown]
# ## Answer

# %% tags=["remove-input"]
worst_tarp = max(reports[trial].tarp_error for trial in refused)
page.say(f"""Over the four kinds of sample, TARP strays by at most {worst_tarp:.3f}, where chance alone gives about
{by_chance:.3f} for each. `flexible` gives up at most {max(loss.mean() for loss in losses.values()):.2f} nat to a network made
for one survey. On overlapping future samples its joint posterior gains {reports["flexible", "overlapping"].gain:.1f} nats, and
the product of two dedicated networks {reports["future_combined", "overlapping"].gain:.1f}.""")
