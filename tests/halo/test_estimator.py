from dataclasses import dataclass, replace
from pathlib import Path

import astropy.units as u
import numpy as np
import pytest
from astropy.table import Table

from helpers import halo, stream
from helpers.halo import estimator as module
from helpers.halo.model import frame
from helpers.halo.model.simulator import COLUMNS, read_stars
from helpers.inference.diagnostics import evaluate

RELEASED = Path(__file__).parent / "released"


def as_table(stars):
    return Table(list(stars), names=list(COLUMNS))


def test_the_documented_calls_recover_the_galaxy(estimator, catalogue):
    posterior = estimator.posterior(catalogue)
    samples = posterior.sample(4000, seed=0)
    assert samples["mw_mass"].unit == u.Msun
    assert len(samples) == 4000 <= samples.meta["N_EFF"]
    assert (samples == posterior.sample(4000, seed=0)).all()
    for name, most in (("mw_mass", 1.9e10), ("lmc_mass", 1e10), ("concentration", 0.8), ("flattening", 0.011)):
        assert abs(samples[name].mean() - getattr(halo.FIDUCIAL, name)) < 3.5 * samples[name].std() < 3.5 * most
    assert posterior.log_prob(halo.FIDUCIAL) > posterior.log_prob(replace(halo.FIDUCIAL, mw_mass=9e11)) + 50
    assert posterior.log_prob(replace(halo.FIDUCIAL, mw_mass=2.5e12)) == -np.inf


@pytest.mark.parametrize("n_stars", [1000, 5000, 10_000])
def test_the_shipped_estimator_suits_todays_simulator(estimator, n_stars):
    """Fails if the simulator or the basis changes under it."""
    rng = np.random.default_rng(n_stars)
    theta = estimator.prior.sample(rng, (50,))
    verdicts = [estimator.assess(read_stars(halo.simulate(halo.Galaxy.from_theta(t), n_stars, rng))) for t in theta]
    assert sum(bool(problems) for _, problems in verdicts) <= 2  # at 1%, three come once in 70 tries
    report = evaluate((posterior.density for posterior, _ in verdicts), theta, 200, seed=0)
    pulls = (report.medians - theta) / report.widths
    assert 0.8 < np.sqrt(np.mean(pulls**2)) < 1.2
    assert np.abs(pulls.mean(axis=0)).max() < 0.5


def test_stars_outside_the_shell_and_other_units_change_nothing(estimator, catalogue):
    stars = read_stars(catalogue)
    padded = Table(list(np.hstack([stars, stars[:, :900] / 5])), names=list(COLUMNS), units=COLUMNS)
    padded["y"] = padded["y"].to("pc")
    found = [estimator.posterior(table).log_prob(halo.FIDUCIAL) for table in (catalogue, padded)]
    assert found[0] == pytest.approx(found[1], abs=1e-3)


def noisy(stars, rng):
    """Proper motions good to 0.1 mas/yr."""
    kicks = np.array([[0], [1], [1]]) * 0.1 * 4.74 * frame.radii(stars) * rng.normal(size=(3, stars.shape[1]))
    return np.vstack([stars[:3], stars[3:] + (frame.spherical_axes(stars) * kicks[:, None]).sum(axis=0)])


def with_outlier(stars, _):
    stars = stars.copy()
    stars[3, 0] = 1800
    return stars


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda s, _: s[:, s[2] > 0], "whole sky"),
        (lambda s, _: s[:, np.abs(s[2]) > 0.08 * frame.radii(s)], "Galactic plane"),
        (lambda s, _: s[:, s[0] < 0.8 * frame.radii(s)], "whole sky"),
        (lambda s, rng: s[:, rng.random(s.shape[1]) < (30 / frame.radii(s)) ** 1.0], "dark matter's profile"),
        (noisy, "measurement errors"),
        (lambda s, rng: s + np.repeat([0, 25], 3)[:, None] * rng.normal(size=s.shape), "too fast to be bound"),
        (lambda s, _: s - np.array([[0, 0, 0, 12, 245, 7]]).T, "Sun's motion"),
        (with_outlier, "1,8.. km/s"),
        (lambda s, _: s * np.repeat([1000, 1], 3)[:, None], "in kpc"),
        (lambda s, _: s[:, :96], "96 of the 96"),
        (lambda s, _: s[:, :0], "0 of the 0"),
        (lambda s, _: np.tile(s, 3), "random subset"),
    ],
)
def test_a_catalogue_that_breaks_an_assumption_is_told_which(estimator, stars, spoil, cause):
    with pytest.raises(ValueError, match=rf"\n- [^\n]*{cause}"):
        estimator.posterior(as_table(spoil(stars[:, :7000].astype(float), np.random.default_rng(0))))


