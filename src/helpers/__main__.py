"""The command line behind make's targets."""

import argparse
import ast
import re
import signal
import sys
from pathlib import Path
from typing import Any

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


def _stretch(text: str) -> list[float] | None:
    if not (ends := [float(each) for each in _names(text)]):
        return None
    if len(ends) != 2 or not ends[0] < ends[1]:
        raise argparse.ArgumentTypeError(f'expected a rising range of phi1, as in "-45 -30", not {text!r}')
    return ends


def _gyr(text: str) -> float | None:
    try:
        return float(text) if text else None
    except ValueError:
        raise argparse.ArgumentTypeError(f"expected a number of Gyr, as in 1, not {text!r}") from None


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m helpers", description=__doc__)
    commands = parser.add_subparsers(required=True)

    book = commands.add_parser("book", help="run the stale notebooks and render the site")
    book.set_defaults(command="book", failure="The book was not built")

    infer = commands.add_parser("infer", help="write a report and posterior samples for a stream's members")
    infer.add_argument("catalog", help="CSV or other delimited text, ECSV, FITS, VOTable, IPAC, MRT or HDF5")
    infer.add_argument("--columns", type=_columns, default={}, help='the file\'s own names, such as "vr=V_helio"')
    infer.add_argument("--index", type=lambda text: int(text) if text else None, help="which of several tables")
    infer.add_argument("--near", type=_stretch, help='a range of phi1 to search in finer detail, such as "-45 -30"')
    infer.add_argument("--oldest", type=_gyr, help="how many Gyr back to search; by default 2, which is the most")
    infer.add_argument("--out", default="", help="the folder to write in; by default, one under reports/")
    infer.set_defaults(command="infer", failure="No report was written")

    example = commands.add_parser("example", help="write a simulated catalogue to try infer on")
    example.add_argument("path", type=Path, help="the CSV file to write")
    example.add_argument("--replace", action="store_true", help="write over a file of that name")
    example.set_defaults(command="example", failure="No example was written")

    aau = commands.add_parser("aau", help="fetch the real AAU's members, report on them, and build the book")
    aau.add_argument("--folder", default="", help="one that has Li et al.'s files already")
    aau.set_defaults(command="aau", failure="The real AAU's report or the book was not made")

    studies = commands.add_parser("studies", help="run the long experiments, and write their results in data/studies")
    studies.add_argument("--only", type=_names, default=[], help="names separated by spaces; all of them by default")
    studies.set_defaults(command="run_studies", failure="The studies did not finish")

    bench = commands.add_parser("bench", help="time the simulators against gala, and the rest of the package")
    bench.set_defaults(command="bench", failure="The benchmarks did not finish")

    measured = commands.add_parser("measured", help="write the tables of book/measured.md, from the full profile")
    measured.add_argument("--tables", type=_names, default=[], help="names separated by spaces; all by default")
    measured.set_defaults(command="measured", failure="Not every table was written")

    ship = commands.add_parser("ship", help="put the full profile's estimators into the package")
    ship.add_argument("names", nargs="*", help='scenarios, or "halo"; by default, all that it has trained')
    ship.set_defaults(command="ship", failure="Shipping did not finish")

    for command in (book, aau):
        command.add_argument("--profile", default="laptop", help="a table of data/profiles.toml")
        command.add_argument("--scenarios", type=_names, default=[], help="separated by spaces; the paper's by default")
        command.add_argument("--halodance", type=lambda text: text or None, help="a folder of snapshots, for Part II")
    for command in (book, aau, studies):
        command.add_argument(
            "--set", dest="overrides", type=_overrides, default={}, help='notebook parameters, such as "seed=1"'
        )
    for command in (book, aau, studies, measured):
        command.add_argument("--scheduler", default="", help="a Dask scheduler's address; by default, the local cores")
        command.add_argument("--device", default="", help="cpu, cuda or cuda:1; by default, a GPU if one works")
    for command in (book, aau, bench):
        command.add_argument("--part", choices=(*_PARTS, ""), default="", help="only this one; both by default")
    return parser


def main() -> None:
    arguments = vars(_parser().parse_args())
    command, failure = arguments.pop("command"), arguments.pop("failure")
    from helpers.pipeline import commands  # only now, so that --help comes at once
    from helpers.pipeline.building.scheduler import BuildError

    # Unwind as for Ctrl-C, so that running notebooks are stopped too.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        getattr(commands, command)(**arguments)
    except (BuildError, ValueError, OSError) as error:
        sys.exit(f"\n{failure}. {error}")
    except KeyboardInterrupt:
        sys.exit("\nInterrupted. The same command will carry on from here.")


if __name__ == "__main__":
    main()
