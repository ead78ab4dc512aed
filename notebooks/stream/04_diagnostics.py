# %% [markdown]
# # Diagnostics
#
# *Can this scenario's posteriors be believed?* This stage reads its estimator and the test streams, which
# took no part in training. The [comparison](../comparison.ipynb) explains each test.

# %% tags=["parameters"]
profile = "laptop"
scenario = "future_6d"
sampling_seed = 0

# %% tags=["hide-cell"]
import numpy as np

from helpers import page
from helpers.pipeline.run import Run
from helpers.plots import posteriors, stream_style
from helpers.plots.posteriors import Series
from helpers.stream import stages
from helpers.stream.paper import kick
from helpers.stream.prior import MASS

run = Run(profile)
prior = stages.scenario_estimator(run, scenario).prior
colour, labels = (
    stream_style.COLOURS[scenario],
    stream_style.TIMED_PARAMETERS[: len(prior.low)],
)

# %% [markdown]
# Draw {glue:text}`n_samples:,` samples from the posterior of each test stream, and set them against its truth.

# %%
n_samples = run.settings["stream"]["test_samples"]
report = stages.diagnose_estimator(run, scenario, n_samples, sampling_seed)

# %% [markdown]
# ## Accuracy
#
# Split the test streams as the paper does, by mass, and then by the size of the kick.

# %%
log_mass, kicks = report.truth[:, MASS], kick(report.truth)
weak, strong = np.percentile(kicks, [25, 75])
by_mass = {
    r"$M < 10^{6.5} M_\odot$": Series(report, "0.6", log_mass < 6.5),
    r"$M > 10^{7.5} M_\odot$": Series(report, colour, log_mass > 7.5),
    "all": Series(report, "black"),
}
by_kick = {
    rf"$\Delta v$ < {weak:.2g} km/s": Series(report, "0.6", kicks < weak),
    rf"$\Delta v$ > {strong:.2g} km/s": Series(report, colour, kicks > strong),
}

# %% tags=["hide-input"]
page.show(
    posteriors.recovery(by_mass, prior, labels),
    "MAP estimates against the truth: their mean and central 68%, for light, heavy and all subhaloes. "
    "Perfect recovery is the dashed line.",
)
page.show(
    posteriors.recovery(by_kick, prior, labels),
    "The same for the weakest and the strongest quarter of the kicks. Where a kick is lost in the noise, "
    "the estimates stop following the truth.",
)

# %% [markdown]
# ## Calibration

# %% tags=["hide-input"]
page.show(
    posteriors.tarp({scenario: Series(report, colour)}),
    "TARP, with its 68% bootstrap band. Calibrated posteriors follow the dashed line, and the dotted ones are the limit for this many streams.",
)
page.show(
    posteriors.ranks(report, labels, colour),
    "Where the truth falls among the samples. Calibrated ranks stay mostly within the grey band: a U shape "
    "means too narrow, a hump too wide, and a slope a bias.",
)
page.table(
    [
        "Parameter",
        "Median half-width",
        "68% interval covers",
        "95% interval covers",
    ],
    [
        (label, f"{width:.3g}", f"{inner:.1%}", f"{outer:.1%}")
        for label, width, inner, outer in zip(
            labels,
            np.median(report.widths, axis=0),
            report.coverage(0.68),
            report.coverage(0.95),
            strict=True,
        )
    ],
)

# %% tags=["remove-cell"]
problems = report.problems(prior.names)
page.quote(
    n_samples=n_samples,
    n_streams=len(report.truth),
    gain=report.gain,
    gain_error=report.gain_error,
    tarp_error=report.tarp_error,
    least_effective=report.effective_sizes.min(),
    verdict=f"Not entirely: {'; '.join(problems)}"
    if problems
    else "Yes: they pass every test",
    tarp_limit=report.tarp_limit(),
)

# %% [markdown]
# ## Answer
#
# **{glue:text}`verdict`.** Over {glue:text}`n_streams:,` test streams they gain
# {glue:text}`gain:.2f` ± {glue:text}`gain_error:.2f` nats, and TARP stays within {glue:text}`tarp_error:.3f` of the
# diagonal, where so many streams allow {glue:text}`tarp_limit:.3f`. Every posterior had an effective sample size of at least {glue:text}`least_effective:,.0f`.
