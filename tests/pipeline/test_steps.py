"""A stored result is reused when nothing that decides it has changed, and only then."""

import json
import os
import shutil
import subprocess
import sys
import threading
from dataclasses import dataclass, replace
from functools import partial

import astropy.units as u
import numpy as np
import pytest
from astropy.table import Table

import helpers
from helpers import inference, stream
from helpers.pipeline import Run, recipes, sources
from helpers.pipeline.results import Result

NOTEBOOK = """
import functools
from dataclasses import dataclass
import numpy as np
from helpers import stream

SCALE, ORDER, UNUSED = 2, {"a": 1, "b": 2}, 0

@functools.cache
def inner(x, power=3):
    return x**power + 1

@dataclass(frozen=True)
class Mine(stream.Prior):
    slope: float = 1.0
    FLOOR = 4

    @property
    def steep(self):
        return self.slope > 5

def outer(shift):
    def step(prior):
        return [np.sqrt(inner(k)) * SCALE + shift for k in ORDER], stream.MOCK_AAU, stream.kick, step
    return step

function, argument = outer(7), Mine(slope=1.5)
"""


def key(function, *args, **kwargs):
    return recipes.key_of(recipes.recipe_of_call(function, *args, **kwargs))


def key_of_notebook(code):
    exec(compile(code, f"cell-{len(code)}", "exec"), names := {"__name__": "__main__"})
    return key(names["function"], names["argument"])


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")  # a worker could not import this file
    return Run()


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("= 2,", "= 2.5,"),
        ('"a": 1, "b": 2', '"b": 2, "a": 1'),
        ("power + 1", "power - 1"),
        ("power=3", "power=4"),
        ("outer(7)", "outer(8)"),
        ("np.sqrt", "np.cbrt"),
        ("MOCK_AAU", "PRIOR"),
        ("slope=1.5", "slope=1.6"),
        ("slope=1.5", "slope=1.5, b=(0, 2)"),
        ("FLOOR = 4", "FLOOR = 5"),
        ("slope > 5", "slope > 6"),
        ("Mine(slope=1.5)", "stream.Prior()"),
    ],
)
def test_a_key_follows_all_that_a_notebooks_function_uses(old, new):
    assert old in NOTEBOOK
    assert key_of_notebook(NOTEBOOK.replace(old, new)) != key_of_notebook(NOTEBOOK)


def test_a_key_ignores_the_rest_of_the_notebook_and_the_process():
    edited = "# a comment\n\n" + NOTEBOOK.replace("}, 0", "}, 1") + "inner(2), argument.span"
    script = edited + "\nfrom helpers.pipeline.recipes import *\nprint(key_of(recipe_of_call(function, argument)))"
    others = {
        subprocess.check_output([sys.executable, "-c", script], env=os.environ | {"PYTHONHASHSEED": seed}, text=True)
        for seed in "12"
    }
    assert {each.strip() for each in others} == {key_of_notebook(edited), key_of_notebook(NOTEBOOK)}
    assert len(others) == 1


def test_a_key_follows_the_content_of_its_arguments(tmp_path):
    def arguments(x):
        (path := tmp_path / "file").write_text(str(x))
        network = inference.Architecture("gaussian", (1, 2), (False,)).build(x)
        kinds = np.full(3000, x), x * u.kpc, Table({"a": [x]}), np.random.default_rng(x), {(x, 0): 1}, {x}, network
        return [key(repr, each) for each in (*kinds, path, partial(max, x), np.ma.masked_equal([1, 2], x))]

    assert arguments(1) == arguments(1)
    assert not set(arguments(1)) & set(arguments(2))
    assert (
        len({key(repr, each) for each in (np.zeros(4), np.zeros((2, 2)), np.zeros(4, int), 1 * u.pc, 1 * u.kpc)}) == 5
    )


@pytest.mark.parametrize(
    ("edited", "remade"),
    [
        ("dynamics/forces.py", [True, True, True]),
        ("stream/features/nodes.py", [True, True, True]),
        ("inference/training/soap.py", [False, True, True]),
        ("estimators/stream-flexible.safetensors", [False, False, True]),
        ("plots/streams.py", [False] * 3),
        ("halo/model/orbit.py", [False] * 3),
    ],
)
def test_an_edit_to_the_package_remakes_what_imports_it(tmp_path, monkeypatch, edited, remade):
    package = shutil.copytree(sources.PACKAGE, tmp_path / "code", ignore=shutil.ignore_patterns("__pycache__"))
    monkeypatch.setattr(sources, "PACKAGE", package)
    users = stream.Observer, stream.train, stream.forecast
    before = [key(repr, each) for each in users]
    with (package / edited).open("a") as file:
        file.write("\n# edited\n")
    if remade[-1]:
        with pytest.raises(RuntimeError, match="restart"):
            key(repr, users[-1])
    os.utime(package / edited, (0, helpers.IMPORTED_AT - 1))
    assert [key(repr, each) != old for each, old in zip(users, before, strict=True)] == remade


