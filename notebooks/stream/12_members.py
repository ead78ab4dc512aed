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

# %%
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

import astropy.coordinates as coord
import astropy.units as u
import matplotlib.pyplot as plt
import numpy as np
from astropy.table import Table
from scipy.ndimage import gaussian_filter1d
from scipy.signal import find_peaks

from helpers import page, pipeline, plots, stream, survey

estimator = stream.load_estimator("real_stream")
model, prior = estimator.model, estimator.prior
flaws = estimator.members[0].survey.nuisances

truth = None
if catalog is None:
    scratch, (mock, seed) = TemporaryDirectory(), stream.EXAMPLE
    catalog = Path(scratch.name, "simulated.csv")
    stream.write_mock_catalog(catalog, mock, seed + members_seed)
    truth = np.append(mock.theta, [model.impact_time, stream.place_of(model)])

# %% tags=["hide-input"]
if truth is not None:
    page.say(f"""**These stars are simulated.** They are the paper's mock AAU, hit by {mock.mass / 1e6:g} million M☉,
made about as wide and as hot as the real stream, and given holes and interlopers. Many such draws have too few stars at the kink
to show it; the default one, which is `data/example.csv`, has enough. `make aau` adds this chapter for the
real members, and `make infer CATALOG=your_file.csv` writes it for yours.""")
if real_aau:
    modulus_error = Table.read(catalog)["distance_modulus_error"].max()
    page.say(f"""**These are the real members** of [Li et al. 2021](https://ui.adsabs.harvard.edu/abs/2021ApJ...911..149L), with S⁵ velocities
and Gaia DR2 proper motions. Their horizontal-branch stars and RR Lyrae have distances, which we take to be good to
{modulus_error:g} mag. The RR Lyrae pulsate, so their velocities are left blank.""")

# %% [markdown]
# ## The stars
#
# Read the file, and give it to the estimator. The tables say what was made of each column and of each row.

# %%
stars = stream.read_catalog(catalog, columns, index=index)
members = stream.read_members(stars, model, flaws)
sample, posterior = members.sample, estimator.posterior(stars)

unperturbed = stream.simulate(None, 6000, seed=0, model=model)
unperturbed = survey.in_window(np.array([*unperturbed.itercols()]), model)

# %% tags=["hide-input"]
text, meta = pipeline.text, stars.meta
rows = [(f"`{quantity}`", text(how)) for quantity, how in meta["READ_AS"].items()]
if meta["UNUSED"]:
    rows.append(("not used", ", ".join(map(text, meta["UNUSED"]))))
page.table(["Quantity", "Read from"], rows)

rows = []
for k, name in enumerate(survey.COLUMNS[1:], 1):
    errors, unit = (
        sample.errors[k, np.isfinite(sample.values[k])],
        survey.UNITS[name],
    )
    typical = f"{np.median(errors):.2g} {unit}" if errors.any() else ""
    rows.append((f"`{name}`", f"{len(errors):,}", typical))
page.table(["Observable", "Stars used", "Median error"], rows)

changes = {f"left out: {why}": at for why, at in meta["LEFT_OUT"].items()}
changes |= {what: stars["row"][at].tolist() for what, at in members.changes.items()}
rows = []
for what, at in changes.items():
    listed = ", ".join(map(str, at[:40])) + (", …" if len(at) > 40 else "")
    rows.append((text(what), f"{len(at):,}", listed))
if rows:
    page.table(["What was done", "Stars", "Rows of the file"], rows)
else:
    page.say("Every row was used as it stands.")

# %% tags=["hide-input"]
if {"g", "r"} <= set(stars.colnames) and (stars["g"] - stars["r"]).count():
    figure, axis = plt.subplots(figsize=(4.6, 4))
    plots.draw_colours(axis, stars, model)
    page.show(
        figure,
        "The members' colours and magnitudes, on the model's isochrone. It has no horizontal branch, so any "
        "such stars lie to its left. The inference does not use magnitudes.",
    )


