# %% [markdown]
# # Training
#
# *How much can a network learn about the impact in this scenario?* It reads the scenario's stored features.

# %% tags=["parameters"]
profile = "laptop"
scenario = "future_6d"
network = "chain"  # or "paper"
steps = None  # the profile's
training_seed = 0

# %% tags=["hide-cell"]
import numpy as np

from helpers import page
from helpers.inference.networks.architecture import Architecture
from helpers.inference.training.schedule import Schedule
from helpers.pipeline.contents import stream_jobs
from helpers.pipeline.run import Run
from helpers.plots import posteriors, stream_style
from helpers.stream import datasets, stages, training

run = Run(profile)

# %% [markdown]
# The features' shape fixes the network's input: a row for each bin, and a column for each channel.

# %%
survey, features = datasets.load_features(run, scenario)
prior = datasets.load_campaign(run, survey).prior
shape = datasets.feature_shape(run, scenario)
shape

# %% [markdown]
# Each network comes with its own optimiser and schedule.

# %%
settings = stream_jobs.training_settings(run, scenario)
steps = settings["steps"] if steps is None else steps
if network == "paper":
    architecture = Architecture(
        "transformer", shape, prior.cube_periodic, {"masked": features.masked}
    )
    schedule = Schedule.paper(steps)
elif network == "chain":
    architecture = training.chain_for(
        survey, features, shape, prior, settings["sizes"]
    )
    schedule = training.schedule_for(
        steps, settings["batch_size"], coarse=survey.varied
    )
else:
    raise ValueError(f"unknown network {network!r}; choose from chain, paper")

# %% [markdown]
# Train it, and calibrate it on the validation streams. Where the profile asks for one, a [surrogate](../networks.md#more-examples)
# is fitted first, and makes most of the examples. If this cell is interrupted, running it again carries on from the last checkpoint.

# %%
defaults = network == "chain" and not features.masked
surrogate_steps = settings["surrogate_steps"] if defaults else 0
estimator = stages.train_estimator(
    run, scenario, architecture, schedule, training_seed, surrogate_steps
)
member = estimator.members[0]

# %% tags=["hide-input"]
page.show(
    posteriors.loss_curves(
        member.history, prior.log_density, stream_style.COLOURS[scenario]
    ),
    "The loss falls as the learning rate winds down. The training curve includes any synthetic examples; where it "
    "lies lower, the network has memorised. The weights kept are the best on the validation streams.",
)

# %% tags=["remove-cell"]
page.quote(
    gain=np.max(member.history["validation"]),
    seconds=member.provenance["training_seconds"],
    steps_taken=member.history["step"][-1],
    weights=sum(tensor.numel() for tensor in member.network.parameters()),
    path=str(stages.estimator_path(run, scenario).relative_to(run.root)),
)

# %% [markdown]
# ## Answer
#
# After {glue:text}`steps_taken:,` steps and {glue:text}`seconds:,.0f` s, the network's {glue:text}`weights:,`
# weights gain **{glue:text}`gain:.2f` nats** on the validation streams. The calibrated estimator is saved as
# {glue:text}`path`.
