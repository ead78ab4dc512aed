"""The parts of the fit star by star, each against another route."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import linalg, stats

from helpers import stream
from helpers.dynamics.units import GYR, MYR
from helpers.stream.fitting import coordinates, freedom, likelihood, response, selection, tables, templates, track
from helpers.stream.fitting.freedom import NODES
from helpers.stream.model.galaxy import carry
from helpers.stream.model.grid import make_grid
from helpers.survey import frames

WIDTHS = np.array([0.2, 0.5, 0.05, 0.05, 2.0])


def case(seed, n=12):
    rng = np.random.default_rng(seed)
    variances = (WIDTHS * rng.uniform(0, 2, (n, 5))) ** 2
    missing = rng.random((n, 5)) < [0, 0.4, 0.3, 0, 0.4]
    missing[:, 3] = missing[:, 2]
    covariance = rng.uniform(-0.9, 0.9, n) * np.sqrt(variances[:, 2] * variances[:, 3]) * ~missing[:, 2]
    offsets = np.where(missing, 0, 1.5 * WIDTHS * rng.normal(size=(n, 5)))
    place, foreign = rng.uniform(0, NODES - 1, n), rng.uniform(0.02, 0.5, n)
    stars = likelihood.Observed(place, offsets, np.where(missing, -1, variances), covariance, foreign, np.full(n, 1e-3))
    places = np.sort(rng.uniform(-1, NODES, 400))
    tracers = np.array([places, np.full(400, 0.12), *WIDTHS[:, None] * rng.normal(size=(5, 400))], np.float32)
    fields = np.tile(np.r_[0.3 * WIDTHS, np.log(WIDTHS), -1.5][:, None], NODES)
    return stars, tracers, np.zeros((5, NODES)), fields


def by_scipy(stars, tracers, fields, i):
    has, y = stars.variances[i] >= 0, stars.offsets[i] - fields[:5, 0]

    def density(residuals, scale, rows):
        matrix = np.diag((scale * WIDTHS) ** 2 + stars.variances[i])
        matrix[2, 3] = matrix[3, 2] = stars.covariance[i]
        return stats.multivariate_normal.pdf(residuals[..., rows], cov=matrix[np.ix_(rows, rows)])

    weights, residuals = tracers[1] * np.maximum(1 - np.abs(tracers[0] - stars.place[i]), 0), y - tracers[2:].T
    cold = density(residuals, 1, np.flatnonzero(has))
    if has[4]:
        as_binary = stats.cauchy.pdf(y[4], scale=np.sqrt(64 + stars.variances[i, 4]))
        cold = 0.96 * cold + 0.04 * as_binary * density(residuals, 1, np.flatnonzero(has[:4]))
    hot, foreign = 1 / (1 + np.exp(1.5)), stars.foreign_share[i]
    member = weights @ ((1 - hot) * cold + hot * density(y, 3.5, np.flatnonzero(has)))
    return np.log(((1 - foreign) * member + foreign * 1e-3) / ((1 - foreign) * weights.sum() + foreign))


@given(st.integers(0, 10**6))
def test_each_stars_likelihood_is_scipys(seed):
    stars, tracers, mean, fields = case(seed)
    logs = likelihood.score(stars, tracers, mean, fields)[0]
    assert logs == pytest.approx([by_scipy(stars, tracers, fields, i) for i in range(len(logs))], abs=0.1)


@pytest.mark.parametrize("field", range(likelihood.N_FIELDS))
def test_the_slopes_are_the_likelihoods(field):
    stars, tracers, mean, fields = case(field, n=200)
    nudge = 0.01 * np.r_[WIDTHS, np.ones(6)][field] * np.eye(len(fields))[:, [field]]
    above, below = (likelihood.score(stars, tracers, mean, fields + sign * nudge)[0].sum() for sign in (1, -1))
    slope = likelihood.score(stars, tracers, mean, fields)[2][field].sum()
    assert slope * nudge[field, 0] == pytest.approx((above - below) / 2, rel=0.05, abs=0.01)


def test_two_tracks_at_one_place_beat_one_wide_one():
    stars, tracers, mean, fields = case(0, n=200)
    stars.offsets[:] = 0
    stars.offsets[::2, 0] = tracers[2, ::2] = 2.0
    tracers[2, 1::2], tracers[3:], fields[:5] = 0, 0, 0
    forked = likelihood.score(stars, tracers, mean, fields)[0].sum()
    tracers[2], mean[0], fields[5] = 1, 1, 0
    assert forked > likelihood.score(stars, tracers, mean, fields)[0].sum() + 100


@given(st.integers(0, 10**6))
def test_a_step_of_the_freedom_is_that_of_one_dense_system(seed):
    rng, own, offsets = np.random.default_rng(seed), freedom.OWN, np.tile(WIDTHS[:, None], NODES)
    orbit = 10 * offsets[..., None] * rng.normal(size=(5, NODES, 8))
    prior = freedom.prior_about(offsets, 2 * offsets, orbit, WIDTHS, rng.uniform(0, NODES))
    scales = np.r_[1 / WIDTHS, np.ones(6)][:, None]
    information, slopes = scales**2 * rng.uniform(0, 20, (11, NODES)), 0.1 * scales * rng.normal(size=(11, NODES))
    terms = np.c_[0.01 * rng.normal(size=(11, own)), np.tile(np.r_[rng.normal(size=8), 0, 0], (11, 1))]
    terms[-1, 1:] = terms[5:, own:] = 0
    step, gain, penalty = freedom._step(prior, terms, slopes, information)

    shapes = np.c_[linalg.block_diag(*prior.shapes[..., :own]), np.vstack(prior.shapes[..., own:])]
    matrix = shapes.T * information.ravel() @ shapes + np.eye(shapes.shape[1])
    slope = slopes.ravel() @ shapes - np.r_[terms[:, :own].ravel(), terms[0, own:]]
    dense = np.linalg.solve(matrix, slope)
    assert np.r_[step[:, :own].ravel(), step[4, own:]] == pytest.approx(dense, abs=1e-7)
    assert (gain, penalty) == pytest.approx((slope @ dense / 2, np.linalg.slogdet(matrix)[1] / 2))

    change = WIDTHS[:, None] * rng.normal(size=(5, NODES))
    pulled = freedom._step(prior, 0 * terms, np.r_[information[:5] * change, 0 * slopes[5:]], information)[0]
    assert freedom.absorption(prior, information) @ change.ravel() == pytest.approx(pulled[:5].ravel(), abs=1e-4)


def test_to_be_narrower_than_the_spray_costs_only_as_much_as_the_stars_measure_it():
    """Or else an impact could win by dodging a cost that no star asks for."""
    prior = freedom.Prior(np.zeros((11, NODES)), np.zeros((11, NODES, 40)))
    halved = np.full((11, NODES), np.log(0.5)) * (np.arange(11) == likelihood.WIDTHS)[:, None]
    sure, unsure = (np.full((11, NODES), total / NODES) for total in (1000, 3))
    assert freedom._too_cold(prior, halved, unsure) < 1 < 8 < freedom._too_cold(prior, halved, sure)
    assert freedom._too_cold(prior, -halved, sure) == 0


def test_a_survey_can_hide_stars_but_cannot_make_them():
    everywhere = np.random.default_rng(0).uniform(0, NODES - 1, 1000)
    holed, nodes = everywhere[(everywhere < 21) | (everywhere > 27)], np.arange(0.05, NODES - 1, 0.1)

    def favours_the_gap(places):
        table = selection.count_table(places, NODES)
        weights = np.full(len(nodes), 0.1), np.where((nodes < 21) | (nodes > 27), 0.1, 0)
        even, gapped = (selection.log_counts(table, np.array([nodes, each]), NODES) for each in weights)
        return gapped - even

    assert 0 < favours_the_gap(holed) < 5
    assert favours_the_gap(everywhere) < -10


def test_the_priors_density_is_that_of_its_draws_in_the_samplers_coordinates():
    prior, rng = stream.FlyBys(), np.random.default_rng(0)
    drawn = prior.draw(400_000, 220, rng)
    points = coordinates.of_subhaloes(drawn)
    low, high = coordinates.limits(prior)
    assert ((low < points) & (points < high)).all()
    assert coordinates.subhaloes(points[:1000]) == pytest.approx(drawn[:1000])
    # The draws in a box, each weighted by the inverse density, measure its volume.
    low, high = np.array([[8, -3, -2, 30, 5.3, 1], [10, -1.5, 3, 300, 6.2, 2.5]])
    logs = prior.log_density(drawn, 220) + coordinates.log_jacobian(points)
    inside = ((low < points) & (points < high)).all(axis=1)
    uniform = coordinates.subhaloes(rng.uniform(low, high, (100_000, 6)))
    volume = np.prod(high - low) * np.isfinite(prior.log_density(uniform, 220)).mean()
    assert np.mean(inside * np.exp(-logs)) == pytest.approx(volume, rel=0.05)


def test_the_weights_give_each_mass_its_rate_of_fly_bys():
    """Erkal et al.'s rate goes as the number of subhaloes times the largest impact parameter, here M^-0.9 M^0.5."""
    prior = stream.FlyBys()
    mass = prior.draw(200_000, 220, np.random.default_rng(0))[:, 0]
    rates = np.histogram(np.log10(mass), range(5, 10), weights=prior.weights(mass))[0]
    assert np.diff(np.log10(rates)) == pytest.approx([-0.4] * 3, abs=0.02)


