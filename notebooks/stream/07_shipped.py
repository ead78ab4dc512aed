# %% [markdown]
# # Against the paper
#
# *How do the estimators that come with the package compare with those of {cite:t}`nguyen2025`?* They are the `full`
# profile's, so this page is real whichever profile built it. It tests them on streams simulated for the purpose.

# %% tags=["parameters"]
profile = "laptop"
reference_data = None  # a folder that has the authors' simulator runs

# %% tags=["hide-cell"]
import numpy as np

from helpers import page, stream
from helpers.pipeline.contents import stream_jobs
from helpers.pipeline.run import Run
from helpers.plots import posteriors, stream_style
from helpers.plots.posteriors import Series
from helpers.stream import paper, result_figures, trials
from helpers.stream.paper import PAPER
from helpers.stream.scenarios import PAPER_SCENARIOS

run = Run(profile)
sizes = stream_jobs.trial_sizes(run)


# %% [markdown]
# ## Information and cost
#
# Each estimator opens by its scenario's name. Test it on {glue:text}`n_streams:,` streams from a seed that took no part in
# training, tuning or calibration.

# %%
estimators = {name: stream.load_estimator(name) for name in PAPER_SCENARIOS}
tried = trials.Trials.make(run, sizes["streams"], sizes["thinned"])
reports = {name: tried.report(name) for name in estimators}

# %% tags=["hide-input"]
costs = {
    name: each.members[0].provenance
    for name, each in estimators.items()
    if len(each.members) == 1
}
page.table(
    [
        "Scenario",
        "Gain [nats]",
        "Paper's",
        "Volume / paper's",
        "Streams",
        "Simulating",
        "Training",
    ],
    [
        (
            f"`{name}`",
            f"{reports[name].gain:.2f} ± {reports[name].gain_error:.2f}",
            PAPER["gain"][name],
            f"{np.exp(PAPER['gain'][name] - reports[name].gain):.2f}",
            f"{sum(cost['streams'].get(split, 0) for split in ('training', 'thin')):,}",
            f"{cost['simulation_seconds'] / 60:.0f} min",
            f"{cost['training_seconds'] / 60:.0f} min",
        )
        for name, cost in costs.items()
    ],
)

# %% [markdown]
# Times are on one core, and the scenarios share their streams. Each of the paper's networks took 8 to 12 hours on an A100
# GPU, and its own code would take about 1,400 core-hours over its simulations.
#
# Two things favour the paper's gains. All its streams share one set of stars, which hides most of the shot noise in the
# large samples. And its bins tell where stars are missing, which ours are made to hide.
#
# ## Calibration
#
# Coverage is in per cent, from the least to the most among the six parameters. Chance alone moves a 68% figure by
# {glue:text}`chance:.1f` points here, and three times that among the tenth of the streams with the narrowest posteriors.
# The last column counts the streams that an estimator wrongly [refuses](networks.md#refusing) by their features. The test of their scatter [refuses a few more](../measured.md#refusals).

# %% tags=["hide-input"]
page.table(
    [
        "Scenario",
        "TARP's worst",
        "68% covers",
        "95% covers",
        "Narrowest: 68%",
        "Narrowest: 95%",
        "Refused",
    ],
    [
        (
            f"`{name}`",
            f"{report.tarp_error:.3f}",
            *(
                report.span(level, cases)
                for cases in (slice(None), report.narrowest(0.1))
                for level in (0.68, 0.95)
            ),
            tried.false_alarms(name),
        )
        for name, report in reports.items()
    ],
)
page.show(
    posteriors.tarp(
        {
            name: Series(each, stream_style.COLOURS[name])
            for name, each in reports.items()
        },
        0.02,
    ),
    "TARP for the shipped estimators, with 68% bootstrap bands. On the right the diagonal is subtracted. The dotted "
    "lines are the limit for this many streams.",
)

# %% [markdown]
# ## Do they read density?
#
# A particle spray's density cannot be trusted, and neither can a survey's completeness. So thin the stars of
# {glue:text}`n_thinned:,` streams by a smooth random function of φ₁, which keeps between half and all of them. An estimator
# that reads density would lose more by that than by losing as many stars at random.

# %% tags=["hide-input"]
rows, leaks = [], []
for name in costs:
    smooth, uniform = (tried.report(name, how) for how in ("smooth", "uniform"))
    loss = uniform.gains - smooth.gains
    leaks.append((loss.mean(), loss.std() / np.sqrt(len(loss))))
    rows.append(
        (
            f"`{name}`",
            f"{uniform.gain:.2f}",
            f"{smooth.gain:.2f}",
            "{:.2f} ± {:.2f}".format(*leaks[-1]),
            *(smooth.span(level) for level in (0.68, 0.95)),
        )
    )
page.table(
    [
        "Scenario",
        "Gain, uniform",
        "Gain, smooth",
        "Difference",
        "68% covers",
        "95% covers",
    ],
    rows,
)

# %% [markdown]
# ## The paper's Table 2, over the noise
#
# The paper quotes one draw of the mock AAU. Here it is drawn {glue:text}`n_draws` times, with fresh stars and noise. Each
# entry is half the width of the central 68% interval: its median over the draws, and the range of the central 68% of them.

# %%
draws = trials.mock_draws(run, sizes["mock_draws"])