def test_a_step_is_computed_once_and_comes_back_whole(run):
    def make(n, folder):
        with (folder.parent / "calls").open("a") as calls:
            calls.write(f"{n} ")
        return {"prior": stream.Prior(b=(0, n)), "rows": [np.arange(n), {"x": np.float32(0.5), "y": None}]}

    first, _, again = (run.step("mine/a", make, n) for n in (2, 3, 2))
    assert (run.folder / "mine/a/calls").read_text() == "2 3 "
    for value in (first, again, Run().load("mine/a")):
        assert value["prior"] == stream.Prior(b=(0, 2))
        assert (value["rows"][0].tolist(), value["rows"][1]) == ([0, 1], {"x": 0.5, "y": None})


def test_what_cannot_be_keyed_or_stored_is_refused(run):
    @dataclass(frozen=True)
    class Hidden(stream.Prior):
        def __post_init__(self):
            super().__post_init__()
            object.__setattr__(self, "secret", 1)

    for message, arguments in {
        "cannot use a Run": (lambda: run.load("x"),),
        "cannot cover a lock": (repr, threading.Lock()),
        "cannot store the Quantity at /d": (lambda: {"d": np.ones(2) * u.kpc},),
        "cannot store the dict": (lambda: {1: 2},),
        r"Hidden\.secret would be lost": (repr, Hidden()),
    }.items():
        with pytest.raises(TypeError, match=message):
            run.step("mine", *arguments)
    with pytest.raises(ValueError, match="words joined by /"):
        run.keep("../mine", 1)
    assert Result.find(run.folder, "mine") is None


def row(scale, split, index):
    return {"x": scale * index * np.ones(2), "length": len(split)}


def test_a_dataset_is_read_in_order_and_only_a_damaged_shard_is_remade(run):
    wanted = {"a": (partial(row, 1), {"one": 7, "three": 2}), "b": (partial(row, 2), {"one": 4})}
    a, b = run.datasets(wanted, shard_size=3).values()
    assert a.read(["three", "one"], "x", sum).tolist() == [0, 2, 0, 2, 4, 6, 8, 10, 12]
    assert (b.read("one", "x")[:, 0].tolist(), b.maker) == ([0, 2, 4, 6], None)
    fewer = replace(a, sizes={"one": 4})
    assert (len(fewer.read("one", "length")), key(repr, fewer) == key(repr, a)) == (4, False)
    with pytest.raises(ValueError, match="no 'test' split; it has one, three"):
        a.read("test", "x")

    first, second, _ = sorted(a.folder.glob("one-*"))
    content, stamp = first.read_bytes(), second.stat().st_mtime_ns
    first.write_bytes(content[:100])
    with pytest.raises(FileNotFoundError):
        run.load("a")
    assert run.datasets(wanted, shard_size=3)["a"].read("one", "x", sum).tolist() == list(range(0, 14, 2))
    assert second.stat().st_mtime_ns == stamp


def test_an_error_names_the_notebook_and_the_parameters_that_cure_it(run):
    quick, name = Run("quick"), "stream/estimator/future_combined"
    quick.keep("stream/estimator/future_6d", 1)
    (later := Run("quick")).keep(name, later.load("stream/estimator/future_6d"))
    cure = r"notebooks/stream/04_diagnostics\.py with profile = '{}' and scenario = 'future_combined'"
    with pytest.raises(FileNotFoundError, match=cure.format("laptop") + ".*set profile = 'quick'"):
        run.load(name)

    quick.keep("stream/estimator/future_6d", 2)
    with pytest.raises(ValueError, match="earlier stream/estimator/future_6d.*" + cure.format("quick")):
        Run("quick").load(name)
    quick.keep("stream/estimator/future_6d", 1)
    assert Run("quick").load(name) == 1


def test_the_default_profile_is_the_one_that_was_built_last(run):
    assert run.profile == "laptop"
    for age, name in enumerate(("laptop", "quick")):
        (page := Run(name).folder / "pages/index/page.json").parent.mkdir(parents=True)
        page.touch()
        os.utime(page, (age, age))
    assert Run().profile == "quick"


def test_a_folder_of_format_1_still_opens(run):
    folder = run.folder / "halo/scores/0123456789ab"
    folder.mkdir(parents=True)
    np.savez(folder / "arrays.npz", scores=[1, 2])
    recipe = {"parameters": {}, "inputs": {}, "sources": {}}
    files = {"arrays.npz": (folder / "arrays.npz").stat().st_size}
    (folder / "result.json").write_text(json.dumps(dict(format=1, recipe=recipe, seconds=1, notes={}, files=files)))
    folder.with_name("current").symlink_to(folder.name)
    assert run.load("halo/scores")["scores"].tolist() == [1, 2]