# %% tags=["hide-input"]
def draw_members(behind=None, colour="0.7"):
    """A panel for each measured observable, over any simulated phi1 and offsets."""
    offsets = stream.offsets_from_track(sample.values, model)
    measured = np.flatnonzero(np.isfinite(offsets).any(axis=1))
    size = 7.4, 0.9 + 1.4 * len(measured)
    figure, axes = plt.subplots(len(measured), figsize=size, sharex=True)
    panels = dict(zip(measured, np.ravel(axes), strict=True))
    for k, axis in panels.items():
        has = np.isfinite(offsets[k])
        x, y, errors = (
            sample.values[0, has],
            offsets[k, has],
            sample.errors[k + 1, has],
        )
        # The best-measured stars set the scale, or the worst would hide the signal.
        best = y[errors <= np.median(errors)]
        if behind is not None:
            plots.dots(axis, behind[0], behind[k + 1], colour)
            best = np.append(best, np.percentile(behind[k + 1], [2, 98]))
        if len(x) <= 400:
            axis.errorbar(
                x, y, errors, fmt="ko", ms=2.5, lw=0.6, ecolor="0.45", zorder=3
            )
        else:
            plots.dots(axis, x, y, "black")
        low, high = np.percentile(best, [0.5, 99.5])
        axis.set_ylim(1.3 * low - 0.3 * high, 1.3 * high - 0.3 * low)
        axis.set_ylabel(plots.label(survey.COLUMNS[k + 1], offset=True))
    axis.set(xlabel=plots.label("phi1"), xlim=model.window)
    figure.align_ylabels()
    return figure, panels


