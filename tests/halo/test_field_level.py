import numpy as np
import pytest

from helpers import halo
from helpers.halo.flow import FieldLikelihood, from_normal, to_normal
from helpers.halo.model import frame
from helpers.halo.summaries.scores import Exact
from helpers.inference.training.schedule import Schedule

THETA = halo.FIDUCIAL.theta[:4]


def test_the_map_to_the_flows_coordinates_inverts_and_has_its_jacobian(stars):
    points, log_jacobian = to_normal(stars, THETA)
    np.testing.assert_allclose(from_normal(points, THETA), stars, atol=0.01)
    for k in range(5):
        above, below = (to_normal(stars[:, k, None] + sign * 0.05 * np.eye(6), THETA)[0] for sign in (1, -1))
        assert np.linalg.slogdet((above - below) / 0.1)[1] == pytest.approx(log_jacobian[k], abs=0.01)


def test_a_short_training_nears_the_exact_density_and_survives_saving(stars, tmp_path):
    splits = [(THETA, stars[:, 20_000:])], [(THETA, stars[:, 5000:20_000])]
    schedules = Schedule(1, learning_rate=1e-9), Schedule(300, batch_size=2048, learning_rate=6e-3, checks=3)
    untrained, flow = (FieldLikelihood.fit(*splits, schedule, width=32, depth=2) for schedule in schedules)
    held_out = stars[:, :5000]
    exact = Exact().log_density(held_out, THETA)
    before = (exact - untrained.log_density(held_out, THETA)).mean()
    assert 0 < (exact - flow.log_density(held_out, THETA)).mean() < 0.6 * before

    flow.save(tmp_path / "flow.safetensors")
    drawn = [
        each.draw(THETA, 2000, np.random.default_rng(0)) for each in (flow, flow.load(tmp_path / "flow.safetensors"))
    ]
    np.testing.assert_array_equal(*drawn)
    assert frame.within(drawn[0]).shape == (6, 2000)