# %% tags=["hide-input"]
rows = []
for name, (intervals, _) in draws.items():
    theirs = np.array(PAPER["table_2"][name])[:, 1:].mean(axis=1)
    rows.append(
        (
            f"`{name}`",
            *paper.typeset(paper.spread(intervals[..., 1:].mean(axis=2)), 1),
        )
    )
    rows.append(("*paper*", *(f"{width:.2g}" for width in theirs)))
page.table(["Scenario", *paper.TABLE_2], rows)
page.show(
    result_figures.over_noise(
        {name: each[0] for name, each in draws.items()}, stream.MOCK_AAU
    ),
    "The mock's mass and impact parameter over the draws. Bars are the typical 68% interval, dots are each draw's "
    "median, and crosses are the paper's. The truth is dashed.",
)

# %% [markdown]
# A width is not an error. The estimators are calibrated on average over the prior, so for one impact they can err the same
# way in every draw. These are the mass's width, and how far its median falls from the truth.

# %% tags=["hide-input"]
page.table(
    [
        "Scenario",
        "Width",
        "Error, rms",
        "Error, mean",
        "68% interval holds the truth",
    ],
    [
        (
            f"`{name}`",
            f"{paper.mass_precision(intervals):.0%}",
            *map(
                format,
                paper.mass_errors(intervals, stream.MOCK_AAU),
                (".0%", "+.0%", ".0%"),
                strict=True,
            ),
        )
        for name, (intervals, _) in draws.items()
    ],
)

# %% [markdown]
# ## The "velocity bimodality"
#
# The paper finds a second peak at negative $w_\perp$. Two other fly-bys give much the same kick as the mock's:
#
# - **Reversed,** $(-w_\perp, -w_\parallel, \alpha)$: the same path, flown backwards. A brief kick is the same either way, so only
#   the curve of the orbits and any earlier encounters tell them apart.
# - **On the other side,** $(-w_\perp, w_\parallel, \alpha + 180^\circ)$: the same velocity, passing beyond the stream. The mock
#   passes within its own radius, where the side matters little.
#
# In the paper's `ideal_2d`, $\alpha$ stays narrow while $w_\perp$ has two peaks, so that second peak is the reversed one.

# %%
mock = stream.simulate(stream.MOCK_AAU, seed=0)
twins = {
    name: stream.simulate(impact, seed=0)
    for name, impact in paper.twins(stream.MOCK_AAU).items()
}
seen = stream.observe(mock, "present_6d", seed=0)
samples = estimators["present_6d"].posterior(seen).sample(4_000, seed=0)

# %% tags=["hide-input"]
page.show(
    result_figures.bimodality(samples, stream.MOCK_AAU, mock, twins),
    "Top: a posterior from today's sample, with the truth crossed. Samples of the reversed fly-by are orange, and those "
    "on the other side pink. Below: each of those leaves a kink like the mock's (blue), which few stars cannot tell apart.",
)
page.table(
    ["Mean share of the posterior", *twins],
    [
        (f"`{name}`", *(f"{share:.1%}" for share in shares.mean(axis=0)))
        for name, (_, shares) in draws.items()
    ],
)

# %% [markdown]
# ## The authors' own streams
#
# Their simulator makes a stream about a tenth longer than ours (see the [errata](errata.md)), so its runs test what a slightly
# wrong model does. They are not ours to distribute: `REFERENCE_DATA=folder make book` brings them in.

# %% tags=["hide-input"]
if reference_data:
    page.table(
        [
            "Scenario",
            "Runs refused",
            "Mean gain [nats]",
            "True values inside their 95% intervals",
        ],
        [
            (
                f"`{name}`",
                f"{found.refused} of {found.runs}",
                f"{found.gain:.1f}",
                f"{found.inside} of {found.values}",
            )
            for name, found in trials.on_authors_runs(reference_data).items()
        ],
    )
else:
    page.say("This copy was built without them.")

# %% tags=["remove-cell"]
leads = np.array([reports[name].gain - PAPER["gain"][name] for name in costs])
errors = {
    name: paper.mass_errors(intervals, stream.MOCK_AAU)[0]
    for name, (intervals, _) in draws.items()
}
page.quote(
    n_streams=sizes["streams"],
    n_thinned=sizes["thinned"],
    n_draws=sizes["mock_draws"],
    chance=100 * np.sqrt(0.68 * 0.32 / sizes["streams"]),
    ahead=int((leads > 0).sum()),
    compared=len(leads),
    least_lead=leads.min(),
    most_lead=leads.max(),
    leak=max(leaks)[0],
    leak_error=max(leaks)[1],
    gain_error=max(reports[name].gain_error for name in costs),
    ideal=errors["ideal_6d"],
    combined=errors["future_combined"],
    present=errors["present_6d"],
)

# %% [markdown]
# ## Answer
#
# The gain is above the paper's in {glue:text}`ahead` of {glue:text}`compared` scenarios; the difference runs from
# {glue:text}`least_lead:+.1f` to {glue:text}`most_lead:+.1f` nats, each good to {glue:text}`gain_error:.2f`. At worst, uneven
# thinning costs {glue:text}`leak:.2f` ± {glue:text}`leak_error:.2f` nats more than even thinning. Over the draws, the median misses the mock's mass by an rms of {glue:text}`present:.0%` today, {glue:text}`combined:.0%` with
# future surveys, and {glue:text}`ideal:.0%` with perfect data.