@pytest.mark.parametrize(("times", "shares"), [([0.4] * 4, [1]), ([0.4, 0.7, 0.7, 0.7], [0.75, 0.25])])
def test_separate_peaks_are_separate_modes_and_the_likeliest_is_first(times, shares):
    rng = np.random.default_rng(0)
    modes = tables.modes(rng.normal(np.repeat(times, 2500), 0.02), rng.normal(20, 1.5, 10_000))
    assert np.bincount(modes)[1:] / len(modes) == pytest.approx(shares, abs=0.005)


@pytest.mark.parametrize(
    "fields", [{"mass": (1e9, 1e5)}, {"dispersion": 0}, {"mass": (1, 10)}, {"widest": np.nan}, {"oldest": 3}]
)
def test_an_empty_prior_is_refused(fields):
    with pytest.raises(ValueError, match="must"):
        stream.FlyBys(**fields)


def test_no_tracer_was_ever_in_the_other_arm():
    """A heavy, young progenitor holds many stars long after their birth. They would take the other arm's kicks."""
    model = replace(stream.STREAMS["gd1"], mass=1e5, age=2.0, dissolved=0.0)
    line = track.line_through(np.array(model.progenitor), model, model.galaxy)
    past = response.history_of(make_grid(model, 0.0, 1.0, fitted=True), line, response.Tracing(1400), 0)[1].past
    today, then = (each[3:, -1] @ (each[:3] - each[:3, -1:]) for each in past[[0, 100]])
    assert (today * then >= 0).all()
    assert (then != 0).mean() > 0.3


