"""Progress of a long step: a bar in a live notebook or a script, and a line in the build's terminal."""

import multiprocessing
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from tqdm import tqdm

from helpers.files import write_json

#: The build names a file here, and watches it. A bar would litter the rendered page.
PROGRESS_FILE = "KINKS_PROGRESS"
_DELAY = 1.0  # seconds, before a bar appears


@contextmanager
def progress(total: int, unit: str) -> Iterator[Callable[[int], None]]:
    """Yield a function to call with the number of units done so far.

    Args:
        total: The most units that the work may take.
        unit: What is counted, in the plural.
    """
    if multiprocessing.current_process().name.startswith("LokyProcess"):
        yield lambda done: None  # the process that shares out joblib's tasks reports on them
    elif path := os.environ.get(PROGRESS_FILE):
        yield lambda done: write_json(Path(path), {"done": done, "total": total, "unit": unit})
    else:
        # Jupyter paints stderr red.
        file = sys.stdout if "ipykernel" in sys.modules else sys.stderr
        with tqdm(total=total, unit=f" {unit}", file=file, delay=_DELAY, position=0) as bar:
            yield lambda done: bar.update(done - bar.n)
            bar.total = bar.n  # work that stopped early has finished too
