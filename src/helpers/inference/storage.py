"""Trained models as safetensors files, which hold arrays and JSON, and run no code."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.torch
import torch
from safetensors import SafetensorError, safe_open
from torch import Tensor

from helpers.files import atomic
from helpers.inference.networks.architecture import Architecture
from helpers.inference.networks.conditional import Network
from helpers.records import UnknownClassError

#: The folder of the estimators that come with the package.
SHIPPED = Path(__file__).parents[1] / "estimators"
_CHECKSUM = "kinks-and-wakes/sha256"


class Tensors(dict[str, Tensor]):
    """A file's tensors. They know the file, so that one that is missing or misshapen is blamed on it."""

    def __init__(self, path: str | Path, tensors: Mapping[str, Tensor]) -> None:
        super().__init__(tensors)
        self.path = path

    def __missing__(self, name: str) -> Tensor:
        raise ValueError(f"{self.path} is damaged: it has no {name}")


@contextmanager
def interpreting(path: str | Path) -> Iterator[None]:
    """Blame the file for what goes wrong in making sense of it. Without a checksum, damage shows only then."""
    try:
        yield
    except UnknownClassError as error:
        raise UnknownClassError(f"{path} cannot be opened: {error}") from None
    except (AttributeError, LookupError, RuntimeError, TypeError, ValueError) as error:
        if str(error).startswith(str(path)):
            raise
        raise ValueError(f"{path} is damaged: {type(error).__name__}: {' '.join(str(error).split())}") from error


def _header_key(kind: str) -> str:
    return f"kinks-and-wakes/{kind.replace(' ', '-')}"


def _checksum(header: str, tensors: Mapping[str, Tensor]) -> str:
    digest = hashlib.sha256(header.encode())
    for name, tensor in sorted(tensors.items()):
        array = tensor.numpy(force=True)
        digest.update(json.dumps([name, array.dtype.name, array.shape]).encode())
        digest.update(array.tobytes())
    return digest.hexdigest()


def write_model(
    path: str | Path, kind: str, header: Mapping[str, Any], networks: Mapping[str, Network], **arrays: np.ndarray
) -> None:
    """``header`` gives the file's ``format``, and whatever else it takes to build the model again."""
    tensors = {name: torch.tensor(array) for name, array in arrays.items()}
    for prefix, network in networks.items():
        tensors |= {f"{prefix}/{name}": tensor for name, tensor in network.state_dict().items()}
    tensors = {name: tensor.contiguous() for name, tensor in tensors.items()}
    text = json.dumps(header)
    metadata = {_header_key(kind): text, _CHECKSUM: _checksum(text, tensors)}
    with atomic(Path(path)) as scratch:
        scratch.write_bytes(safetensors.torch.save(tensors, metadata))


def read_model(path: str | Path, kind: str, version: int) -> tuple[dict[str, Any], Tensors]:
    """A file of any format up to ``version``."""
    if not Path(path).is_file():
        raise FileNotFoundError(
            f"there is no estimator file at {path}; `make book` saves them in data/runs/<profile>/estimators/"
        )
    try:
        with safe_open(path, framework="pt") as file:
            metadata = dict(file.metadata() or {})
            text = metadata.pop(_header_key(kind))
            tensors = Tensors(path, {name: file.get_tensor(name) for name in file.keys()})  # noqa: SIM118 - not a dict
    except (SafetensorError, KeyError) as error:
        raise ValueError(f"{path} is not a {kind}, or is damaged") from error
    with interpreting(path):
        # Releases before 0.4 stored the header alone. Any other key is the checksum's, though its name be damaged.
        if metadata and metadata.get(_CHECKSUM) != _checksum(text, tensors):
            raise ValueError(f"{path} is damaged: its checksum does not match")
        header = json.loads(text)
        if header["format"] > version:
            raise ValueError(
                f"{path} has format {header['format']}, and this release reads up to {version}; upgrade it"
            )
        if not metadata and not all(tensor.isfinite().all() for tensor in tensors.values()):
            raise ValueError(f"{path} is damaged: some of its numbers are not finite")
    return header, tensors


def restore(architecture: Architecture, tensors: Tensors, prefix: str) -> Network:
    start = f"{prefix}/"
    with interpreting(tensors.path):
        network = architecture.build()
        network.load_state_dict(
            {name.removeprefix(start): each for name, each in tensors.items() if name.startswith(start)}
        )
    return network.eval()