behind = unperturbed[0], *stream.offsets_from_track(unperturbed, model)
page.show(
    draw_members(behind)[0],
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
verdict = stream.judge(sample, posterior, flaws, members_seed)

# %% tags=["hide-input"]
answer = f"**{verdict.headline}.** {verdict.reason}"
check, colour = verdict.check, plots.COLOURS["real_stream"]
figure, panels = draw_members()
for k, axis in panels.items():
    smooth, hit = verdict.tracks[:, k]
    axis.plot(check.nodes, smooth, "--", c="#D55E00", label="no impact", zorder=4)
    axis.plot(
        check.nodes, hit, c=colour, label="the impact that fits best", zorder=4
    )
figure.legend(
    *axis.get_legend_handles_labels(), loc="outside upper center", ncols=2
)
page.show(
    figure,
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
of_prior = posterior.table(prior.sample(np.random.default_rng(0), (10_000,)))
theta = prior.thetas(samples)

# %% tags=["hide-input"]
if not verdict.detected:
    page.say("""**With no detection, none of what follows is a measurement.** The network assumes that there was an impact, so it
gives back the prior, or the impact that best mimics a smooth departure from the model.""")
titles = {  # each with the format of its values
    "mass": ("Mass [million M☉]", ".1f"),
    "radius": ("Radius [kpc]", ".2f"),
    "w_perp": ("Velocity across the stream [km/s]", ".0f"),
    "w_par": ("Velocity along it [km/s]", ".0f"),
    "b": ("Impact parameter [kpc]", ".2f"),
    "alpha": ("Direction of the pass [deg]", ".0f"),
    "impact_time": ("Time of impact [Gyr ago]", ".2f"),
    "impact_azimuth": ("Its azimuth from the progenitor [deg]", ".1f"),
    "impact_phi1": ("Its φ₁ today [deg]", ".1f"),
}
logarithmic = {"mass": 1e6, "radius": 1.0}  # each with the size of its printed unit


def limit_on(name, digits):
    """The parameter's limit in words, if it has one."""
    for limit in posterior.limits:
        if limit.name.strip("|") == name:
            side = "under" if limit.relation == "<" else "over"
            value = limit.value / logarithmic.get(name, 1)
            return f"{side} {value:{digits}}" + " in size" * (limit.name != name)
    return ""


def percentiles(table, name):
    values = dict(zip(prior.names, prior.thetas(table).T, strict=True))
    return np.percentile(
        values.get(name, table[name].value), [2.5, 16, 50, 84, 97.5]
    )


# %% tags=["hide-input"]
rows = []
for name, (title, digits) in titles.items():
    if limit := limit_on(name, digits):
        rows.append((title, "a limit", "", limit, ""))
        continue
    ends, before = percentiles(samples, name), percentiles(of_prior, name)
    narrowing = (ends[3] - ends[1]) / (before[3] - before[1])
    ends = 10**ends / logarithmic[name] if name in logarithmic else ends
    least, low, median, high, most = (format(end, digits) for end in ends)
    spans = f"{low} to {high}", f"{least} to {most}"
    rows.append((title, median, *spans, f"{narrowing:.0%}"))
page.table(["Parameter", "Median", "68%", "95%", "Width / prior's"], rows)

marked = None if truth is None else prior.unwrap(truth, prior.centre(theta))
figure = plots.corners({"real_stream": theta}, [colour], marked, plots.PARAMETERS)
figure.legends.clear()
page.show(
    figure,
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
figure, panels = draw_members(check.example, "#56B4E9")
for k, axis in panels.items():
    axis.plot(check.nodes, check.tracks[:30, k].T, c=colour, lw=0.5, alpha=0.45)
page.show(
    figure,
    "The members (black) over the tracks of streams from the posterior (lines), and the stars of one of them (blue). Each "
    "track has its best smooth offset added, as the estimator allows; the stars lack the extra dispersion.",
)
rows = []
for k in np.flatnonzero(np.isfinite(check.p_values)):
    name = survey.COLUMNS[k + 1]
    extra = f"{check.dispersions[k]:.2g} {survey.UNITS[name]}"
    most = f"{check.allowed[k]:g} {survey.UNITS[name]}"
    rows.append((f"`{name}`", extra, most, f"{check.p_values[k]:.2g}"))
page.table(
    [
        "Observable",
        "Extra dispersion",
        "Allowed for, up to",
        "Chance of a worse fit",
    ],
    rows,
)

# %% [markdown]
# ## The subhalo
#
# Cold dark matter predicts a subhalo's radius from its mass ([Erkal et al. 2016](https://arxiv.org/abs/1606.04946)). Each
# sample also fixes an orbit, which can be followed to the present.


# %%
def cdm_radius(mass):
    """Plummer's, in kpc, from their fit to Via Lactea II."""
    return 1.62 * np.sqrt(np.asarray(mass) / 1e8)


def on_sky(states):
    positions = coord.CartesianRepresentation(states[:3] * u.kpc)
    return survey.Sun().frame().realize_frame(positions).transform_to(coord.ICRS())


like_cdm, by_chance = (
    np.mean(np.abs(np.log2(each["radius"].value / cdm_radius(each["mass"]))) < 1)
    for each in (samples, of_prior)
)
today = on_sky(stream.subhaloes_today([*map(prior.impact, theta)], model))

# %% tags=["hide-input"]
figure, axis = plt.subplots(figsize=(5.2, 3.8))
plots.dots(axis, samples["mass"][:4000], samples["radius"][:4000], colour)
masses, line = prior.mass, cdm_radius(prior.mass)
axis.plot(masses, line, "k-", label="cold dark matter")
band = {"color": "0.88", "zorder": 0, "label": "within a factor of two"}
axis.fill_between(masses, line / 2, line * 2, **band)
axis.set(xscale="log", yscale="log", xlim=masses, ylim=prior.radius)
axis.set(xlabel=r"mass [$M_\odot$]", ylabel="Plummer radius [kpc]")
figure.legend(loc="outside upper center", ncols=2)
page.show(
    figure,
    "Posterior samples against cold dark matter's relation. Below the line a subhalo is denser than predicted. The "
    "frame is the prior.",
)

# %% tags=["hide-input"]
figure, axis = plt.subplots(
    figsize=(7.4, 4), subplot_kw={"projection": "mollweide"}
)
shown, arc = today[:4000], on_sky(survey.from_sky(unperturbed[:, ::10], model))
# RA runs from right to left, as on the sky.
x, arc_x = (-each.ra.wrap_at(180 * u.deg).rad for each in (shown, arc))
marks = axis.scatter(x, shown.dec.rad, 3, shown.distance.kpc, linewidths=0)
marks.set_clim(*np.percentile(shown.distance.kpc, [2, 98]))
axis.plot(arc_x, arc.dec.rad, ".", color="#D55E00", markersize=1.5)
ticks = np.arange(-120, 121, 60)
axis.set_xticks(np.radians(ticks), [f"{-tick % 360}°" for tick in ticks])
axis.set_yticks(np.radians([-60, -30, 0, 30, 60]))
axis.set(xlabel="right ascension", ylabel="declination")
axis.grid(color="0.85", linewidth=0.5)
figure.colorbar(marks, label="distance from the Sun [kpc]", shrink=0.7)
page.show(
    figure,
    "Where each posterior sample puts the subhalo today, over the whole sky. The stream is the orange arc.",
)


# %% [markdown]
# Two more summaries follow from the samples: the patch of sky in which to look for the subhalo, and whether the stream was hit
# at one place or perhaps at any of several. The samples are kept with the verdict in their header.


# %%
def sky_area(places, level):
    """The square degrees of the fewest equal cells that hold this share of them."""
    x, y = places.ra.deg, np.sin(places.dec.rad)
    counts = np.histogram2d(x, y, (72, 36), ((0, 360), (-1, 1)))[0].ravel()
    cells = 1 + np.searchsorted(np.sort(counts)[::-1].cumsum(), level * len(x))
    return cells / counts.size * (4 * np.pi * u.sr).to_value(u.deg**2)


def by_place(samples):
    """The samples in each separate peak of where the stream was hit."""
    counts, edges = np.histogram(samples["impact_phi1"], 28)
    smooth = gaussian_filter1d(np.pad(counts, 1).astype(float), 1, mode="constant")
    peaks = find_peaks(smooth, prominence=0.25 * smooth.max())[0]
    valleys = [edges[a + smooth[a:b].argmin()] for a, b in pairwise(peaks)]
    return samples.group_by(np.digitize(samples["impact_phi1"], valleys)).groups


area, peaks = sky_area(today, 0.68), by_place(samples)

samples["subhalo_ra"] = today.ra.deg * u.deg
samples["subhalo_dec"] = today.dec.deg * u.deg
samples["subhalo_distance"] = today.distance.kpc * u.kpc
samples.meta |= verdict.meta | pipeline.source_of(catalog, index)
if samples_file:
    samples.write(samples_file, overwrite=True)

# %% [markdown]
# ## Answer


# %% tags=["remove-input"]
def interval(table, name):
    ends = np.percentile(table[name], [16, 50, 84]) / logarithmic.get(name, 1)
    low, median, high = (float(f"{end:.2g}") for end in ends)
    return f"{median:g} ({low:g} to {high:g})"


page.say(answer)
if verdict.detected:
    mass, radius, time = (
        limit_on(name, ".2g") or interval(samples, name)
        for name in ("mass", "radius", "impact_time")
    )
    page.say(f"""As medians and 68% intervals, or as 95% limits: a subhalo of **{mass} million M☉** passed {time} Gyr ago.
Its radius is {radius} kpc; {like_cdm:.0%} of the posterior is within a factor of two of cold dark matter's,
against {by_chance:.0%} of the prior. Today it is {interval(samples, "subhalo_distance")} kpc away, and 68% of its
probability lies in {area:,.0f} square degrees.""")
    if len(peaks) > 1:
        page.say("**The stars do not settle where the stream was hit:**")
        page.table(
            ["Hit at φ₁ [deg]", "Probability", "Mass [million M☉]", "Gyr ago"],
            [
                (
                    interval(peak, "impact_phi1"),
                    f"{len(peak) / len(samples):.0%}",
                    *(interval(peak, name) for name in ("mass", "impact_time")),
                )
                for peak in peaks
            ],
        )
    if np.nanmin(check.p_values) < 0.05:
        page.say(
            "**The fit is only marginal:** see the chances of a worse one, above."
        )
else:
    page.say("So no mass is given. That does not rule an impact out.")

# %% tags=["remove-input"]
if truth is not None:
    page.say(
        f"The simulated subhalo had {mock.mass / 1e6:g} million M☉, and passed {model.impact_time:g} Gyr ago."
    )
if real_aau:
    page.say("""The kink near φ₁ = -11.5 deg is plain, but a progenitor there would leave a step of the same sign. This check uses only
the mean track, and not the density or the two branches that overlap at the kink, so it can hardly tell the two apart.""")
study = pipeline.load_study("detection")
false, ours, others = (
    f"{len(study.where(group=group, detected=True))} of {len(study.where(group=group))}"
    for group in ("quiet", "hit in ours", "hit in gala")
)
page.say(f"""**How often the verdict is wrong.** It detected an impact in {false} quiet streams from gala's spray, in other Galaxies. Of impacts
that change velocities by over {study.settings["least_impulse"]:g} km/s, it found {ours} in the model's own Galaxy, and {others} in the others.""")
page.say(f"""**What this cannot show.** The comparison is between one Plummer subhalo and none, so it cannot say that the cause
was dark matter: a star cluster, a satellite galaxy, the bar or the spiral arms could bend a stream too. The prior covers
{prior.mass[0] / 1e6:g} to {prior.mass[1] / 1e6:g} million M☉, the last {prior.time[1]:g} Gyr and slow passes only, and is flat in log mass, where
real subhaloes are mostly light. A faster or an earlier pass would need another mass. The network is calibrated on average, but
smooths over the sharpest kinks, so a fit aimed at these stars could be narrower. One subhalo does not test a model of dark matter.""")
