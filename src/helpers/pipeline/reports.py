"""``make infer``: a catalogue's report and its samples, from the book's own notebook."""

import hashlib
import shutil
import subprocess
import tempfile
import time
from collections.abc import Mapping
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import platformdirs
from astropy.table import Table
from tqdm import tqdm

from helpers.files import atomic, read_json
from helpers.pipeline import markdown
from helpers.pipeline.building import notebooks
from helpers.pipeline.building.standalone import standalone
from helpers.pipeline.contents.stream_jobs import MEMBERS_NOTEBOOK
from helpers.pipeline.project import PROJECT
from helpers.stream.catalog import read_catalog
from helpers.stream.fitting.flybys import FlyBys
from helpers.stream.fitting.stars import read_stars
from helpers.stream.model.streams import AAU
from helpers.stream.shipped import load_estimator

REPORT, SAMPLES = "report.html", "samples.ecsv"
#: The version of the samples' header. One that gives none is version 1, which has no source.
FORMAT = 2


def source_of(catalog: str | Path, index: int | None) -> dict[str, Any]:
    """What the samples' header says of the stars that they came from.

    Args:
        catalog: The file of members.
        index: Which of its tables was read, or None.
    """
    with Path(catalog).open("rb") as file:
        sha256 = hashlib.file_digest(file, "sha256").hexdigest()
    return {"FORMAT": FORMAT, "SOURCE": str(Path(catalog).resolve()), "SOURCE_SHA256": sha256, "SOURCE_INDEX": index}


def _header(folder: Path) -> Mapping[str, Any]:
    return Table.read(folder / SAMPLES, format="ascii.ecsv").meta


def _is_free(folder: Path, source: Mapping[str, Any]) -> bool:
    """Whether all that a report would replace there came from the same catalogue, perhaps since moved or edited."""
    if not any((folder / name).exists() for name in (REPORT, SAMPLES)):
        return True
    try:
        same = {key for key, value in _header(folder).items() if key in source and source[key] == value}
    except OSError, ValueError:
        return False
    return "SOURCE_INDEX" in same and bool(same & {"SOURCE", "SOURCE_SHA256"})


def folder_for(catalog: Path, index: int | None, out: Path | None) -> Path:
    """``out``, or by default the first folder under reports/ that has the catalogue's name and is not another's."""
    source, name = source_of(catalog, index), catalog.name.replace(".", "-")
    if out is None:
        folders = (Path("reports", f"{name}-{number}" if number > 1 else name) for number in count(1))
        return next(folder for folder in folders if _is_free(folder, source))
    if any((out / each).exists() and (out / each).samefile(catalog) for each in (REPORT, SAMPLES)):
        raise ValueError(f"the results would overwrite the catalogue itself, {catalog}; give another OUT= (or --out)")
    if not _is_free(out, source):
        raise ValueError(
            f"{out} has a {REPORT} or a {SAMPLES} that is not known to come from {catalog}; "
            "give another OUT= (or --out), or delete them"
        )
    return out


def quick_look(stars: Table) -> str:
    """What the ``real_stream`` network makes of some ``stars`` from `read_catalog`; nothing if they are not AAU's."""
    if not np.array_equal(stars.meta["ROTATION"], AAU.rotation):
        return ""
    try:
        masses = load_estimator("real_stream").posterior(stars).sample(4000, seed=0)["mass"]
    except ValueError as refusal:
        return f"The network for AAU gives no quick look: {markdown.text(str(refusal))}."
    low, median, high = np.percentile(masses / 1e6, [16, 50, 84])
    return (
        f"A quick look by the network for AAU gives {median:.1f} ({low:.1f} to {high:.1f}) million solar masses. It "
        "assumes that there was an impact, and a slow one, so it is no detection."
    )


def _follow(process: subprocess.Popen[bytes], progress: Path) -> None:
    with tqdm(delay=1, leave=False, bar_format="Fitting, {elapsed}{postfix}") as bar:
        while process.poll() is None:
            if report := read_json(progress):
                bar.set_postfix_str("{done} of at most {total} {unit}".format_map(report), refresh=False)
            bar.update()
            time.sleep(0.5)


def write_report(
    catalog: Path,
    out: Path | None,
    columns: Mapping[str, str],
    index: int | None,
    near: list[float] | None,
    oldest: float | None,
) -> tuple[Path, str]:
    """Returns the folder and the verdict. Both files are replaced only once both are made."""
    prior = FlyBys() if oldest is None else FlyBys(oldest=oldest)
    stars = read_catalog(catalog, columns, index=index, model=None)
    read_stars(stars)  # a bad file is refused before a kernel is started
    folder_for(catalog, index, out)  # and so is a folder that is taken
    if look := quick_look(stars):
        print(look, flush=True)
    source = notebooks.latest(PROJECT / "notebooks" / MEMBERS_NOTEBOOK)
    checkpoints = platformdirs.user_cache_path("kinks-and-wakes") / "fits" / source_of(catalog, index)["SOURCE_SHA256"]
    parameters = {
        "catalog": str(catalog.absolute()),
        "columns": dict(columns),
        "index": index,
        "near": near,
        "oldest": prior.oldest,
        "samples_file": SAMPLES,
        "checkpoints": str(checkpoints),
    }
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        with notebooks.start(source, parameters, scratch, scratch, joblib.cpu_count()) as process:
            try:
                _follow(process, scratch / "progress.json")
            finally:
                process.terminate()
        if process.returncode:
            raise ValueError(notebooks.error(scratch).removeprefix("ValueError: ") or (scratch / "log.txt").read_text())
        page = standalone(notebooks.page(source, scratch, markdown.text(catalog.name)), catalog.name)
        folder = folder_for(catalog, index, out)  # another run may have taken one meanwhile
        with atomic(folder / REPORT) as report, atomic(folder / SAMPLES) as samples:
            report.write_text(page, "utf-8")
            shutil.copyfile(scratch / SAMPLES, samples)
        with suppress(OSError):  # another run of the same catalogue may still be using it
            checkpoints.rmdir()
        return folder, _header(scratch)["VERDICT"]
