"""`python -m helpers ship` and `bench`, in a toy project."""

import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from helpers import halo, stream
from helpers.halo import estimator as halo_estimator
from helpers.pipeline import Run, commands
from helpers.stream import shipped


@pytest.fixture
def package(tmp_path, monkeypatch):
    """A copy of the shipped estimators, which takes their place."""
    folder = shutil.copytree(shipped.SHIPPED, tmp_path / "estimators")
    monkeypatch.setattr(shipped, "SHIPPED", folder)
    monkeypatch.setattr(halo_estimator, "SHIPPED", folder / "halo.safetensors")
    monkeypatch.chdir(tmp_path)
    return folder


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def train(name, **changes):
    """Stands in for the full profile's training."""
    Run("full").step(f"stream/estimator/{name}", lambda: replace(stream.load_estimator(name), **changes))


def test_by_default_all_that_was_trained_is_shipped(package, capsys):
    with pytest.raises(ValueError, match="trained none yet"):
        commands.ship([])
    train("ideal_2d", power=0.5)
    Run("full").step("halo/estimator", halo.load_estimator)
    (package / "halo.safetensors").unlink()
    commands.ship([])
    assert capsys.readouterr().out == "Shipped ideal_2d\nShipped halo\n"
    assert stream.load_estimator("ideal_2d").power == 0.5
    assert halo.load_estimator().n_stars


def test_a_product_and_its_parts_are_shipped_together_or_not_at_all(package):
    before = contents(package)
    for name in ("future_2d", "future_6d"):
        train(name)
    with pytest.raises(FileNotFoundError, match="no stream/estimator/future_combined yet"):
        commands.ship(["future_6d"])
    with pytest.raises(ValueError, match="Unknown estimator future_7d"):
        commands.ship(["future_7d"])
    assert contents(package) == before

    train("future_combined", power=0.5)
    commands.ship(["future_6d"])
    assert (combined := stream.load_estimator("future_combined")).power == 0.5 and len(combined.members) == 2


def test_bench_prints_from_the_study_and_stores_nothing(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    study = '# %% tags=["parameters"]\nparts = ["stream", "halo"]\nstore = True\n\n# %%\nprint(parts, store)\n'
    for name, text in {
        "data/profiles.toml": "[full]",
        "book/_toc.yml": "",
        "notebooks/studies/speed.py": study,
    }.items():
        Path(name).parent.mkdir(parents=True)
        Path(name).write_text(text)
    commands.bench("")
    commands.bench("halo")
    assert capsys.readouterr().out == "['stream', 'halo'] False\n['halo'] False\n"
