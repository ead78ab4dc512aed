"""The commands behind make's targets."""

import argparse
import ast
import os
import re
import shutil
import signal
import subprocess
import sys
from importlib import import_module
from pathlib import Path
from typing import Any

from helpers.inference.settings import DEVICE

_PARTS = ("stream", "halo")


def _value(text: str) -> Any:
    try:
        return ast.literal_eval(text)
    except ValueError, SyntaxError:
        return text


def _overrides(text: str) -> dict[str, Any]:
    pairs = [setting.partition("=") for setting in text.split()]
    if malformed := [name for name, equals, _ in pairs if not equals]:
        raise argparse.ArgumentTypeError(f"expected name=value, not {malformed[0]!r}")
    return {name: _value(value) for name, _, value in pairs}


def _columns(text: str) -> dict[str, str]:
    """A file's own names may have spaces and commas in them."""
    before, *words = re.split(r"(?:^|[\s,]+)(\w+)=", text.strip())
    if before:
        raise argparse.ArgumentTypeError(f"expected quantity=name, as in vr=V_helio, not {before!r}")
    return dict(zip(words[::2], words[1::2], strict=True))


def _names(text: str) -> list[str]:
    return text.replace(",", " ").split()


def _use_scheduler(address: str) -> None:
    from helpers.pipeline import cluster

    os.environ[cluster.SCHEDULER] = address
    if address:
        with cluster.connect() as client:
            print(f"Using {address}, with {len(client.nthreads())} workers so far", flush=True)


def _use_device(name: str, remote: bool) -> None:
    """Try it now, so that a fault is told once, and on the terminal. A cluster's workers try their own."""
    if name:
        os.environ[DEVICE] = name
    if name != "cpu" and not remote and (name or shutil.which("nvidia-smi")):
        # In another process, which takes torch's memory and its hold on the GPU with it.
        tried = subprocess.run(
            [sys.executable, "-m", "helpers.inference.training.device"], stdout=subprocess.PIPE, text=True
        )
        if tried.returncode:
            raise ValueError("Give another DEVICE= (or --device), such as cpu")
        if tried.stdout.strip() == "cpu":
            os.environ[DEVICE] = "cpu"


def _book(arguments: argparse.Namespace) -> None:
    from helpers.pipeline.building.builder import build, with_overrides
    from helpers.pipeline.contents import book
    from helpers.pipeline.run import Run

    run = Run(arguments.profile)
    jobs = with_overrides(run, book.jobs(run, arguments.part, arguments.scenarios, arguments.halodance), arguments.set)
    _use_scheduler(arguments.scheduler)
    _use_device(arguments.device, bool(arguments.scheduler))
    build(run, jobs, run.root / "book" / "_build" / "html")


def _studies(arguments: argparse.Namespace) -> None:
    from helpers.pipeline import studies
    from helpers.pipeline.building.builder import execute, with_overrides
    from helpers.pipeline.run import Run

    run = Run(studies.PROFILE)
    jobs = with_overrides(run, studies.jobs(run, arguments.only), arguments.set)
    _use_scheduler(arguments.scheduler)
    _use_device(arguments.device, bool(arguments.scheduler))
    execute(run, jobs)


def _report(catalog: Path, out: str = "", **options: Any) -> None:
    from helpers.pipeline.reports import REPORT, SAMPLES, write_report

    folder, verdict = write_report(catalog, Path(out).expanduser() if out else None, **options)
    print(f"{verdict}\nThe report is {folder / REPORT}, and the samples are {folder / SAMPLES}", flush=True)


def _example(arguments: argparse.Namespace) -> None:
    from helpers.stream.mock_catalog import EXAMPLE, write_mock_catalog

    if (path := arguments.path.expanduser()).exists() and not arguments.replace:
        raise ValueError(f"{path} exists; give another name, or --replace")
    write_mock_catalog(path, *EXAMPLE)
    print(f"{path} has simulated members of a stream that {EXAMPLE[0].mass / 1e6:g} million Msun hit")


