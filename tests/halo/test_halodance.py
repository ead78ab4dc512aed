import runpy
from pathlib import Path

import h5py
import numpy as np
import pytest
from astropy.table import Table

from helpers import halo
from helpers.halo import datasets, field_stages, flow, halodance, local, summary_stages
from helpers.halo.campaign import SPLITS, Campaign
from helpers.halo.flow import FieldLikelihood
from helpers.halo.prior import Prior
from helpers.halo.summaries.basis import nfw_basis
from helpers.halo.summaries.compression import Compression, Moped
from helpers.inference.training.schedule import Schedule
from helpers.pipeline.contents import halo_jobs
from helpers.pipeline.run import Run

SNAPSHOTS = runpy.run_path(str(Path(__file__).with_name("snapshots.py")))


@pytest.fixture(scope="module")
def suite(tmp_path_factory):
    folder = tmp_path_factory.mktemp("halo dance")
    SNAPSHOTS["write_suite"](folder, 60, 6, 1500)
    return folder


def test_a_snapshot_is_centred_and_cut_to_the_milky_ways_shell(stars, tmp_path):
    path, shell = tmp_path / "Model_0" / "snapshot_100.hdf5", stars[:, :3000]
    SNAPSHOTS["write_snapshot"](path, halo.FIDUCIAL, shell, np.random.default_rng(0))
    found = halodance.read_halo(path, 0.7e12)
    assert found.shape[1] == pytest.approx(3000, abs=8)
    nearest = np.abs(found[:, :200, None] - shell[:, None]).sum(axis=0).argmin(axis=1)
    assert (np.abs(found[:, :200] - shell[:, nearest]).max(axis=1) < [0.1, 0.1, 0.1, 1, 1, 1]).all()

    with h5py.File(path, "a") as file:
        file.create_group("Parameters").attrs["UnitLength_in_cm"] = 3.0856776e24
        for kind in (1, 2, 3):
            file[f"PartType{kind}/Coordinates"][:] /= 1000
    np.testing.assert_allclose(halodance.read_halo(path, 0.7e12)[:, :50], found[:, :50], atol=1e-3)
    with pytest.raises(ValueError, match="particle IDs"):
        halodance.read_halo(path, 1.2e12)
    path.write_bytes(path.read_bytes()[:9000])
    with pytest.raises(ValueError, match="damaged"):
        halodance.read_halo(path, 0.7e12)


def test_a_real_gadget4_file_is_read_but_is_no_halodance_snapshot(reference):
    path = reference / "gadget4" / "snapshot_004.hdf5"
    (dark,) = halodance.read_particles(path, [1])
    assert dark.states.shape == (6, 32**3) and len(np.unique(dark.ids)) == 32**3
    assert dark.states[:3].max() == pytest.approx(50_000, rel=1e-3)
    # A 50 Mpc/h box holds about 0.26 of the critical density as dark matter.
    assert dark.masses.sum() / 50**3 / 2.775e11 == pytest.approx(0.26, abs=0.01)
    with pytest.raises(ValueError, match="no PartType2"):
        halodance.read_halo(path, 0.7e12)


def test_the_real_tables_give_the_runs_and_their_id_limits(reference):
    models = halodance.read_models(reference / "halodance", "isotropic")
    assert len(models) == 1848
    assert models[5].path.parts[-3:] == ("isotropic_MW_halo", "Model_5", "snapshot_100.hdf5")
    for row in Table.read(reference / "halodance" / "isotropic_snapshot_info_excerpt.csv"):
        assert halodance.last_milky_way_id(1e11 * models[row["index"]].theta[0]) == row["mw_id_limit"]
    theta = np.array([model.theta for model in models])
    prior = Prior.around(theta)
    assert prior.contains(theta).all()
    assert np.median(prior.sample(np.random.default_rng(0), (4000,))[:, 3]) == pytest.approx(0.75, abs=0.03)


def test_a_cited_id_limit():
    assert halodance.last_milky_way_id(0.857e12) == 930_000  # HaloDance's run 0


def test_a_table_as_a_spreadsheet_saves_it_reads_the_same_or_says_why_not(suite, tmp_path):
    text, path = (suite / "isotropic_sim_info.txt").read_text(), tmp_path / "isotropic_sim_info.txt"
    path.write_bytes(f"{text.upper()}\n,,,,,\n\n".replace("\n", "\r\n").encode("utf-8-sig"))
    found, clean = ([model.theta for model in halodance.read_models(each, "isotropic")] for each in (tmp_path, suite))
    np.testing.assert_array_equal(found, clean)
    for spoilt, cause in (
        (text.replace(",", ";"), "comma-separated"),
        ("", "no runs"),
        (text + "\n99,0,8,9,9,1", "units"),
    ):
        path.write_text(spoilt)
        with pytest.raises(ValueError, match=cause):
            halodance.read_models(tmp_path, "isotropic")
    path.write_text(text)
    with pytest.raises(ValueError, match="holds 0 of the files"):
        Campaign(dict.fromkeys(SPLITS, 1), halodance=str(tmp_path)).thetas("test")


def test_the_later_stages_run_on_snapshots(suite, tmp_path, monkeypatch):
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / "profiles.toml").write_text("[tiny.halo]\nlikelihood_steps = 10")
    monkeypatch.chdir(tmp_path)
    run, sizes = Run("tiny"), dict.fromkeys(SPLITS, 2) | {"training": 94, "validation": 12, "test": 12}
    datasets.store_catalogues(run, Campaign(sizes, n_stars=1000, halodance=str(suite)))
    assert datasets.load_setup(run).from_snapshots == ["training", "validation", "test", "example", "radial"]
    masses = [set(map(tuple, datasets.load_split(run, split)[0])) for split in SPLITS[:4]]
    assert sum(map(len, masses)) == len(set().union(*masses)) == 60

    field_stages.train_flow(run, flow.architecture(width=16, depth=1, steps=1), Schedule(60, checks=2))
    assert isinstance(local.star_model(run), FieldLikelihood)
    local.store_scores(run, 4000)
    local.store_realisations(run, 30, 2)
    field_stages.store_peaks(run, 1)
    assert list(field_stages.load_peaks(run)) == ["flow matching"]
    moped = Moped.measure(nfw_basis(), local.load_scored(run)).compression(30)
    score = Compression(nfw_basis(), summary_stages.store_weights(run, 30, 1, 1000)["score"])
    summary_stages.store_summaries(run, moped, score)
    assert summary_stages.load_realisations(run)["joint"].shifted.shape == (4, 2, 2, 19)

    splits = summary_stages.load_summaries(run, "moments")
    report = summary_stages.fit_likelihood(run, splits).diagnose(*splits["test"])
    assert np.corrcoef(report.truth[:, 3], report.medians[:, 3])[0, 1] > 0.9

    before = halo_jobs.fingerprint(str(suite))
    (suite / "isotropic_MW_halo" / "Model_0" / "snapshot_100.hdf5").touch()
    assert halo_jobs.fingerprint(str(suite)) != before
