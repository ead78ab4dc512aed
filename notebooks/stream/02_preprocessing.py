# %% [markdown]
# # Preprocessing
#
# *What would a survey see, and what of that should a network read?* This stage takes the campaign of
# impacts, observes each stream as each scenario would, and reduces its stars to a small array of features.

# %% tags=["parameters"]
profile = "laptop"
scenarios = None  # None means the paper's
features = "offsets"  # or "paper"

# %% tags=["hide-cell"]
import numpy as np

from helpers import page, stream
from helpers.dynamics.units import MAS_PER_YEAR
from helpers.pipeline.contents import stream_jobs
from helpers.pipeline.run import Run
from helpers.plots import streams
from helpers.stream import datasets
from helpers.stream.features.offsets import ArcBins, Offsets, make_features
from helpers.stream.observing import read_sample
from helpers.stream.scenarios import SURVEYS
from helpers.survey import photometry

run = Run(profile)
campaign = datasets.load_campaign(run)
model = campaign.model

# %% [markdown]
# ## Observing
#
# The four *ideal* scenarios keep every star in the window and add no errors; they differ in which
# observables they have. The three *realistic* ones draw a sample down to a survey's depth. `future_combined`
# is the two future samples together.

# %%
mock = stream.simulate(stream.MOCK_AAU, campaign.n_stars, seed=0, model=model)
shown = ("ideal_6d", "future_2d", "future_6d", "present_6d")
seen = {name: stream.observe(mock, name, seed=0) for name in shown}
page.preview(seen["present_6d"])

# %% tags=["hide-input"]
page.show(
    streams.samples(seen),
    "The mock AAU in four scenarios. Today's sample barely traces the kink.",
)

# %% [markdown]
# Each star gets a magnitude at random, from a Dartmouth isochrone {cite:p}`dotter2008` and a Chabrier mass
# function. The magnitude sets its errors: PyGaia's for proper motions, drawn along RA and Dec and rotated
# into the stream's frame, and the paper's fits to S⁵ and 4MOST for velocities. Distances are good to
# {glue:text}`distance_error:.0%`, and positions are exact.

# %% tags=["hide-input"]
page.show(
    streams.colours_and_errors(
        seen["present_6d"], [SURVEYS["present_6d"], SURVEYS["future_6d"]], model
    ),
    "Left: the mock present-day sample on its isochrone (the paper's Figure 10). Right: errors grow "
    "steeply towards the faint end, where most of the stars are.",
)

# %% [markdown]
# The paper's Table 3, with the errors that this model gives a star of r = {glue:text}`r:g`:

# %% tags=["hide-input"]
r = np.array([19.0])
gaia = photometry.gaia_dr3_errors(
    r + photometry.colour(r, model.distance_modulus), r
)[:, 0]
speed = MAS_PER_YEAR * 10 ** (model.distance_modulus / 5 - 2)
rows = []
for survey in (survey for survey in SURVEYS.values() if survey.n_stars):
    errors = survey.gaia_scale * gaia
    cells = [
        " / ".join(f"{error:.2g}" for error in errors * unit)
        if errors.any()
        else "none"
        for unit in (1, speed)
    ]
    rows.append((f"`{survey.name}`", f"{survey.n_stars:,}", survey.r_limit, *cells))
page.table(
    [
        "Scenario",
        "Stars",
        "Faintest r",
        "Error in RA / Dec [mas/yr]",
        "The same [km/s]",
    ],
    rows,
)

# %% [markdown]
# ## The paper's bins
#
# A particle spray gets a stream's track right, but not its density. So the features must leave out how
# many stars lie where. The paper fits a spline to the track, cuts it into {glue:text}`n_bins` bins of equal
# arc length, and keeps each bin's means and standard deviations.

# %% tags=["hide-input"]
offsets = Offsets.of(model)
examples = datasets.load_example_streams(run)
examples.sort(key=lambda stars: -offsets.subtract_track("phi2", *stars[:2]).std())
streams = {
    "Mock AAU": read_sample(seen["ideal_6d"], SURVEYS["ideal_6d"], model).values
}
streams |= {
    f"Example {letter}": stars
    for letter, stars in zip("ABC", examples, strict=False)
}
page.show(
    streams.binned(streams, offsets),
    "Stars (blue) and their bins (black), for the mock AAU and the most bent of the stored examples (the "
    "paper's Figure 2). Below the top row, the unperturbed track is subtracted. The kink shows in every observable.",
)

# %% [markdown]
# ## The default: offsets
#
# The paper's network gets those bins with the track left in, and must find a small signal under a steep
# slope. Here the default is to subtract the unperturbed track, divide by the stream's width, and average
# at {glue:text}`n_nodes` fixed nodes in φ₁, with each star weighted by its errors. A node with few stars
# borrows from its neighbours, so the features mark neither empty bins nor where in a bin the stars lie.
# A sample of thousands shows finer detail: it gets {glue:text}`more_nodes` nodes, and the skew and peakedness of φ₂ at each.

# %%
summaries = {}
for name in ("ideal_6d", "future_6d", "present_6d"):
    sample = read_sample(seen[name], SURVEYS[name], model)
    summaries[name] = offsets(sample, SURVEYS[name])[0]

# %% tags=["hide-input"]
page.show(
    streams.offsets(summaries, offsets.nodes),
    "The mock AAU as the networks see it. With real errors the kink survives in position and radial "
    "velocity, and drowns in distance and proper motion.",
)

# %% [markdown]
# ## Every stream
#
# Now do the same to the whole campaign. A stream is simulated once, for all the scenarios. A small sample
# uses only a fraction of its stars, so each training stream gives several, each with fresh noise. It also
# learns from the *thin* streams, which have just stars enough for it, and so show it many more impacts for the cost.

# %%
surveys = [
    SURVEYS[name] for name in stream_jobs.chosen(scenarios) if name in SURVEYS
]
draws = run.settings["stream"]["draws"]
results = datasets.store_features(run, surveys, features, draws)

# %% tags=["hide-input"]
sizes = [sum(result.record["files"].values()) / 1e6 for result in results]
page.table(
    ["Scenario", "Observables", "Draws per stream", "Stored [MB]"],
    [
        (
            f"`{survey.name}`",
            ", ".join(survey.columns),
            draws.get(survey.name, 1),
            f"{size:,.0f}",
        )
        for survey, size in zip(surveys, sizes, strict=True)
    ],
)

# %% tags=["remove-cell"]
page.quote(
    distance_error=SURVEYS["present_6d"].distance_error,
    r=r[0],
    kind=features,
    megabytes=sum(sizes),
)
page.quote(
    n_bins=ArcBins().n_bins,
    n_nodes=len(offsets.nodes),
    more_nodes=len(make_features("offsets", model, SURVEYS["ideal_6d"]).nodes),
    n_streams=sum(campaign.sizes.values()),
)
page.quote(folder=str(results[0].folder.parents[1].relative_to(run.root)))

# %% [markdown]
# ## Answer
#
# A network reads the shape of the track and its spread, and no star counts. The
# {glue:text}`n_streams:,` streams became {glue:text}`megabytes:,.0f` MB of "{glue:text}`kind`" features, in shards
# under {glue:text}`folder`.
