"""Replacing and deleting what a build made, and nothing that the user keeps beside it.

It needs only the standard library, so that `make clean` installs nothing.
"""

import re
import shutil
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

#: In a site: a hash of all that it was made from, and the names of its files.
STAMP, _LISTING = ".stamp.json", ".files.txt"
_SPHINX = re.compile(r"_\w+/.*|\.buildinfo|objects\.inv|searchindex\.js|(index|genindex|py-modindex|search)\.html")
_KEY = "[0-9a-f]" * 12


def _files(folder: Path) -> set[str]:
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*") if not path.is_dir()}


def _made(site: Path) -> set[str]:
    """The files in ``site`` that a build put there."""
    files = _files(site)
    if _LISTING in files:
        return files & {_LISTING, STAMP, *(site / _LISTING).read_text("utf-8", "replace").splitlines()}
    if STAMP not in files:
        return set()
    # Releases before 0.4 kept no listing.
    pages = {Path(name).with_suffix(".html").as_posix() for name in _files(site / "_sources")}
    return {name for name in files if name in {STAMP, *pages} or _SPHINX.fullmatch(name)}


def _prune(folders: Iterable[Path]) -> None:
    """Remove those that are empty, the deepest first."""
    for folder in sorted(set(folders), reverse=True):
        with suppress(OSError):
            folder.rmdir()


def _delete(site: Path, names: set[str]) -> None:
    # The listing goes last, so that an interrupted deletion can be finished.
    for name in sorted(names, key=lambda name: (name == _LISTING, name == STAMP)):
        (site / name).unlink(missing_ok=True)
    _prune(site / parent for name in names for parent in Path(name).parents[:-1])


def require_room(site: Path, names: Iterable[str] = ("index.html",)) -> None:
    """Refuse if any of these names is taken by a file of the user's."""
    if taken := (_files(site) - _made(site)).intersection(names):
        raise FileExistsError(
            f"{site} holds a {min(taken)} that this book did not make. Move it away, or build in another folder."
        )


def replace_site(site: Path, rendered: Path) -> None:
    """Move the ``rendered`` site into place. Its stamp arrives last, so that half a site is not taken for a whole."""
    new, old = _files(rendered), _made(site) - {_LISTING}
    require_room(site, new)

    def move(name: str) -> None:
        (site / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.move(rendered / name, site / name)

    def list_as_ours(names: set[str]) -> None:
        (rendered / _LISTING).write_text("".join(f"{name}\n" for name in sorted(names)), "utf-8")
        move(_LISTING)

    list_as_ours(old | new)
    (site / STAMP).unlink(missing_ok=True)
    for name in new - {STAMP}:
        move(name)
    _delete(site, old - new)
    list_as_ours(new)
    move(STAMP)


def delete_site(site: Path) -> None:
    _delete(site, _made(site))
    _prune([site, site.parent])


def delete_results(runs: Path) -> None:
    """Every key's folder and the links to them, the executed notebooks, and any site that was left half rendered."""
    keys = [path for part in ("stream", "own", "halo", "studies") for path in runs.glob(f"*/{part}/**/{_KEY}/")]
    links = [*(key.with_name("current") for key in keys), *runs.glob("*/**/estimators/*")]
    for link in links:
        if link.is_symlink() and any(re.fullmatch(_KEY, name) for name in link.readlink().parts):
            link.unlink()
    marks = [*runs.glob("*/pages/*/input.ipynb"), *runs.glob("*/site/book/_toc.yml")]
    for folder in (*keys, *(mark.parent for mark in marks)):
        shutil.rmtree(folder)
    if (runs / "lock").is_file() and not (runs / "lock").stat().st_size:
        (runs / "lock").unlink()
    _prune([runs, *runs.rglob("*/")])


if __name__ == "__main__":
    {"site": delete_site, "results": delete_results}[sys.argv[1]](Path(sys.argv[2]))
