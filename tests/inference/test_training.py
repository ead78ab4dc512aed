import numpy as np
import pytest
import torch

from helpers.inference.networks.architecture import Architecture
from helpers.inference.training.loop import Examples, train
from helpers.inference.training.schedule import Schedule
from helpers.inference.training.soap import Soap
from helpers.inference.training.spool import Spool

NOISE = 0.05
SMALL = Architecture("chain", (4, 2), (False, False), {"filters": (8,), "width": 24, "depth": 1, "hidden": 16})


def examples(n, seed, informative=True):
    """Four noisy looks at each parameter."""
    rng = np.random.default_rng(seed)
    cube = rng.uniform(-1, 1, (n, 2))
    return Examples(informative * cube[:, None, None] + NOISE * rng.normal(size=(n, 2, 4, 2)), cube)


@pytest.mark.parametrize("optimiser", ["soap", "adamw"])
def test_reaches_the_known_information(optimiser):
    history = train(SMALL.build(), examples(8000, 0), examples(2000, 1), Schedule(500, optimiser, batch_size=128))
    sigma = NOISE / 2
    exact = 2 * (
        np.log(2 / (sigma * np.sqrt(2 * np.pi * np.e))) - 0.9 * sigma
    )  # the walls widen the data's spread a little
    assert exact - 0.25 < max(history["validation"]) < exact + 0.2


@pytest.mark.parametrize(
    "architecture", [SMALL, Architecture("transformer", (4, 2), (False, False), {"masked": False})]
)
def test_an_interrupted_run_ends_as_an_unbroken_one(architecture, tmp_path):
    schedule = Schedule(60, batch_size=32, checks=4) if architecture is SMALL else Schedule.paper(4)
    data = examples(200, 0), examples(50, 1)
    unbroken, resumed = architecture.build(), architecture.build()
    expected = train(unbroken, *data, schedule, seed=3)

    def interrupt(step):
        if step >= schedule.steps / 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train(architecture.build(), *data, schedule, 3, tmp_path / "checkpoint.pt", interrupt)
    steps = []
    history = train(resumed, *data, schedule, 3, tmp_path / "checkpoint.pt", steps.append)
    assert steps[0] == schedule.steps / 2
    assert history["validation"] == expected["validation"]
    assert all(torch.equal(tensor, unbroken.state_dict()[name]) for name, tensor in resumed.state_dict().items())


def test_stops_early_and_keeps_the_best_weights():
    network, validation = SMALL.build(), examples(500, 1, informative=False)
    history = train(network, examples(64, 0, informative=False), validation, Schedule(2000, checks=50, patience=3))
    assert len(history["step"]) == np.argmax(history["validation"]) + 4 < 50
    with torch.no_grad():
        gain = network(torch.tensor(validation.features[:, 0])).gain(torch.tensor(validation.cube).float()).mean()
    assert float(gain) == pytest.approx(max(history["validation"]), abs=1e-4)


def test_the_scaler_never_sees_validation_data():
    network, validation = SMALL.build(), examples(500, 1)
    train(network, examples(500, 0), validation._replace(features=validation.features + 100), Schedule(2))
    assert network.offset.abs().max() < 0.2


def test_nan_is_an_error():
    data = examples(100, 0)
    with pytest.raises(FloatingPointError, match="not finite"):
        train(SMALL.build(), data, data, Schedule(20, "adamw", learning_rate=1e30))
    with pytest.raises(FloatingPointError, match="not finite"):
        train(SMALL.build(), data, data, Schedule(200, learning_rate=1e30, checks=1))
    data.features[5, 1, 0, 0] = np.nan
    with pytest.raises(ValueError, match="training examples"):
        train(SMALL.build(), data, examples(10, 1), Schedule(2))


def test_the_papers_schedule():
    schedule = Schedule.paper()
    assert [schedule.rate(step) / 9e-4 for step in (17_499, 35_000, 410_000, 785_000)] == pytest.approx(
        [0.5, 1, 0.5, 0]
    )


def test_soap_beats_adam_on_correlated_features():
    def final_loss(kind):
        torch.manual_seed(0)
        x = torch.randn(256, 12) * torch.logspace(0, -2.5, 12) @ torch.linalg.qr(torch.randn(12, 12)).Q
        y = x @ torch.randn(12, 6)
        weights = torch.zeros(12, 6, requires_grad=True)
        optimiser = kind([weights], lr=0.1, weight_decay=0)
        for step in range(300):
            optimiser.param_groups[0]["lr"] = 0.1 * (1 - step / 300)
            optimiser.zero_grad()
            loss = (x @ weights - y).square().mean()
            loss.backward()
            optimiser.step()
        return loss.item()

    assert final_loss(Soap) < final_loss(torch.optim.AdamW) / 3


def test_a_spool_reads_what_an_array_would(tmp_path):
    rng = np.random.default_rng(0)
    array = rng.normal(size=(50, 3, 4, 2)).astype(np.float16)
    spool, rows, draws = Spool(np.array_split(array, 7), tmp_path), rng.integers(50, size=20), rng.integers(3, size=20)
    assert (spool[torch.tensor(rows), torch.tensor(draws)].numpy() == array[rows, draws]).all()
    assert (spool.whole().numpy() == array).all()
    assert not list(tmp_path.iterdir())
    with pytest.raises(ValueError, match="NaN"):
        Spool([array * np.nan], tmp_path)
