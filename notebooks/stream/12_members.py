# %% [markdown]
# # From members to a subhalo
#
# *Do these stars show that a dark subhalo has passed the AAU stream, and if so, what was it like?* The `real_stream`
# estimator answers for a catalogue with any errors and any holes. It allows for a stream that is wider and hotter than
# the model, for smooth errors in the model's track, and for interlopers.

# %% tags=["parameters"]
catalog = None  # a file of members; None simulates one
columns = {}  # the file's names for any that are not recognised
index = None  # which stream, in a file of several
real_aau = False
samples_file = None
members_seed = 0

# %% tags=["hide-cell"]
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from helpers import page, stream
from helpers.pipeline import reports, studies
from helpers.pipeline.run import Run
from helpers.stream import aau, member_figures, member_tables, paper, subhaloes
from helpers.stream.checks import detection
from helpers.stream.members import read_members
from helpers.stream.mock_catalog import EXAMPLE, write_mock_catalog
from helpers.stream.model.simulator import simulate_array
from helpers.stream.model.sites import place_of
from helpers.survey.stars import in_window

estimator = stream.load_estimator("real_stream")
model, truth = estimator.model, None

# %% tags=["hide-input"]
if catalog is None:
    scratch = TemporaryDirectory()
    catalog, mock = Path(scratch.name, "simulated.csv"), EXAMPLE[0]
    write_mock_catalog(catalog, mock, EXAMPLE[1] + members_seed)
    truth = np.append(mock.theta, [model.impact_time, place_of(model)])
    page.say(f"""**These stars are simulated.** They are the paper's mock AAU, hit by {mock.mass / 1e6:g} million M☉,
made about as wide and as hot as the real stream, and given holes and interlopers. Many such draws have too few stars at the kink
to show it; the default one, which is `data/example.csv`, has enough. `make aau` adds this chapter for the
real members, and `make infer CATALOG=your_file.csv` writes it for yours.""")
if real_aau:
    page.say(f"""**These are the real members** of [Li et al. 2021](https://ui.adsabs.harvard.edu/abs/2021ApJ...911..149L), with S⁵ velocities
and Gaia DR2 proper motions. Their horizontal-branch stars and RR Lyrae have distances, which we take to be good to
{aau.MODULUS_ERROR:g} mag. The RR Lyrae pulsate, so their velocities are left blank.""")

# %% [markdown]
# ## The stars
#
# Read the file, and give it to the estimator. The tables say what was made of each column and of each row.

# %%
stars = stream.read_catalog(catalog, columns, index=index)
members = read_members(stars, model, drop_strays=True)
sample, posterior = members.sample, estimator.posterior(stars)

# %% tags=["hide-input"]
page.table(["Quantity", "Read from"], member_tables.columns(stars))
page.table(
    ["Observable", "Stars used", "Median error"], member_tables.counts(members)
)
if changes := member_tables.changes(stars, members):
    page.table(["What was done", "Stars", "Rows of the file"], changes)
else:
    page.say("Every row was used as it stands.")

# %% tags=["hide-input"]
if {"g", "r"} <= set(stars.colnames) and (stars["g"] - stars["r"]).count():
    page.show(
        member_figures.colour_magnitude(stars, model),
        "The members' colours and magnitudes, on the model's isochrone. It has no horizontal branch, so any "
        "such stars lie to its left. The inference does not use magnitudes.",
    )
unperturbed = in_window(
    simulate_array(None, 6000, np.random.default_rng(0), model), model
)
page.show(
    member_figures.over_model(sample, unperturbed, model),
    "The members (black) over the model with no impact (grey), as offsets from its track: latitude φ₂, distance, the "
    "two proper motions and radial velocity, where measured. An impact shows as a step or a bend at one longitude φ₁.",
)

# %% [markdown]
# ## Is there an impact?
#
# A *Bayes factor* says how much the stars raise the odds of an impact against none. There are two here.
#
# - **Against the model's own stream,** from the network. The prior's weakest fly-bys leave no mark, so they stand for no impact.
# - **Against a smooth track** that is fitted to these stars. It may tilt and bend, as in another Galaxy, and step, as at a
#   progenitor. Streams from the posterior are given the same freedom, and must fit better by enough to pay for their parameters.
#
# A detection needs both to be large, and the model to fit, which is checked below.

# %%
verdict = detection.judge(sample, posterior, members_seed)

# %% tags=["hide-input"]
answer = f"**{verdict.headline}.** {verdict.reason}"
page.show(
    member_figures.rivals(sample, verdict, model),
    "The members (black) and the two fits, as offsets from the model's track. An impact counts only for what the "
    "smooth track cannot follow.",
)
page.say(answer)

# %% [markdown]
# ## The posterior
#
# The last column compares each 68% interval with the prior's. Near 100%, the stars have said nothing of that parameter. One
# whose samples crowd against the prior's edge has only a limit.

# %%
samples = posterior.sample(10_000, members_seed)

