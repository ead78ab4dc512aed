# %% [markdown]
# # From members to a subhalo
#
# *Do these stars show that something has hit their stream, and if so, what?* The stream is fitted star by star, with one subhalo and
# with none. [The method](../../book/stream/fitting.md) takes any thin stream's members, with any errors and any holes.

# %% tags=["parameters"]
catalog = None  # a file of members; None simulates one
columns = {}  # the file's names for any that are not recognised
index = None  # which stream, in a file of several
near = None  # a range of phi1, to search alone and in finer detail
oldest = 2.0  # Gyr: how far back to search
samples_file = None
checkpoints = None  # a folder, from which an interrupted fit resumes
members_seed = 0

# %%
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

import astropy.units as u
import matplotlib.pyplot as plt
import numpy as np
from astropy.coordinates import ICRS, CartesianRepresentation

from helpers import page, pipeline, plots, stream, survey

mock = None
if catalog is None:
    scratch, (mock, seed) = TemporaryDirectory(), stream.EXAMPLE
    catalog = Path(scratch.name, "simulated.csv")
    stream.write_mock_catalog(catalog, mock, seed + members_seed)

stars = stream.read_catalog(catalog, columns, index=index, model=None)
prior = stream.FlyBys(oldest=oldest)
found = stream.fit(stars, prior, members_seed, checkpoints, near)

samples = found.samples
samples.meta |= found.meta | pipeline.source_of(catalog, index)
samples.meta |= {"NEAR": near, "OLDEST": oldest}
if samples_file:
    samples.write(samples_file, overwrite=True)

# %% tags=["remove-input"]
page.say(f"**{found.verdict}** The search goes back {oldest:g} Gyr.")
if near:
    page.say(f"Only φ₁ from {near[0]:g} to {near[1]:g} deg was searched.")
elif found.doubts or found.detected != found.measured:
    page.say("""A closer look at one stretch may settle it. Choose a range of φ₁ from the figures below, and give it to `make infer`, as
in `NEAR="-45 -30"`.""")
if mock:
    page.say(f"""These stars are simulated: they are `data/example.csv`, a stream like AAU that {mock.mass / 1e6:g} million M☉ hit
{mock.time:g} Gyr ago, with holes and interlopers. `make infer CATALOG=your_file.csv` writes this page for yours.""")

# %% [markdown]
# ## The stars and the two fits
#
# The *Bayes factor* says how much the stars raise the odds of one impact against none. Both fits may change the orbit, the Galaxy and
# the progenitor, bend the track and widen the stream, and both pay for what they use.

# %% tags=["hide-input"]
page.show(
    plots.two_fits(stars, found.quiet, found.tracers),
    "The members (black), about a smooth curve: latitude φ₂, distance, the two proper motions and radial velocity, where "
    "measured. Left: the best stream with no impact, and its width. Right: the points that the best one with an impact "
    "lies about. An impact counts only for what the left cannot follow.",
)

# %% tags=["hide-input"]
text, meta = pipeline.text, stars.meta
rows = [(f"`{quantity}`", text(how)) for quantity, how in meta["READ_AS"].items()]
if meta["UNUSED"]:
    rows.append(("not used", ", ".join(map(text, meta["UNUSED"]))))
page.table(["Quantity", "Read from"], rows)

changes = {f"left out: {why}": at for why, at in meta["LEFT_OUT"].items()}
changes |= {what: stars["row"][at] for what, at in found.quiet.changes.items()}
foreign = (found.hit if found.detected else found.quiet).kinds[2] > 0.5
if foreign.any():
    changes["taken for an interloper"] = stars["row"][foreign]
rows = []
for what, at in changes.items():
    listed = ", ".join(map(str, at[:40])) + (", …" if len(at) > 40 else "")
    rows.append((text(what), f"{len(at):,}", listed))
if rows:
    page.table(["What was done", "Stars", "Rows of the file"], rows)
else:
    page.say("Every row was used as it stands.")

# %% [markdown]
# ## Which stars carry the evidence
#
# Each star has a likelihood under each fit. Evidence that comes from a star or two is only as good as they are.

# %%
by_star = np.nan_to_num(found.hit.log_likelihoods - found.quiet.log_likelihoods)
along, best_first = np.argsort(stars["phi1"]), np.argsort(-by_star)

# %% tags=["hide-input"]
figure, (each, total) = plt.subplots(2, figsize=(7.4, 3.8), sharex=True)
plots.dots(each, stars["phi1"], by_star, "black")
total.plot(stars["phi1"][along], by_star[along].cumsum(), drawstyle="steps-post")
each.set(ylabel="each star [nats]")
total.set(xlabel=plots.label("phi1"), ylabel="their sum [nats]")
page.show(
    figure,
    "The log of each star's likelihood with the best impact, over that with none. The sum climbs where the impact helps. "
    "The Bayes factor also counts what each fit pays for its freedom.",
)
if found.detected:
    names = [name for name in ("row", "source_id") if name in stars.columns]
    page.table(
        [*(f"`{name}`" for name in names), "φ₁ [deg]", "φ₂ [deg]", "Nats"],
        [
            [text(str(stars[name][k])) for name in names]
            + [f"{stars[name][k]:.2f}" for name in ("phi1", "phi2")]
            + [f"{by_star[k]:.1f}"]
            for k in best_first[:8]
        ],
    )

# %% [markdown]
# ## The subhalo
#
# The stars feel the *kick*, 2GM / (speed × reach), and not the mass itself, where the *reach* is √(impact parameter² + radius²). The
# prior is flat in log mass, and real subhaloes are mostly light, so the samples are also weighted to cold dark matter's masses. They include
# [the model's own error](../../book/stream/fitting.md#the-models-own-error).

