# %% [markdown]
# # False and true detections
#
# *How often does a report detect an impact that never was, and how often one that was?* The quiet streams are gala's sprays,
# in other Galaxies and from other progenitors. The seed took no part in designing the rule.

# %% tags=["parameters"]
seed = 1403
n_quiet = 200
n_hit_in_gala = 50
n_hit_in_ours = 80
least_impulse = 1.0  # km/s

# %%
import time
from functools import partial

import numpy as np
from astropy.table import Table

from helpers import page, stream
from helpers.pipeline import studies
from helpers.pipeline.contents import stream_jobs
from helpers.parallel import gather
from helpers.pipeline.run import Run
from helpers.stream import varied_trials
from helpers.stream.campaign import Aimed
from helpers.stream.checks import detection
from helpers.stream.gala_streams import Hit, gala_stream
from helpers.stream.members import read_members
from helpers.stream.prior import MASS, TIME
from helpers.survey import nuisances
from helpers.survey.stars import COLUMNS

run = Run(studies.PROFILE)
sizes = {
    "quiet": n_quiet,
    "hit in gala": n_hit_in_gala,
    "hit in ours": n_hit_in_ours,
}
settings = dict(seed=seed, least_impulse=least_impulse)


# %% [markdown]
# Each stream is seen as one of the [four kinds of sample](../stream/any_sample.ipynb), and half of them are also given a real
# stream's flaws. The impacts come from the prior, less those too weak to show.


# %%
def trial(group, index):
    rng = np.random.default_rng([seed, list(sizes).index(group), index])
    estimator, started = stream.load_estimator("real_stream"), time.process_time()
    model, thetas = estimator.model, estimator.prior.sample(rng, (1000,))
    theta = thetas[detection.impulse(thetas) > least_impulse][0]
    if group == "hit in ours":
        aimed = Aimed(
            {}, seed + index, 4000, prior=estimator.prior, points=theta[None]
        )
        stars = aimed.stars("test", 0)
    else:
        hit = Hit(stream.Impact.from_theta(theta[:TIME]), *theta[TIME:])
        stars = gala_stream(rng, hit=None if group == "quiet" else hit)
    kind, flawed = list(varied_trials.KINDS)[index % 4], index % 8 > 3
    stars = nuisances.spoil(stars, *model.window, rng) if flawed else stars
    seen = varied_trials.sample_of_kind(kind, stars, model, rng)
    names = [*COLUMNS, *(f"{name}_error" for name in COLUMNS[2:])]
    table = Table([*seen.values, *seen.errors[2:]], names=names)

    row = {"group": group, "kind": kind, "flawed": flawed}
    row |= {"impulse": detection.impulse(theta)} if group != "quiet" else {}
    try:
        posterior = estimator.posterior(table)
    except ValueError:
        return row | {"refused": True, "seconds": time.process_time() - started}
    verdict = detection.judge(
        read_members(table, model, True).sample, posterior, rng
    )
    if verdict.detected and group != "quiet":
        masses = posterior.density.draw(2000, rng).theta[:, MASS]
        row["mass_rank"] = (masses < theta[MASS]).mean()
    return row | {
        "over_model": verdict.over_model.log,
        "over_track": verdict.over_track.log,
        "fits": not verdict.check.problems(),
        "detected": verdict.detected,
        "seconds": time.process_time() - started,
    }


def kept(group, index):
    name, make = f"studies/detection/{group}/{index}", partial(trial, group, index)
    found = run.keep(name, settings, [], stream_jobs.TRIAL_SOURCES, make)
    return {key: np.asarray(value).item() for key, value in found.items()}


tasks = [partial(kept, group, k) for group, n in sizes.items() for k in range(n)]
rows = gather(tasks, "streams")

# %% [markdown]
# The network alone would detect whatever passes its own Bayes factor and the check of the fit.

# %%
studies.save(
    run, "detection", rows, sum(row["seconds"] for row in rows), **settings
)
study, strong = studies.load(run, "detection"), np.log(detection.STRONG)
page.table(
    ["Streams", "Tried", "Refused", "Detected by the network alone", "Detected"],
    [
        (
            group,
            size,
            len(study.where(group=group, refused=True)),
            sum(
                row["over_model"] >= strong
                for row in study.where(group=group, fits=True)
            ),
            len(study.where(group=group, detected=True)),
        )
        for group, size in sizes.items()
    ],
)