@pytest.mark.parametrize("name", stream.STREAMS)
def test_an_old_kicks_response_is_that_of_one_star_that_is_kicked_and_carried_forwards(name):
    """Pal 5 crosses the thin disc many times, and near the centre."""
    model, step, slot = stream.STREAMS[name], 120, 72
    line = track.line_through(np.array(model.progenitor), model, model.galaxy)
    phi1, time = templates.phi1_at(np.array([(NODES - 1) / 2]), model), -1.5 * GYR
    then = carry(model.galaxy, frames.from_sky(np.vstack([phi1, line.at(phi1)]), model).T, 0.0, time, 0.05 * MYR)
    kicked = then + np.vstack([np.zeros(6), 0.05 * np.eye(6)[3:]])
    seen = frames.to_sky(carry(model.galaxy, kicked, time, 0.0, 0.05 * MYR).T, model)
    today = np.vstack([templates.place_of(seen[0], model), seen[1:] - line.at(seen[0])]).T
    direct = (today[1:] - today[0]) / 0.05
    misses = np.linalg.norm(response.matrices(line, model)[step, slot] - direct, axis=0)
    assert (misses < 0.15 * np.linalg.norm(direct, axis=0)).all()


@pytest.mark.parametrize(
    ("name", "hit"),
    [
        ("aau", stream.Impact(3e7, 0.3, 250, -150, 0.2, 250, time=0.4, phi1=-11)),
        ("aau", stream.Impact(1e7, 0.3, 35, -10, 0.1, 250, time=0.25, phi1=-11)),
        ("gd1", stream.Impact(3e7, 0.2, -200, -300, 0.1, 60, time=0.5, phi1=-40)),
    ],
)
def test_the_tabulated_response_moves_the_track_as_the_simulator_does(name, hit):
    model = stream.STREAMS[name]
    line = track.line_through(np.array(model.progenitor), model, model.galaxy)
    template, history = response.history_of(make_grid(model, 0.0, 1.0, fitted=True), line, response.Tracing(4200), 0)
    subhalo = np.array([hit.mass, hit.radius, hit.w_perp, hit.w_par, hit.b, hit.alpha])
    place = float(templates.place_of(np.array(hit.phi1), model))
    moved = partial(response.displacements, history, response.matrices(line, model), subhalo, hit.time)
    moves = moved(place + moved(place)[-1, 0])  # as `Comparison.impacts` relates the two places
    stars = np.array([*stream.simulate(hit, 30_000, seed=0, model=model).itercols()])

    def means(places, offsets, weights):
        counts, *sums = (np.histogram(places, 24, (0, NODES - 1), weights=weights * row)[0] for row in (1, *offsets))
        return np.array(sums) / np.maximum(counts, 1e-9), counts / counts.sum()

    full, shares = means(templates.place_of(stars[0], model), templates.offsets_from(line, stars)[0], np.ones(30_000))
    fast, fast_shares = means(
        history.tracers[0] + moves[:, 0], history.tracers[2:] + moves[:, 1:].T, history.tracers[1]
    )
    quiet, quiet_shares = means(history.tracers[0], history.tracers[2:], history.tracers[1])
    kept, widths = (shares > 0.01) & (fast_shares > 0.01), np.median(template.widths, axis=1)
    line = np.vander(np.flatnonzero(kept), 2)  # the simulator holds the progenitor still
    missed, effect = (np.linalg.lstsq(line, (each - full).T[kept] / widths)[1].sum() ** 0.5 for each in (fast, quiet))
    assert missed < 0.5 * effect
    if abs(hit.w_perp) > 100:  # a slow subhalo also stays near the stream, and changes its whole history
        gap = np.abs(2 * np.arange(24) + 1 - place) < 5
        assert np.abs(fast_shares - shares)[gap].sum() < 0.5 * np.abs(quiet_shares - shares)[gap].sum()
