"""Examples that stay on disk while a network trains on them."""

import math
import os
import tempfile
import weakref
from collections.abc import Iterable
from pathlib import Path
from typing import Self

import numpy as np
import torch
from torch import Tensor

_CHUNK = 4096  # simulations


class Spool:
    """An array (simulations, draws, ...), of which ``spool[rows, draws]`` reads a batch.

    Its file has no name, so it goes with the process however that ends. Rows are read and not mapped, since mapped
    pages count as the process's own memory.
    """

    def __init__(self, chunks: Iterable[np.ndarray], folder: Path | None = None) -> None:
        self.device = torch.device("cpu")
        self.folder, self._file, size = folder, tempfile.TemporaryFile(dir=folder), 0  # noqa: SIM115 - closed below
        weakref.finalize(self, self._file.close)
        for chunk in chunks:
            if not np.isfinite(chunk).all():
                raise ValueError("the examples hold NaN or infinity")
            self._file.write(chunk.tobytes())
            size += len(chunk)
        self._file.flush()
        self.shape, self._dtype, self._item = (size, *chunk.shape[1:]), chunk.dtype, chunk[0, 0].nbytes

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self._dtype.itemsize

    def to(self, device: torch.device) -> Self:
        """From now on, its batches are sent to ``device``."""
        self.device = device
        return self

    def __getitem__(self, index: tuple[Tensor, Tensor | int]) -> Tensor:
        starts, file = ((index[0] * self.shape[1] + index[1]) * self._item).tolist(), self._file.fileno()
        content = bytearray().join([os.pread(file, self._item, start) for start in starts])
        return torch.from_numpy(np.frombuffer(content, self._dtype).reshape(len(starts), *self.shape[2:])).to(
            self.device
        )

    def whole(self) -> Tensor:
        """All of it on the device, sent in parts so that the host never holds it."""
        self._file.seek(0)
        whole = torch.empty(self.shape, dtype=getattr(torch, self._dtype.name), device=self.device)
        for part in whole.split(_CHUNK):
            part.copy_(torch.from_numpy(np.fromfile(self._file, self._dtype, part.numel())).view_as(part))
        return whole