# %% tags=["hide-input"]
if not verdict.detected:
    page.say("""**With no detection, none of what follows is a measurement.** The network assumes that there was an impact, so it
gives back the prior, or the impact that best mimics a smooth departure from the model.""")
of_prior = posterior.table(
    estimator.prior.sample(np.random.default_rng(0), (10_000,))
)
page.table(
    ["Parameter", "Median", "68%", "95%", "Width / prior's"],
    member_tables.parameters(samples, of_prior, posterior.limits),
)
page.show(
    member_figures.corner(samples, truth),
    "68% and 95% regions of the mass, the radius, the velocities across and along the stream, the impact parameter, the "
    "direction of the pass, its time, and where the stretch that was hit lies today."
    + " The truth is dashed."
    * (truth is not None),
)

# %% [markdown]
# ## Does it fit?
#
# Simulate a stream for each of some posterior samples. If the model can explain the stars, those streams pass through them,
# and the stars lie no farther from the nearest stream than the streams, given like noise, lie from each other.

# %% tags=["hide-input"]
page.show(
    member_figures.predictive(sample, verdict.check, model),
    "The members (black) over the tracks of streams from the posterior (lines), and the stars of one of them (blue). Each "
    "track has its best smooth offset added, as the estimator allows; the stars lack the extra dispersion.",
)
page.table(
    [
        "Observable",
        "Extra dispersion",
        "Allowed for, up to",
        "Chance of a worse fit",
    ],
    member_tables.fits(verdict.check),
)

# %% [markdown]
# ## The subhalo
#
# Cold dark matter predicts a subhalo's radius from its mass ([Erkal et al. 2016](https://arxiv.org/abs/1606.04946)). Each
# sample also fixes an orbit, which can be followed to the present.

# %%
excess, expected = (
    np.asarray(each["radius"]) / subhaloes.cdm_radius(each["mass"])
    for each in (samples, of_prior)
)
places = subhaloes.today(posterior.sites, paper.as_timed_theta(samples))

# %% tags=["hide-input"]
page.show(
    member_figures.against_cdm(samples),
    "Posterior samples against cold dark matter's relation. Below the line a subhalo is denser than predicted. The "
    "frame is the prior.",
)
page.show(
    member_figures.sky_map(places, unperturbed, model),
    "Where each posterior sample puts the subhalo today, over the whole sky. The stream is the orange arc.",
)

# %% tags=["remove-cell"]
for column in places.itercols():
    samples[f"subhalo_{column.name}"] = column
samples.meta |= verdict.meta | reports.source_of(catalog, index)
if samples_file:
    samples.write(samples_file, overwrite=True)

# %% [markdown]
# ## Answer

# %% tags=["remove-input"]
page.say(answer)
if verdict.detected:
    mass, radius, time = (
        member_tables.summary(name, samples, posterior.limits)
        for name in ("mass", "radius", "impact_time")
    )
    page.say(f"""As medians and 68% intervals, or as 95% limits: a subhalo of **{mass} million M☉** passed {time} Gyr ago.
Its radius is {radius} kpc; {np.mean(np.abs(np.log2(excess)) < 1):.0%} of the posterior is within a factor of two of cold dark matter's,
against {np.mean(np.abs(np.log2(expected)) < 1):.0%} of the prior. Today it is {member_tables.interval(places["distance"])} kpc away, and 68% of its
probability lies in {subhaloes.sky_area(places, 0.68):,.0f} square degrees.""")
    if len(peaks := member_tables.places(samples)) > 1:
        page.say("**The stars do not settle where the stream was hit:**")
        page.table(
            ["Hit at φ₁ [deg]", "Probability", "Mass [million M☉]", "Gyr ago"],
            peaks,
        )
    if np.nanmin(verdict.check.p_values) < 0.05:
        page.say(
            "**The fit is only marginal:** see the chances of a worse one, above."
        )
else:
    page.say("So no mass is given. That does not rule an impact out.")
if truth is not None:
    page.say(
        f"The simulated subhalo had {mock.mass / 1e6:g} million M☉, and passed {model.impact_time:g} Gyr ago."
    )
if real_aau:
    page.say("""The kink near φ₁ = -11.5 deg is plain, but a progenitor there would leave a step of the same sign. This check uses only
the mean track, and not the density or the two branches that overlap at the kink, so it can hardly tell the two apart.""")
study = studies.load(Run(studies.PROFILE), "detection")
false, ours, others = (
    f"{len(study.where(group=group, detected=True))} of {len(study.where(group=group))}"
    for group in ("quiet", "hit in ours", "hit in gala")
)
page.say(f"""**How often the verdict is wrong.** It detected an impact in {false} quiet streams from gala's spray, in other Galaxies. Of impacts
that change velocities by over {study.settings["least_impulse"]:g} km/s, it found {ours} in the model's own Galaxy, and {others} in the others.""")
page.say(f"""**What this cannot show.** The comparison is between one Plummer subhalo and none, so it cannot say that the cause
was dark matter: a star cluster, a satellite galaxy, the bar or the spiral arms could bend a stream too. The prior covers
{10 ** (estimator.prior.low[0] - 6):g} to {10 ** (estimator.prior.high[0] - 6):g} million M☉, the last {estimator.prior.high[-2]:g} Gyr and slow passes only, and is flat in log mass, where
real subhaloes are mostly light. A faster or an earlier pass would need another mass. The network is calibrated on average, but
smooths over the sharpest kinks, so a fit aimed at these stars could be narrower. One subhalo does not test a model of dark matter.""")
