"""One notebook: its parameters, its execution by papermill, and its page."""

import os
import re
import subprocess
import sys
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

import jupytext
import nbformat
import yaml
from nbformat import NotebookNode
from papermill.translators import PythonTranslator

from helpers.files import read_json
from helpers.pipeline.sources import digest
from helpers.progress import PROGRESS_FILE

_THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS")


def _tagged(cell: NotebookNode, tag: str) -> bool:
    return tag in cell.metadata.get("tags", ())


def _code_cells(notebook: NotebookNode) -> list[NotebookNode]:
    return [cell for cell in notebook.cells if cell.cell_type == "code" and not _tagged(cell, "injected-parameters")]


def _content(path: Path) -> list[tuple[str, str, list[str]]]:
    try:
        cells = jupytext.read(path).cells
    except (ValueError, AttributeError, nbformat.ValidationError) as error:
        raise ValueError(f"{path} is not a notebook, or is damaged") from error
    return [(cell.cell_type, cell.source.strip(), cell.metadata.get("tags", [])) for cell in cells]


@cache
def _say_once(words: str) -> None:
    print(words, flush=True)


def latest(script: Path) -> Path:
    """The script, unless an ``.ipynb`` beside it differs and was saved later. Neither is ever written to."""
    twin = script.with_suffix(".ipynb")
    if not twin.exists() or _content(twin) == _content(script):
        return script
    older, newer = sorted((twin, script), key=lambda path: path.stat().st_mtime_ns)
    _say_once(f"Using {newer}, which differs from {older.name} and was saved later")
    return newer


def defaults(source: Path) -> dict[str, str]:
    """Each parameter's value, as it is written."""
    cells = [cell for cell in _code_cells(jupytext.read(source)) if _tagged(cell, "parameters")]
    return {parameter.name: parameter.default for cell in cells for parameter in PythonTranslator.inspect(cell)}


def parameter_names(source: Path) -> set[str]:
    return set(defaults(source))


def _require_known(source: Path, parameters: Mapping[str, Any]) -> None:
    """papermill only warns about a misspelt name."""
    if unknown := parameters.keys() - parameter_names(source):
        raise ValueError(f"{source.name} has no parameter {', '.join(sorted(unknown))}")


def measured_names(source: Path) -> set[str]:
    """What its code marks for ``book/measured.md``."""
    code = "\n".join(cell.source for cell in _code_cells(jupytext.read(source)))
    return set(re.findall(r"""measured=["']([\w-]+)["']""", code))


def code_digest(source: Path) -> str:
    """A hash that edits to the prose leave alone."""
    return digest(repr([cell.source for cell in _code_cells(jupytext.read(source))]).encode())


def start(
    source: Path, parameters: Mapping[str, Any], folder: Path, cwd: Path, threads: int, lock: int | None = None
) -> subprocess.Popen[bytes]:
    """Start executing ``source`` into ``folder/executed.ipynb``. The process holds the build's ``lock`` too."""
    _require_known(source, parameters)
    folder.mkdir(parents=True, exist_ok=True)
    notebook = jupytext.read(source)
    notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3", "language": "python"}
    nbformat.write(notebook, folder / "input.ipynb")
    environment = os.environ | dict.fromkeys(_THREAD_LIMITS, str(threads))
    environment[PROGRESS_FILE] = str(folder / "progress.json")
    # Otherwise some other installation's python3 kernel can win.
    environment["JUPYTER_PATH"] = str(Path(sys.prefix) / "share" / "jupyter")
    environment["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), environment.get("PATH", "")])
    # The user's own settings and start-up scripts would change the page, and could change the results.
    environment |= {"IPYTHONDIR": str(folder / "ipython"), "MATPLOTLIBRC": os.devnull, "PYTHONSTARTUP": ""}
    environment["MPLBACKEND"] = "module://matplotlib_inline.backend_inline"
    # papermill takes braces in a notebook's path for a template.
    paths = [str(folder / name).replace("{", "{{").replace("}", "}}") for name in ("input.ipynb", "executed.ipynb")]
    command = [sys.executable, "-m", "papermill", *paths, "--no-progress-bar", "--cwd", str(cwd)]
    command += ["-y", yaml.safe_dump(dict(parameters))]
    with (folder / "log.txt").open("wb") as log:
        return subprocess.Popen(
            command, env=environment, stdin=subprocess.DEVNULL, stdout=log, stderr=log, pass_fds=[lock] if lock else []
        )


def run_here(source: Path, parameters: Mapping[str, Any]) -> None:
    """Run its code in this process, so that what it prints reaches the terminal at once."""
    _require_known(source, parameters)
    variables: dict[str, Any] = {"__name__": "__main__"}
    for number, cell in enumerate(_code_cells(jupytext.read(source)), 1):
        exec(compile(cell.source, f"<code cell {number} of {source}>", "exec"), variables)
        variables |= parameters if _tagged(cell, "parameters") else {}


def _executed_cells(folder: Path) -> list[NotebookNode]:
    executed = folder / "executed.ipynb"
    return _code_cells(nbformat.read(executed, as_version=4)) if read_json(executed) else []


def error(folder: Path) -> str:
    """What the failed cell raised, if any did."""
    raised = (out for cell in _executed_cells(folder) for out in cell.outputs if out.output_type == "error")
    return next((f"{out.ename}: {out.evalue}" for out in raised), "")


def failure(source: Path, folder: Path) -> str:
    """Which cell of ``source`` failed, and how."""
    for number, cell in enumerate(_executed_cells(folder), 1):
        if cell.metadata.get("papermill", {}).get("status") in ("failed", "running"):
            text = source.read_text()
            line = text.count("\n", 0, max(text.find(cell.source), 0)) + 1
            place = f"{source}:{line}" if source.suffix == ".py" else source
            quoted = re.sub(r"(?m)^", "    ", cell.source)
            cause = error(folder) or "The kernel died."
            log = folder / "log.txt"
            return f"code cell {number} failed, at {place}\n\n{quoted}\n\n{cause}\nThe full log is {log}"
    return f"{source} did not run; see {folder / 'log.txt'}"


def page(source: Path, folder: Path, subtitle: str = "", caveat: str = "") -> NotebookNode:
    """Today's prose around the outputs of the last execution, whose code is the same."""
    notebook, executed = jupytext.read(source), nbformat.read(folder / "executed.ipynb", as_version=4)
    for cell, done in zip(_code_cells(notebook), _code_cells(executed), strict=True):
        cell.outputs, cell.execution_count = done.outputs, done.execution_count
    # Show the parameters at the values that they ran with.
    for cell in (cell for cell in notebook.cells if _tagged(cell, "parameters")):
        for name, value in executed.metadata.papermill.parameters.items():
            assignment = f"{name} = {PythonTranslator.translate(value)}"
            cell.source = re.sub(rf"(?m)^{name} = .*?(?=  #|$)", lambda _, new=assignment: new, cell.source)  # type: ignore[misc]
    title, _, opening = notebook.cells[0].source.partition("\n")
    title += f": {subtitle}" if subtitle else ""
    warning = f"\n> **Warning.** {' '.join(caveat.split())}\n" if caveat else ""
    notebook.cells[0].source = f"{title}\n{warning}{opening}"
    notebook.metadata = nbformat.from_dict({key: executed.metadata[key] for key in ("kernelspec", "language_info")})
    return notebook