def test_stated_errors_are_refused_unless_negligible(estimator, catalogue):
    table = catalogue.copy()
    table["vx_error"] = 2.0
    assert np.isfinite(estimator.posterior(table).log_prob(halo.FIDUCIAL))
    table["vx_error"] = 20.0
    with pytest.raises(ValueError, match="vx_error is 20"):
        estimator.posterior(table)


def test_real_k_giants_are_refused_with_each_cause(estimator, reference):
    with pytest.raises(ValueError, match=r"(?s)errors in proper motion.*whole sky.*profile"):
        estimator.posterior(as_table(np.loadtxt(reference / "catalogs" / "segue_k_giants.txt", skiprows=1).T[:6]))


def test_a_live_halo_with_its_lmc_elsewhere_is_refused(estimator, reference):
    stars = frame.within(np.loadtxt(reference / "catalogs" / "live_nbody_mock.txt", skiprows=1).T[:6])
    with pytest.raises(ValueError, match="unlike the estimator's simulations"):
        estimator.posterior(as_table(stars[:, :5000]))


def test_a_saved_estimator_gives_the_same_answers(estimator, catalogue, tmp_path):
    estimator.save(tmp_path / "own.safetensors")
    samples = [
        e.posterior(catalogue).sample(50, 0) for e in (estimator, halo.load_estimator(tmp_path / "own.safetensors"))
    ]
    assert (samples[0] == samples[1]).all()


def test_other_files_are_refused(estimator, tmp_path, monkeypatch):
    path = tmp_path / "own.safetensors"
    with pytest.raises(FileNotFoundError, match="no estimator file"):
        halo.load_estimator(path)
    with pytest.raises(ValueError, match="not a stream estimator"):
        stream.load_estimator(module.SHIPPED)
    path.write_bytes(module.SHIPPED.read_bytes()[:5000])
    with pytest.raises(ValueError, match="damaged"):
        halo.load_estimator(path)
    with monkeypatch.context() as patch:
        patch.setattr(module, "FORMAT", 99)
        estimator.save(path)
    with pytest.raises(ValueError, match="format 99"):
        halo.load_estimator(path)


@dataclass(frozen=True)
class Oblate(halo.Prior):
    roundest: float = 1.0

    def contains(self, theta):
        return super().contains(theta) & (theta[..., 3] <= self.roundest)


class Cored(halo.Basis):
    def pair(self, r):
        return super().pair(r + 1)


def test_a_users_classes_are_saved_as_they_are_or_refused(estimator, tmp_path):
    prior = Oblate(**halo.first_infall_prior().as_fields(), roundest=0.9).with_anisotropy()
    own = replace(
        estimator,
        compression=replace(estimator.compression, basis=Cored(5, 30), shells=(2, 3)),
        likelihood=replace(estimator.likelihood, prior=prior),
        checks=replace(estimator.checks, prior=prior),
    )
    own.save(path := tmp_path / "own.safetensors")
    opened = halo.load_estimator(path)
    assert (type(opened.prior), opened.prior.roundest, opened.likelihood.prior) == (Oblate, 0.9, prior)
    assert (opened.compression.basis, opened.compression.shells) == (Cored(5, 30), (2, 3))

    class Lenient(halo.Checks):
        pass

    with pytest.raises(TypeError, match="a Lenient cannot be saved"):
        replace(estimator, checks=Lenient(**vars(estimator.checks))).save(path)


@pytest.mark.parametrize("version", range(1, module.FORMAT + 1))
def test_a_file_of_each_format_still_gives_its_answer(version):
    """A tiny estimator, and what it made of fixed stars when it was saved."""
    saved = halo.load_estimator(RELEASED / f"estimator-format-{version}.safetensors")
    stars = np.sin(np.arange(600.0) ** 2).reshape(6, 100) * 12 + np.repeat([35, 20], 3)[:, None]
    summaries, expected = saved.compression(stars), saved.provenance["check"]
    np.testing.assert_allclose(summaries, expected["summaries"], rtol=1e-6)
    assert saved.likelihood(summaries, halo.FIDUCIAL.theta[None])[0] == pytest.approx(
        expected["log_likelihood"], rel=1e-4
    )
