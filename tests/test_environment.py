"""How make finds its Python and keeps its environment, in a folder whose install is already done."""

import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from helpers.pipeline.project import PROJECT

VERSION = (PROJECT / ".python-version").read_text().strip()
FAILING = "exit 127"
# Stands for a sound interpreter: it answers as this one does, but its environments come at once and install nothing.
SOUND = f"""
case "$1 $2" in
"-m venv") mkdir -p "$4"; rm -rf "$4"/* "$4/.installed"; mkdir "$4/bin"; touch "$4/pyvenv.cfg"
           cp "$0" "$4/bin/python"; cp "$0" "$4/bin/pip";;
"-m pip") echo Installing;;
"-m helpers") printf '%s\\n' "$@";;
-c*) '{sys.executable}' "$@" | grep -q . && echo "$0";;
esac
"""


def program(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


@pytest.fixture
def make(tmp_path, monkeypatch):
    """With a PATH that has no Python but those that a test puts in ``shims`` and ``more tools``."""
    for name in ("Makefile", ".python-version", "pyproject.toml"):
        shutil.copy(PROJECT / name, tmp_path)
    (tools := tmp_path / "tools").mkdir()
    for name in ("cat", "cp", "grep", "ls", "make", "mkdir", "rm", "touch"):
        (tools / name).symlink_to(shutil.which(name))
    program(tmp_path / "shims" / f"python{VERSION}", FAILING)
    monkeypatch.chdir(tmp_path)
    path = os.pathsep.join(str(tmp_path / name) for name in ("shims", "more tools", "tools"))

    def make(*words, **variables):
        environment = {"PATH": path, "HOME": str(tmp_path)} | variables
        return subprocess.run(["make", *words], env=environment, capture_output=True, text=True, check=False)

    return make


def complaint(done):
    assert done.returncode != 0
    (line,) = (line for line in done.stderr.splitlines() if not line.startswith("make"))
    return line


@pytest.mark.parametrize(
    "place",
    [f"more tools/python{VERSION}", "more tools/python3", f".pyenv/versions/{VERSION}.1/bin/python", "uv/python"],
)
def test_the_interpreter_is_found_behind_a_shim_that_fails_and_the_install_is_done_once(make, place):
    python = program(Path(place).absolute(), SOUND)
    program(Path("shims/uv"), f"echo '{Path('uv/python').absolute()}'")
    assert make("environment").stdout == f"Making .venv with {python}\nInstalling\n"
    assert make("environment").stdout == ""
    os.utime(".venv/.installed", (0, 0))
    assert make("environment").stdout == "Installing\n"


def test_with_no_interpreter_one_line_says_how_to_get_it_and_the_old_environment_stays(make):
    program(Path(".venv/pyvenv.cfg"), "")
    assert f"uv python install {VERSION}" in complaint(make("test"))
    assert "PYTHON does not name" in complaint(make("test", "PYTHON=absent"))
    assert Path(".venv/pyvenv.cfg").exists()
    assert make("environment", f"PYTHON={program(Path('mine/python'), SOUND)}").returncode == 0


def test_an_interpreter_of_another_version_is_not_taken(make):
    Path(".python-version").write_text("3.1\n")
    assert "PYTHON does not name a Python 3.1 " in complaint(make("environment", f"PYTHON={sys.executable}"))


@pytest.mark.parametrize(("name", "text"), [("python", "exit 0"), ("python", FAILING), ("pip", FAILING)])
def test_an_environment_of_another_version_or_a_broken_one_is_remade(make, name, text):
    program(Path("more tools/python3"), SOUND)
    make("environment")
    program(Path(".venv/bin", name), text)
    assert "Installing" in make("environment").stdout
    assert Path(".venv/bin", name).read_text().count(SOUND) == 1


def test_a_folder_that_is_not_our_environment_is_never_emptied(make):
    program(Path("more tools/python3"), SOUND)
    kept = [program(Path(name), "") for name in ("named/pyvenv.cfg", "conda/conda-meta/history", ".venv/notes")]
    for folder in ("named", "conda", ".venv"):
        assert "not ours to remake" in complaint(make("environment", f"VENV={folder}"))
    assert all(path.read_text() for path in kept)
    shutil.rmtree(".venv")
    Path(".venv").symlink_to("named")
    assert "not ours to remake" in complaint(make("environment"))
    assert make("environment", "VENV=new").returncode == 0


@pytest.mark.parametrize("target", ["book", "aau", "studies", "measured"])
def test_the_device_comes_from_the_command_line_alone(make, target):
    program(Path("more tools/python3"), SOUND)
    assert "--device=cuda:1 $(id)\n" in make(target, "DEVICE=cuda:1 $(id)").stdout
    assert "--device=\n" in make(target, DEVICE="eth0").stdout


def test_every_file_names_the_same_versions():
    project = tomllib.loads((PROJECT / "pyproject.toml").read_text())["project"]
    assert project["requires-python"] == f">={VERSION}"
    assert f"- python={VERSION}\n" in (PROJECT / "environment.yml").read_text()
    assert f"\nversion: {project['version']}\n" in (PROJECT / "CITATION.cff").read_text()