def _infer(arguments: argparse.Namespace) -> None:
    if not arguments.catalog:
        raise ValueError("Name a file of members, as in: make infer CATALOG=data/example.csv")
    try:
        _report(Path(arguments.catalog).expanduser(), arguments.out, columns=arguments.columns, index=arguments.index)
    except ValueError as error:
        raise ValueError(str(error).replace(" in columns=", " in COLUMNS= (or --columns)")) from None


def _aau(arguments: argparse.Namespace) -> None:
    from helpers.pipeline.contents import stream_jobs
    from helpers.pipeline.run import Run
    from helpers.stream import aau

    catalog = stream_jobs.real_catalog(Run(arguments.profile))
    if not arguments.folder:
        aau.fetch(catalog.parent)
    aau.join(Path(arguments.folder or catalog.parent).expanduser(), catalog)
    _report(catalog, columns={}, real_aau=True)
    _book(arguments)


def _bench(arguments: argparse.Namespace) -> None:
    for part in [arguments.part] if arguments.part else _PARTS:
        import_module(f"helpers.{part}.benchmark").main()


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m helpers", description=__doc__)
    commands = parser.add_subparsers(required=True)

    book = commands.add_parser("book", help="run the stale notebooks and render the site")
    book.set_defaults(command=_book, failure="The book was not built")

    infer = commands.add_parser("infer", help="write a report and posterior samples for a catalogue of AAU members")
    infer.add_argument("catalog", help="CSV or other delimited text, ECSV, FITS, VOTable, IPAC, MRT or HDF5")
    infer.add_argument("--columns", type=_columns, default={}, help='the file\'s own names, such as "vr=V_helio"')
    infer.add_argument("--index", type=lambda text: int(text) if text else None, help="which of several tables")
    infer.add_argument("--out", default="", help="the folder to write in; by default, one under reports/")
    infer.set_defaults(command=_infer, failure="No report was written")

    example = commands.add_parser("example", help="write a simulated catalogue to try infer on")
    example.add_argument("path", type=Path, help="the CSV file to write")
    example.add_argument("--replace", action="store_true", help="write over a file of that name")
    example.set_defaults(command=_example, failure="No example was written")

    aau = commands.add_parser("aau", help="fetch the real AAU's members, report on them, and add their chapter")
    aau.add_argument("--folder", default="", help="one that has Li et al.'s files already")
    aau.set_defaults(command=_aau, failure="The real AAU's chapter was not added")

    studies = commands.add_parser("studies", help="run the long experiments, and write their results in data/studies")
    studies.add_argument("--only", type=_names, default=[], help="names separated by spaces; all of them by default")
    studies.set_defaults(command=_studies, failure="The studies did not finish")

    bench = commands.add_parser("bench", help="time the simulators against gala, and the rest of the package")
    bench.set_defaults(command=_bench, failure="The benchmarks did not finish")

    for command in (book, aau):
        command.add_argument("--profile", default="laptop", help="a table of data/profiles.toml")
        command.add_argument("--scenarios", type=_names, default=[], help="separated by spaces; the paper's by default")
        command.add_argument("--halodance", type=lambda text: text or None, help="a folder of snapshots, for Part II")
    for command in (book, aau, studies):
        command.add_argument("--set", type=_overrides, default={}, help='notebook parameters, such as "seed=1"')
        command.add_argument("--scheduler", default="", help="a Dask scheduler's address; by default, the local cores")
        command.add_argument("--device", default="", help="cpu, cuda or cuda:1; by default, a GPU if one works")
    for command in (book, aau, bench):
        command.add_argument("--part", choices=(*_PARTS, ""), default="", help="only this one; both by default")
    return parser


def main() -> None:
    arguments = _parser().parse_args()
    from helpers.pipeline.building.scheduler import BuildError

    # Unwind as for Ctrl-C, so that running notebooks are stopped too.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        arguments.command(arguments)
    except (BuildError, ValueError, OSError) as error:
        sys.exit(f"\n{arguments.failure}. {error}")
    except KeyboardInterrupt:
        sys.exit("\nInterrupted. The same command will carry on from here.")


if __name__ == "__main__":
    main()
