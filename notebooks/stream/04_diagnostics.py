# %% [markdown]
# # Diagnostics
#
# *Can this scenario's posteriors be believed?* This stage reads [its estimator](03_training.py) and the test streams, which
# took no part in training. The [comparison](05_comparison.py) explains each test.

# %% tags=["parameters"]
profile = None  # None takes the one that was built last
scenario = "future_6d"
sampling_seed = 0

# %%
import numpy as np

from helpers import page, plots, stream
from helpers.pipeline import Run
from helpers.plots import Series

run = Run(profile)

# %% [markdown]
# A scenario of several surveys has no network of its own. Its estimator is [the product](06_posteriors.py) of theirs.

# %%
parts = [name for name in stream.with_parts([scenario]) if name in stream.SURVEYS]
datasets = [run.load(f"stream/features/{name}") for name in parts]
estimator, *others = (run.load(f"stream/estimator/{name}") for name in parts)
if others:
    name = f"stream/estimator/{scenario}"
    estimator = run.step(name, stream.combine, [estimator, *others], datasets)
    run.publish(name, scenario)
prior = estimator.prior

# %% [markdown]
# Draw samples from the posterior of each test stream, and set them against its truth.

# %%
report = run.step(
    f"stream/report/{scenario}",
    estimator.evaluate,
    *datasets,
    n_samples=run.settings["stream"]["test_samples"],
    seed=sampling_seed,
)
problems = report.problems(prior.names)

# %% [markdown]
# ## Accuracy
#
# Split the test streams as the paper does, by mass, and then by the size of the kick.

# %%
log_mass, kicks = report.truth[:, 0], stream.kick(report.truth)
weak, strong = np.percentile(kicks, [25, 75])

# %% tags=["hide-input"]
colour, labels = plots.COLOURS[scenario], plots.PARAMETERS[: len(prior.names)]
by_mass = {
    r"$M < 10^{6.5} M_\odot$": Series(report, "0.6", log_mass < 6.5),
    r"$M > 10^{7.5} M_\odot$": Series(report, colour, log_mass > 7.5),
    "all": Series(report, "black"),
}
by_kick = {
    rf"$\Delta v$ < {weak:.2g} km/s": Series(report, "0.6", kicks < weak),
    rf"$\Delta v$ > {strong:.2g} km/s": Series(report, colour, kicks > strong),
}
page.show(
    plots.recovery(by_mass, prior, labels),
    "MAP estimates against the truth: their mean and central 68%, for light, heavy and all subhaloes. "
    "Perfect recovery is the dashed line.",
)
page.show(
    plots.recovery(by_kick, prior, labels),
    "The same for the weakest and the strongest quarter of the kicks. Where a kick is lost in the noise, "
    "the estimates stop following the truth.",
)

# %% [markdown]
# ## Calibration

# %% tags=["hide-input"]
page.show(
    plots.tarp({scenario: Series(report, colour)}),
    "TARP, with its 68% bootstrap band. Calibrated posteriors follow the dashed line, and the dotted ones are the limit for this many streams.",
)
page.show(
    plots.ranks(report, labels, colour),
    "Where the truth falls among the samples. Calibrated ranks stay mostly within the grey band: a U shape "
    "means too narrow, a hump too wide, and a slope a bias.",
)
columns = np.median(report.widths, 0), report.coverage(0.68), report.coverage(0.95)
page.table(
    ["Parameter", "Median half-width", "68% covers", "95% covers"],
    [
        (label, f"{width:.3g}", f"{inner:.1%}", f"{outer:.1%}")
        for label, width, inner, outer in zip(labels, *columns, strict=True)
    ],
)

# %% [markdown]
# ## Answer

# %% tags=["remove-input"]
failures = f"Not entirely: {'; '.join(problems)}"
page.say(f"""**{failures if problems else "Yes: they pass every test"}.** Over {len(report.truth):,} test streams they gain
{report.gain:.2f} ± {report.gain_error:.2f} nats, and TARP stays within {report.tarp_error:.3f} of the diagonal, where so many streams
allow {report.tarp_limit():.3f}. Every posterior had an effective sample size of at least {report.effective_sizes.min():,.0f}.""")
