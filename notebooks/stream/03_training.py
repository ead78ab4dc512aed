# %% [markdown]
# # Training
#
# *How much can a network learn about the impact in this scenario?* It reads the scenario's [stored features](02_preprocessing.py).

# %% tags=["parameters"]
profile = None  # None takes the one that was built last
scenario = "future_6d"
network = "chain"  # or "paper"
steps = None  # the profile's
training_seed = 0

# %%
import matplotlib.pyplot as plt
import numpy as np

from helpers import inference, page, plots, stream
from helpers.pipeline import Run
from helpers.survey import RandomSurvey

run = Run(profile)
settings = run.settings["stream"]

# %% [markdown]
# The dataset knows the observer that made it, and so the survey, the features and the prior. The features' shape fixes the network's
# input: a row for each bin, and a column for each channel.

# %%
dataset = run.load(f"stream/features/{scenario}")
observer = dataset.maker
prior = observer.campaign.prior
shape = dataset.read("validation", "features").shape[2:]
shape

# %% [markdown]
# Each network comes with its own optimiser and schedule. Where the profile asks for one, the default first fits a
# [surrogate](../../book/stream/networks.md#more-examples), which then makes most of the examples.

# %%
n_steps, surrogate_steps = steps or settings["steps"][scenario], 0
if network == "paper":
    options = {"masked": observer.features.masked}
    design = inference.Architecture(
        "transformer", shape, prior.cube_periodic, options
    )
    schedule = inference.Schedule.paper(n_steps)
elif network == "chain":
    design = stream.chain_for(dataset, **settings["sizes"])
    coarse = isinstance(observer.survey, RandomSurvey)
    schedule = stream.schedule_for(n_steps, settings["batch_size"], coarse)
    if not observer.features.masked:
        surrogate_steps = settings["surrogate_steps"].get(scenario, 0)
else:
    raise ValueError(f"unknown network {network!r}; choose from chain, paper")

# %% [markdown]
# Train it, and calibrate it on the validation streams. If this cell is interrupted, running it again carries on from the last checkpoint.

# %%
name = f"stream/estimator/{scenario}"
estimator = run.train(
    name, stream.train, dataset, design, schedule, surrogate_steps, training_seed
)
path = run.publish(name, scenario)
(member,) = estimator.members


# %% tags=["hide-input"]
def loss(gain):
    return -prior.log_density - np.asarray(gain)


figure, axis = plt.subplots(figsize=(6.2, 3.1))
history, colour = member.history, plots.COLOURS[scenario]
for split, style in (("training", ":"), ("validation", "-")):
    axis.plot(history["step"], loss(history[split]), style, c=colour, label=split)
best = np.argmax(history["validation"])
kept = history["step"][best], loss(history["validation"][best])
axis.plot(*kept, "ko", markersize=5, label="weights kept")
axis.set(xlabel="optimiser step", xlim=(0, None))
axis.set_ylabel(r"loss, $-\log q(\theta\,|\,x)$ [nats]")
axis.secondary_yaxis("right", (loss, loss)).set_ylabel("information gain [nats]")
axis.legend()
page.show(
    figure,
    "The loss falls as the learning rate winds down. The training curve includes any synthetic examples; where it "
    "lies lower, the network has memorised. The weights kept are the best on the validation streams.",
)

# %% [markdown]
# ## Answer

# %% tags=["remove-input"]
weights = sum(tensor.numel() for tensor in member.network.parameters())
page.say(f"""After {member.history["step"][-1]:,} steps and {member.provenance["training_seconds"]:,.0f} s, the network's {weights:,}
weights gain **{max(member.history["validation"]):.2f} nats** on the validation streams. The calibrated estimator is saved as
`{path.relative_to(run.root)}`.""")
