"""What a notebook puts on its page: captioned figures, tables, and prose with computed numbers."""

import io
import os
from collections.abc import Iterable, Sequence
from pathlib import Path

import matplotlib.pyplot as plt
from astropy.table import Table
from IPython.display import Image, Markdown, display
from matplotlib.figure import Figure

from helpers.pipeline import markdown
from helpers.progress import PROGRESS_FILE

plt.style.use(["default", Path(__file__).parent / "plots" / "book.mplstyle"])


def is_live() -> bool:
    """Whether a reader is running the notebook, and not the build."""
    return PROGRESS_FILE not in os.environ


def show(figure: Figure, caption: str) -> None:
    """Display a figure, and close it.

    Args:
        figure: A matplotlib figure.
        caption: One paragraph of Markdown that says what to see. It is also the picture's alternative text.
    """
    # Left to IPython, the format would be whichever its configuration prefers.
    figure.savefig(picture := io.BytesIO(), format="png", bbox_inches="tight")
    display(Image(picture.getvalue(), format="png", alt=caption))
    plt.close(figure)
    say(f"*{caption}*")


def say(text: str, measured: str = "") -> None:
    """Display prose that has computed numbers in it.

    Args:
        text: Markdown. A link names a file, relative to the notebook's own.
        measured: The block of ``book/measured.md`` that ``make measured`` copies it into, written as a literal.
    """
    display(Markdown(text), metadata={"measured": measured} if measured else None)


def table(header: Sequence[str], rows: Iterable[Sequence[object]], measured: str = "") -> None:
    """Display a table.

    Args:
        header: The columns' titles.
        rows: The cells of each row, which are shown as Markdown.
        measured: As for `say`.
    """
    say(markdown.table(header, rows), measured)


def preview(rows: Table, n: int = 3) -> None:
    """Display the top of a table of numbers, with its units.

    Args:
        rows: An astropy table.
        n: How many rows to show.
    """
    header = [f"{column.name} [{column.unit}]" if str(column.unit or "") else column.name for column in rows.itercols()]
    table(header, ([f"{value:.4g}" for value in row] for row in rows[:n]))
