"""Links name real files, so that they open in JupyterLab. Here they are pointed at the site's pages instead."""

import copy
import posixpath
import re
from collections.abc import Callable
from typing import NamedTuple
from urllib.parse import quote, unquote

from nbformat import NotebookNode

# An escaped mark, code and maths are matched first, so that nothing in them is taken for a link.
_LINK = re.compile(
    r"\\.|(?P<ticks>`+).+?(?P=ticks)|\$\$.+?\$\$|\$[^$\n]+\$"
    r"|(?P<image>!?)\[(?P<text>(?:\\.|[^][\\]|\[[^][]*\])*)\]\((?!\w+:)(?P<file>[^\s()#]+)(?P<anchor>#[^\s()]*)?\)",
    re.DOTALL,
)


class Link(NamedTuple):
    """A Markdown link or image that names a file."""

    text: str
    file: str  # from the top of the project, or of the site
    anchor: str  # with its #
    image: bool

    def written_in(self, document: str) -> str:
        """As Markdown, for the file ``document``."""
        target = posixpath.relpath(self.file, posixpath.dirname(document) or ".")
        return self.to(quote(target if target.startswith("../") else f"./{target}") + self.anchor)

    def to(self, address: str) -> str:
        """As Markdown, with another ``address``."""
        return f"{'!' * self.image}[{self.text}]({address})"


def rewrite(text: str, document: str, change: Callable[[Link], str]) -> str:
    """``text``, which is from the file ``document``, with what ``change`` gives in place of each link to a file."""

    def replace(match: re.Match[str]) -> str:
        if match["file"] is None:
            return match[0]
        file = posixpath.normpath(posixpath.join(posixpath.dirname(document), unquote(match["file"])))
        return change(Link(match["text"], file, match["anchor"] or "", bool(match["image"])))

    return _LINK.sub(replace, text)


def rewrite_notebook(notebook: NotebookNode, document: str, change: Callable[[Link], str]) -> NotebookNode:
    """A copy in which the Markdown of both cells and outputs is rewritten."""
    notebook = copy.deepcopy(notebook)
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            cell.source = rewrite(cell.source, document, change)
        for data in (output.get("data", {}) for output in cell.get("outputs", ())):
            if "text/markdown" in data:
                data["text/markdown"] = rewrite(data["text/markdown"], document, change)
    return notebook
