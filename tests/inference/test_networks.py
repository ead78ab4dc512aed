"""Every network goes through one contract."""

import subprocess
import sys

import numpy as np
import pytest
import torch
from scipy.stats import kstest

from helpers.inference.box import Box
from helpers.inference.networks.architecture import Architecture
from helpers.inference.posterior import NetworkDensity

BOX = Box(low=(0, -3), high=(360, 5), periodic=(True, False))


@pytest.fixture(params=["chain", "gated chain", "transformer"])
def network(request):
    """Shaken, so that its density is far from flat."""
    options = {"gated": True, "origins": (None, 0.0), "signals": 2} if "gated" in request.param else {}
    network = Architecture(request.param.split()[-1], (7, 3), BOX.periodic, options).build(seed=1).eval()
    torch.manual_seed(0)
    with torch.no_grad():
        for weights in network.parameters():
            weights += torch.randn_like(weights) * (0.08 if "chain" in request.param else 0.02)
    if network.widening is not None:
        network.widening[0], network.widening[1] = 0.2, 0.1
    return network


@pytest.fixture
def features():
    return np.random.default_rng(0).uniform(0.1, 1, (7, 3)).astype(np.float32)


def on_a_grid(density, n=150):
    axes = [low + span * (np.arange(n) + 0.5) / n for low, span in zip(BOX.low, BOX.span, strict=True)]
    theta = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1)
    return np.exp(density.log_prob(theta.reshape(-1, 2))).reshape(n, n) * BOX.span.prod() / n**2


def test_density_is_normalised_and_samples_follow_it(network, features):
    density = NetworkDensity(network, features, BOX)
    cells, theta = on_a_grid(density), density.draw(3000, np.random.default_rng(0)).theta
    assert cells.sum() == pytest.approx(1, abs=0.01)
    assert cells.max() > 1.5 * cells.mean()
    assert BOX.contains(theta).all()
    for k in range(2):
        edges, cumulative = np.linspace(BOX.low[k], BOX.high[k], 151), np.r_[0, np.cumsum(cells.sum(axis=1 - k))]
        assert kstest(np.interp(theta[:, k], edges, cumulative), "uniform").pvalue > 0.001


def test_periodic_inside_and_impossible_outside(network, features):
    log_prob = NetworkDensity(network, features, BOX).log_prob(
        np.array([[10, 0], [370, 0], [-350, 0], [10, 5.1], [0, 5.0]])
    )
    assert log_prob[1:3] == pytest.approx(log_prob[0], abs=1e-4)
    assert log_prob[3] == -np.inf
    assert np.isfinite(log_prob[4])


def test_a_batch_is_its_rows(network):
    features, cube = torch.rand(4, 7, 3) + 0.1, torch.rand(5, 4, 2) * 2 - 1
    rows = [network(features[k : k + 1]).log_prob(cube[:, k : k + 1]) for k in range(4)]
    assert torch.allclose(network(features).log_prob(cube), torch.cat(rows, 1), atol=1e-3)
    assert network(features).sample(5).shape == cube.shape


def test_every_weight_gets_a_gradient(network):
    network.train()(torch.rand(16, 7, 3) + 0.1).log_prob(torch.rand(16, 2) * 2 - 1).sum().backward()
    assert all(weights.grad.isfinite().all() and weights.grad.any() for weights in network.parameters())


def test_seeds_decide_the_samples_and_leave_torch_alone(network, features):
    density, state = NetworkDensity(network, features, BOX), torch.get_rng_state()
    first, again, other = (density.draw(5, np.random.default_rng(seed)).theta for seed in (0, 0, 1))
    assert (first == again).all()
    assert (first != other).all()
    assert torch.equal(state, torch.get_rng_state())


def test_wild_features_do_not_hang_and_nan_is_refused(network, features):
    assert BOX.contains(NetworkDensity(network, features * 1e4, BOX).draw(200, np.random.default_rng(0)).theta).all()
    with pytest.raises(ValueError, match="not finite"):
        NetworkDensity(network, features * np.nan, BOX)


def test_a_constant_feature_is_not_divided_by_zero(network):
    features = torch.rand(20, 7, 3) + 0.1
    features[..., 1] = 3
    network.fit_scaler(features)
    assert network.scale(features).isfinite().all()
    assert network.scale(features)[..., 2].std() == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize("network", ["chain", "gated chain"], indirect=True)
def test_the_default_is_continuous_where_an_angle_wraps(network, features):
    before, after = NetworkDensity(network, features, BOX).log_prob(np.array([[359.999, 1], [0.001, 1]]))
    assert before == pytest.approx(after, abs=1e-3)


@pytest.mark.parametrize("network", ["chain"], indirect=True)
@pytest.mark.parametrize("centre", [-3.0, 3.0])
def test_a_mixture_far_outside_the_box_still_samples_its_own_density(network, features, centre):
    with torch.no_grad():
        network.head.out[1] = 0
        network.head.out_bias[1, 0, 4:] = torch.tensor([centre] * 4 + [-2.5] * 4)
    theta = NetworkDensity(network, features, BOX).draw(4000, np.random.default_rng(0)).theta[:, 1]
    depth = 5 - theta if centre > 0 else theta + 3
    assert kstest(depth, "expon", args=(0, 4 / np.exp(1.5 + 1.1 * 2.5 - 0.2))).pvalue > 0.001  # a logistic's tail


@pytest.mark.parametrize("network", ["transformer"], indirect=True)
def test_the_transformer_ignores_empty_bins(network, features):
    features[2, 0] = 0
    changed = features.copy()
    changed[2, 1:] = 99
    first, second = (NetworkDensity(network, each, BOX).log_prob(np.array([[10.0, 0]])) for each in (features, changed))
    assert first == pytest.approx(second, abs=1e-4)


def test_the_transformer_has_the_papers_size():
    network = Architecture("transformer", (50, 13), (False,) * 6).build()
    assert sum(weights.numel() for weights in network.parameters()) == 2_670_856


def test_inference_needs_no_astronomy():
    modules = ", ".join(
        f"helpers.inference.{name}" for name in ("networks.architecture", "training.loop", "posterior", "diagnostics")
    )
    code = f"import sys, {modules}; sys.exit(bool({{'astropy', 'gala', 'numba'}} & sys.modules.keys()))"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
