from dataclasses import replace

import numpy as np
import pytest

from helpers import halo
from helpers.halo.summaries.basis import Basis
from helpers.halo.summaries.compression import Compression, Moped, SmoothModes, in_shells
from helpers.halo.summaries.scores import Exact
from helpers.inference.fisher import widths


@pytest.fixture(scope="module")
def halves(scored):
    """Stars to set weights on, and others to test them."""
    first = np.arange(scored.stars.shape[1]) < 100_000
    return scored.where(first), scored.where(~first)


@pytest.fixture(scope="module")
def moped(halves):
    return Moped.measure(Basis(), halves[0])


@pytest.fixture(scope="module")
def of_each_star(functions_of):
    contributions = functions_of("compression").contributions
    return lambda compression, stars: np.hstack(
        [contributions(compression, part).sum(axis=1) for part in np.array_split(stars, 5, axis=1)]
    )


def looseness(compression, scored, of_each_star):
    """Forecast widths over the exact ones."""
    (own, cross), _ = (
        np.hsplit(rows, 2) for rows in np.vsplit(np.cov(of_each_star(compression, scored.stars), scored.scores), 2)
    )
    return widths(cross.T @ np.linalg.solve(own, cross)) / widths(scored.fisher(1))


def test_the_stars_contributions_add_up_to_the_summary(moped, stars, of_each_star):
    compression, some = moped.compression(30), stars[:, :3000].astype(float)
    np.testing.assert_allclose(of_each_star(compression, some).mean(axis=1), compression(some), rtol=1e-7)


def test_derivatives_from_scores_match_finite_differences(moped, halves):
    held_out = Moped.measure(Basis(), halves[1])
    compression, rng = moped.compression(30), np.random.default_rng(5)
    for k, step in ((0, 0.6), (3, 0.08)):
        above, below = (
            compression(Exact().draw(halo.FIDUCIAL.theta + sign * step * np.eye(6)[k], 80_000, rng)) for sign in (1, -1)
        )
        expected = compression.of_coefficients(held_out.derivatives[k])[k]
        assert (above - below)[k] / (2 * step) == pytest.approx(expected, rel=0.12)


def test_the_score_summaries_close_mopeds_gap(moped, halves, of_each_star):
    modes = SmoothModes(Basis())
    better = looseness(modes.compression(modes.regress(halves[0])), halves[1], of_each_star)
    assert ((better > 1) & (better < 1.5)).all()
    assert (looseness(moped.compression(30), halves[1], of_each_star) > 1.1 * better).all()


def test_joined_summaries_are_each_parts(moped, stars):
    parts = [moped.compression(10), moped.compression(40)]
    np.testing.assert_allclose(Compression.joined(parts)(stars), np.concatenate([part(stars) for part in parts]))
    for other in (replace(parts[0], shells=(1,)), replace(parts[0], basis=Basis(radius=20))):
        with pytest.raises(ValueError, match="can be joined"):
            Compression.joined([parts[0], other])


def test_what_is_switched_off_has_no_say(moped, halves, stars):
    some = stars[:, :5000]
    faster = some * np.repeat(np.float32([1, 2]), 3)[:, None]
    density = moped.compression(30, ["density"])
    np.testing.assert_array_equal(density(faster), density(some))

    outer = Moped.measure(Basis(), halves[1], [2, 3]).compression(30)
    np.testing.assert_array_equal(outer(np.where(in_shells(some, [1]), faster, some)), outer(some))
    assert not np.allclose(outer(faster), outer(some))
    with pytest.raises(ValueError, match="channels must be among"):
        moped.compression(30, ["densty"])
    with pytest.raises(ValueError, match="shells must be among"):
        Moped.measure(Basis(), halves[1], [0])
