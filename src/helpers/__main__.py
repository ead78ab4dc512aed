"""The commands behind ``make book`` and ``make bench``."""

import argparse
import ast
import signal
import sys
from typing import Any


def _value(text: str) -> Any:
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return text


def _overrides(text: str) -> dict[str, Any]:
    pairs = [setting.partition("=") for setting in text.split()]
    if malformed := [name for name, equals, _ in pairs if not equals]:
        raise argparse.ArgumentTypeError(f"expected name=value, not {malformed[0]!r}")
    return {name: _value(value) for name, _, value in pairs}


def _book(arguments: argparse.Namespace) -> None:
    from helpers.pipeline.build import build, with_overrides
    from helpers.pipeline.results import Run
    from helpers.pipeline.scheduler import BuildError
    from helpers.stream import plan

    # Unwind as for Ctrl-C, so that running notebooks are stopped too.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        run = Run(arguments.profile)
        jobs = with_overrides(run, plan.jobs(run, arguments.scenarios.replace(",", " ").split()), arguments.set)
        build(run, jobs, run.root / "book" / "_build" / "html")
    except (BuildError, ValueError, OSError) as error:
        sys.exit(f"\nThe book was not built. {error}")
    except KeyboardInterrupt:
        sys.exit("\nInterrupted. The same command will carry on from here.")


def _bench(_: argparse.Namespace) -> None:
    from helpers.stream import benchmark

    benchmark.main()


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m helpers", description=__doc__)
    commands = parser.add_subparsers(required=True)
    book = commands.add_parser("book", help="run the stale notebooks and render the site")
    book.add_argument("--profile", default="laptop", help="a table of data/profiles.toml")
    book.add_argument("--scenarios", default="", help="names separated by spaces; all of them by default")
    book.add_argument("--set", type=_overrides, default={}, help='notebook parameters, such as "T_a=0.3 phi_a=-6"')
    book.set_defaults(command=_book)
    commands.add_parser("bench", help="time the simulator against gala").set_defaults(command=_bench)
    arguments = parser.parse_args()
    arguments.command(arguments)


if __name__ == "__main__":
    main()