# %% tags=["hide-input"]
if found.measured:
    page.table(*plots.impact_table(samples))
    page.show(
        plots.impact_corner(samples),
        "68% and 95% regions of the mass, the kick, the reach, the time, and where the stretch that was hit lies today.",
    )
    page.say("An impact can look much the same half an orbit later. The modes are:")
    page.table(*plots.mode_table(samples))
else:
    page.say("The samples are not a measurement, so none is shown.")

# %% tags=["hide-input"]
if found.measured:
    figure, axis = plt.subplots(
        figsize=(7.4, 4), subplot_kw={"projection": "mollweide"}
    )
    # RA runs from right to left, as on the sky.
    x = np.radians(180 - (samples["subhalo_ra"] + 180) % 360)
    y, far = np.radians(samples["subhalo_dec"]), samples["subhalo_distance"]
    marks = axis.scatter(x, y, 3, far, linewidths=0, rasterized=True)
    marks.set_clim(*np.percentile(far, [2, 98]))
    line = np.vstack([found.quiet.nodes, found.quiet.track])
    states = survey.from_sky(line, found.quiet.model) * u.kpc
    sky = survey.Sun().frame().realize_frame(CartesianRepresentation(states[:3]))
    sky = sky.transform_to(ICRS())
    axis.plot(-sky.ra.wrap_at("180d").rad, sky.dec.rad, ".", c="#D55E00", ms=3)
    ticks = np.arange(-120, 121, 60)
    axis.set_xticks(np.radians(ticks), [f"{-tick % 360}°" for tick in ticks])
    axis.set_yticks(np.radians([-60, -30, 0, 30, 60]))
    axis.set(xlabel="right ascension", ylabel="declination")
    axis.grid(color="0.85", linewidth=0.5)
    figure.colorbar(marks, label="distance from the Sun [kpc]", shrink=0.7)
    page.show(
        figure,
        "Where each sample puts the subhalo today, in the fitted Galaxy. The stream is the orange arc.",
    )

# %% [markdown]
# ## What the stars rule out
#
# Fly-bys from the prior are tried on the stream with no impact. One is ruled out if it makes the stars 20 times less likely.

# %%
trials = found.trials
ruled_out = trials["log_ratio"] < -np.log(20)
decades = np.floor(np.log10(trials["mass"])).astype(int)
eras = list(pairwise(np.unique(np.minimum([0, 0.5, 1, 2], oldest))))
ago = trials["impact_time"]

# %% tags=["hide-input"]
if found.detected or found.doubts or found.problems:
    page.say(
        "There are no limits, since they need a stream that fits with no impact."
    )
else:
    cells = [
        [(decades == k) & (low <= ago) & (ago < high) for low, high in eras]
        for k in range(5, 9)
    ]
    page.table(
        ["Ruled out", *(f"{low:g} to {high:g} Gyr ago" for low, high in eras)],
        [
            [f"{10.0 ** (k - 1):g} to {10**k:,} million M☉"]
            + [
                f"{ruled_out[at].mean():.0%}" if at.any() else "no limit"
                for at in row
            ]
            for k, row in enumerate(cells)
        ],
    )
    figure, axis = plt.subplots(figsize=(6, 4))
    reach = np.hypot(trials["b"], trials["radius"])
    for at, colour in ((~ruled_out, "0.6"), (ruled_out, "#D55E00")):
        if at.any():
            plots.dots(axis, reach[at], trials["kick"][at], colour)
    axis.set(xscale="log", yscale="log", xlabel="reach [kpc]", ylabel="kick [km/s]")
    page.show(
        figure,
        "The fly-bys that the stars rule out (orange) and allow (grey). Each passes within twice the radius that cold "
        "dark matter gives its mass.",
    )

# %% [markdown]
# ## Answer

# %% tags=["remove-input"]
page.say(f"**{found.verdict}**")
if found.measured:
    mass, kick, time, far = (
        plots.interval(samples, name)
        for name in ("mass", "kick", "impact_time", "subhalo_distance")
    )
    page.say(f"""As medians and 68% intervals: **{mass} million M☉** gave a kick of {kick} km/s, {time} Gyr ago.
Today it is {far} kpc away.""")
if look := pipeline.quick_look(stars):
    page.say(look)

# %% tags=["remove-input"]
study = pipeline.load_study("star_by_star")
false, true = (
    f"{sum(row['detected'] for row in rows)} of {len(rows)}"
    for rows in (
        study.where(group="quiet"),
        study.where(group="marked") + study.where(group="heavy"),
    )
)
hits = [row for row in study.where(detected=True) if row["group"] != "quiet"]
mass, kick, time = (
    sum(abs(row[f"{name}_rank"] - 0.5) < 0.95 / 2 for row in hits)
    for name in ("mass", "kick", "impact_time")
)
page.say(f"""**How often the verdict is wrong.** On gala's streams, in other Galaxies, it detected an impact in {false} that had none, and in
{true} that had a visible mark. Among those detections, the 95% intervals held the true mass in {mass}, the kick in {kick}, and the time in {time}.""")
page.say("""**What this cannot show.** The comparison is between one Plummer sphere and none, so it cannot say that the cause was dark
matter: a star cluster, a satellite galaxy, the bar or the spiral arms could mark a stream too. The intervals
allow for the model's error as it was measured on streams like AAU, and on another kind it may be greater.""")
