"""Damage to an estimator's file, with a checksum and without."""

import json
from pathlib import Path

import numpy as np
import pytest
import safetensors.torch
from safetensors import safe_open

from helpers import halo, stream
from helpers.inference import storage

TESTS = Path(__file__).parents[1]
RELEASED = {
    "stream": (stream, TESTS / "stream/released/estimator-format-2.safetensors"),
    "halo": (halo, TESTS / "halo/released/estimator-format-1.safetensors"),
}


def test_damage_to_any_byte_is_refused(tmp_path):
    path = tmp_path / "mine.safetensors"
    storage.write_model(path, "toy", {"format": 1, "scale": 0.25}, {}, a=np.ones((2, 3)), b=np.float32(2))
    header, tensors = storage.read_model(path, "toy", 1)
    assert (header["scale"], tensors["a"].sum(), tensors["b"]) == (0.25, 6, 2)
    whole = path.read_bytes()
    for place in range(len(whole)):
        flipped = (whole[:place] + bytes([whole[place] ^ bit]) + whole[place + 1 :] for bit in (1, 128))
        for spoilt in (whole[:place], *flipped):
            path.write_bytes(spoilt)
            with pytest.raises(ValueError, match=r"mine\.safetensors"):
                storage.read_model(path, "toy", 1)


@pytest.mark.parametrize("shipped", sorted(storage.SHIPPED.glob("*.safetensors")), ids=lambda path: path.stem)
def test_a_shipped_file_has_a_checksum(shipped, tmp_path):
    kind = "halo estimator" if shipped.stem == "halo" else "stream estimator"
    storage.read_model(shipped, kind, 99)
    (path := tmp_path / shipped.name).write_bytes(shipped.read_bytes().replace(b'format\\": ', b'format\\":0', 1))
    with pytest.raises(ValueError, match="checksum does not match"):
        storage.read_model(path, kind, 99)


@pytest.mark.parametrize("part", RELEASED)
@pytest.mark.parametrize("fault", ["bad JSON", "no format", "a list", "missing", "all missing", "misshapen", "NaN"])
def test_damage_to_a_file_with_no_checksum_is_refused(part, fault, tmp_path):
    package, released = RELEASED[part]
    with safe_open(released, "pt") as file:
        ((key, text),) = file.metadata().items()
    tensors = safetensors.torch.load_file(released)
    weight = next(name for name in tensors if name.endswith(".weight"))
    text = {"bad JSON": text[:-1], "no format": text.replace("format", "formit", 1), "a list": json.dumps([1])}.get(
        fault, text
    )
    tensors = {
        "missing": {name: each for name, each in tensors.items() if name != weight},
        "all missing": {},
        "misshapen": tensors | {weight: tensors[weight][1:]},
        "NaN": tensors | {weight: tensors[weight] * np.nan},
    }.get(fault, tensors)
    safetensors.torch.save_file(tensors, path := tmp_path / "old.safetensors", {key: text})
    with pytest.raises(ValueError, match=r"old\.safetensors is damaged"):
        package.load_estimator(path)
