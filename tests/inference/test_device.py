"""The GPU's path. Most tests stand in for a device, and so run anywhere."""

import subprocess
import sys
from functools import partial

import numpy as np
import pytest
import torch
from torch.overrides import TorchFunctionMode

from helpers.inference.networks.architecture import Architecture
from helpers.inference.networks.surrogate import Surrogate, Synthesiser
from helpers.inference.training import device, loop
from helpers.inference.training.loop import Examples, train
from helpers.inference.training.schedule import Schedule
from helpers.inference.training.soap import Soap
from helpers.inference.training.spool import Spool

PERIODIC, SHAPE = (True, False), (4, 2)
OPTIONS = {"filters": (8,), "width": 24, "depth": 1, "hidden": 16, "gated": True, "origins": (None, 0), "signals": 1}
ARCHITECTURE = Architecture("chain", SHAPE, PERIODIC, OPTIONS)


def examples(n, seed):
    rng = np.random.default_rng(seed)
    cube = rng.uniform(-1, 1, (n, 2))
    return Examples(cube[:, None, None] + 0.05 * rng.normal(size=(n, 1, *SHAPE)), cube)


def test_a_step_reads_nothing_back_from_the_device():
    """torch's meta device holds no numbers, so to read one is an error, as is a tensor left on the CPU."""
    network, (features, cube) = ARCHITECTURE.build(), (torch.tensor(each).float() for each in examples(64, 0))
    optimiser = Soap(network.parameters(), 0.01, 0.0)
    steps = partial(loop._run_steps, schedule=Schedule(50, batch_size=32), seed=0)
    steps(network, optimiser, features, cube, steps=range(1), synthetic=None)  # the first finds SOAP's bases on the CPU

    network, state = ARCHITECTURE.build().to("meta"), optimiser.state_dict()
    optimiser = Soap(network.parameters(), 0.01, 0.0)
    optimiser.load_state_dict(state)
    features, cube = features.to("meta"), cube.to("meta")
    synthetic = Synthesiser(Surrogate(SHAPE, PERIODIC, width=8, depth=1), features, cube)
    assert steps(network, optimiser, features, cube, steps=range(1, 4), synthetic=synthetic).is_meta


class ElevenBits(TorchFunctionMode):
    """Rounds the operands of every matrix product as TF32 does."""

    def __torch_function__(self, function, types, args=(), kwargs=None):
        operands = {torch.nn.functional.linear: (0, 1), torch.baddbmm: (1, 2)}.get(function, ())
        args = [each.half().float() if k in operands else each for k, each in enumerate(args)]
        return function(*args, **kwargs or {})


def gain():
    history = train(ARCHITECTURE.build(), examples(8000, 0), examples(2000, 1), Schedule(300, batch_size=128))
    return max(history["validation"])


def test_mixed_precision_learns_as_much():
    with ElevenBits():
        rounded = gain()
    assert 0 < abs(rounded - gain()) < 0.1


def test_training_runs_under_a_users_own_precision_and_leaves_it():
    gpu, cpu = torch.backends.cuda.matmul, torch.backends.mkldnn.matmul
    before, gpu.fp32_precision = gpu.fp32_precision, "tf32"
    try:
        train(ARCHITECTURE.build(), examples(64, 0), examples(64, 1), Schedule(2, coarse=True))
        assert (gpu.fp32_precision, cpu.fp32_precision) == ("tf32", "none")
    finally:
        gpu.fp32_precision = before


@pytest.fixture
def choose(monkeypatch):
    """The device for a name, among GPUs with so much free memory each; None is one that fails."""

    def choose(name, *gpus):
        def free_memory(gpu):
            if gpus[gpu.index] is None:
                raise RuntimeError("CUDA error: no kernel image is available\nCompile with TORCH_USE_CUDA_DSA")
            return gpus[gpu.index]

        monkeypatch.setattr(torch.cuda, "device_count", lambda: len(gpus))
        monkeypatch.setattr(device, "_free_memory", free_memory)
        return str(device._choose.__wrapped__(name))

    return choose


def test_an_unusable_gpu_gives_way_to_the_cpu_in_one_line(choose, capsys):
    assert (choose(""), choose("", None, 5, 9, 1), choose("cpu", 5)) == ("cpu", "cuda:2", "cpu")
    assert capsys.readouterr().err == ""
    assert choose("", None) == "cpu"
    (line,) = capsys.readouterr().err.splitlines()
    assert "CPU" in line
    assert "no kernel image" in line


def test_a_named_device_is_used_or_refused(choose):
    assert (choose("cuda:0", 1, 9), choose("cuda", 1, 9)) == ("cuda:0", "cuda:1")
    for name, gpus, cause in (("cuda", (), "choose from cpu$"), ("gpu", (1,), "cuda:0$"), ("cuda", (None,), "kernel")):
        with pytest.raises(ValueError, match=cause):
            choose(name, *gpus)


def test_a_build_refuses_a_wrong_device_before_any_work(tmp_path):
    command = [sys.executable, "-m", "helpers", "book", "--profile", "quick", "--device", "abacus"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.returncode != 0
    assert "no device 'abacus'" in done.stderr
    assert "Traceback" not in done.stderr
    assert not (tmp_path / "data").exists()


def test_a_spool_comes_whole_or_in_batches_on_its_device():
    array = np.random.default_rng(0).normal(size=(5000, 2, 3)).astype(np.float16)
    spool = Spool(np.array_split(array, 3))
    assert spool.nbytes == array.nbytes
    assert (spool.whole().numpy() == array).all()
    assert spool.to(torch.device("meta"))[torch.arange(4), 1].is_meta


needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")


@needs_gpu
def test_a_gpu_learns_as_much(monkeypatch):
    assert device.best_device().type == "cuda"
    on_gpu = gain()
    monkeypatch.setenv(device.DEVICE, "cpu")
    assert on_gpu == pytest.approx(gain(), abs=0.1)


@needs_gpu
def test_examples_that_a_gpu_has_no_room_for_teach_the_same(monkeypatch):
    def learnt():
        synthesiser = partial(Synthesiser, Surrogate.seeded(0, SHAPE, PERIODIC, width=8, depth=1))
        history = train(ARCHITECTURE.build(), examples(2000, 0), examples(500, 1), Schedule(8), synthesiser=synthesiser)
        return history["validation"]

    whole = learnt()
    monkeypatch.setattr(loop, "has_room", lambda *_: False)
    monkeypatch.delattr(Spool, "whole")
    assert learnt() == pytest.approx(whole, abs=0.01)


@needs_gpu
def test_a_resumed_adamw_counts_its_steps_on_the_cpu(tmp_path):
    def interrupt(step):
        if step:
            raise KeyboardInterrupt

    sets, schedule = (examples(500, 0), examples(100, 1)), Schedule(8, "adamw", checks=2)
    with pytest.raises(KeyboardInterrupt):
        train(ARCHITECTURE.build(), *sets, schedule, 0, tmp_path / "saved.pt", interrupt)
    train(ARCHITECTURE.build(), *sets, schedule, 0, tmp_path / "saved.pt")
    states = torch.load(tmp_path / "saved.pt")["optimiser"]["state"].values()
    assert {(int(each["step"]), each["step"].is_cuda, each["exp_avg"].is_cuda) for each in states} == {(8, False, True)}
