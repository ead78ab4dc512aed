from functools import partial

import numpy as np
import pytest
import torch
from scipy.stats import kstest

from helpers.inference.networks.architecture import Architecture
from helpers.inference.networks.embedding import Embedding
from helpers.inference.networks.surrogate import Surrogate, Synthesiser
from helpers.inference.training.loop import Examples, train
from helpers.inference.training.schedule import Schedule

PERIODIC, SHAPE = (True, False), (16, 2)
NETWORK = Architecture("chain", SHAPE, PERIODIC, {"filters": (8,), "width": 32, "depth": 1, "hidden": 16})


def truth(cube):
    """A wave with a phase and a height, whose noise grows with the height."""
    phase = np.pi * cube[:, :1, None] + np.linspace(0, 6, 32).reshape(SHAPE)
    return (2 + cube[:, 1:, None]) * np.sin(phase), 0.3 + 0.1 * cube[:, 1:, None]


def examples(n, seed):
    rng = np.random.default_rng(seed)
    cube = rng.uniform(-1, 1, (n, 2))
    mean, spread = truth(cube)
    return Examples((mean + spread * rng.normal(size=mean.shape))[:, None].astype(np.float32), cube.astype(np.float32))


@pytest.fixture(scope="module")
def data():
    return examples(400, 0), examples(1000, 1)


@pytest.fixture(scope="module")
def surrogate(data):
    surrogate = Surrogate.seeded(0, SHAPE, PERIODIC, width=16, depth=1)
    train(surrogate, *data, Schedule(300, batch_size=128))
    return surrogate


def test_synthetic_examples_follow_the_prior_and_the_simulator(surrogate, data):
    torch.manual_seed(0)
    features, cube = Synthesiser(surrogate, torch.tensor(data[0].features), torch.tensor(data[0].cube))(4000)
    assert all(kstest(column, "uniform", args=(-1, 2)).statistic < 0.05 for column in cube.T.numpy())
    mean, spread = truth(cube.numpy())
    scatter = (features.numpy() - mean) / spread
    for half in (cube[:, 1] < 0, cube[:, 1] > 0):
        assert scatter[half].std() == pytest.approx(1, abs=0.08)


def test_they_teach_more_than_the_few_simulations_alone(surrogate, data):
    plain, helped = (
        train(NETWORK.build(), *data, Schedule(400, batch_size=128), synthesiser=source)["validation"]
        for source in (None, partial(Synthesiser, surrogate))
    )
    assert max(helped) > max(plain) + 0.05  # about 0.2, which moves with the processor's rounding


def test_training_with_them_resumes_exactly(surrogate, data, tmp_path):
    def interrupt(step):
        if step >= 20:
            raise KeyboardInterrupt

    go = partial(train, schedule=Schedule(40, batch_size=64, checks=4), synthesiser=partial(Synthesiser, surrogate))
    with pytest.raises(KeyboardInterrupt):
        go(NETWORK.build(), *data, checkpoint=tmp_path / "saved.pt", on_progress=interrupt)
    resumed, unbroken = go(NETWORK.build(), *data, checkpoint=tmp_path / "saved.pt"), go(NETWORK.build(), *data)
    assert resumed["validation"] == unbroken["validation"]


def test_a_column_depends_on_no_coordinate_after_its_owner():
    """Otherwise the chain would see the answer, and its density would not be one."""
    embed = Embedding((False, True, False, False, True), (0.0, None, -1.0, 0.2, None))
    slopes = torch.autograd.functional.jacobian(lambda point: embed(point[None])[0], torch.rand(5) * 2 - 1)
    assert [int(row.nonzero().max()) for row in slopes] == embed.owners
