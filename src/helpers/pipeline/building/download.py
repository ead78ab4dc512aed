"""A page as a notebook to download, which reads well in any Jupyter, away from the site's files."""

import base64
import mimetypes
import re
from pathlib import Path

import nbformat
from nbformat import NotebookNode

from helpers.pipeline.building import links

_FOLDED = {"hide-input", "remove-input", "hide-cell", "remove-cell"}


def downloadable(page: NotebookNode, name: str, book: Path) -> NotebookNode:
    """``page`` is the file ``name`` in ``book``. Its links go to the site's HTML, and its images travel inside it.

    The links stay relative, since only the browser knows the site's address: ``_static/download.js`` adds it.
    """
    attachments = {}

    def change(link: links.Link) -> str:
        file = book / link.file
        if link.image:
            content = base64.b64encode(file.read_bytes()).decode()
            attachments[file.name] = {mimetypes.guess_file_type(file)[0]: content}
            return link.to(f"attachment:{file.name}")
        published, is_page = re.subn(r"\.(md|ipynb)$", ".html", link.file)
        return link._replace(file=published).written_in(name) if is_page else link.text

    notebook = links.rewrite_notebook(page, name, change)
    for cell in notebook.cells:
        if own := {key: each for key, each in attachments.items() if f"(attachment:{key})" in cell.source}:
            cell.attachments = nbformat.from_dict(own)
        if _FOLDED.intersection(cell.metadata.get("tags", ())):
            cell.metadata.jupyter = {"source_hidden": True}
    return notebook
