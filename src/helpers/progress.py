"""Progress of a long step: a bar in a live notebook, and a line in the build's terminal."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from tqdm import tqdm

from helpers.files import write_json

#: The build names a file here, and watches it. A bar would litter the rendered page.
PROGRESS_FILE = "KINKS_PROGRESS"


@contextmanager
def progress(total: int, unit: str) -> Iterator[Callable[[int], None]]:
    """Yield a function to call with the number of units done so far."""
    if path := os.environ.get(PROGRESS_FILE):
        yield lambda done: write_json(Path(path), {"done": done, "total": total, "unit": unit})
    else:
        with tqdm(total=total, unit=f" {unit}") as bar:
            yield lambda done: bar.update(done - bar.n)
