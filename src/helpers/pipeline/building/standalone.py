"""An executed notebook as one HTML file, which has no code and needs nothing else."""

import html
from collections.abc import Iterator

from markdown_it import MarkdownIt
from nbformat import NotebookNode

from helpers.pipeline.building import links

_MARKDOWN = MarkdownIt("commonmark", {"html": False}).enable("table")
_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; max-width: 50rem; margin: 2rem auto; padding: 0 1rem; color: #222;
       background: white; overflow-wrap: anywhere }
img { display: block; max-width: 100%; margin: 1.5rem auto 0 }
table { border-collapse: collapse; display: block; margin: 1.5rem 0; overflow-x: auto; font-size: 0.9em;
        overflow-wrap: normal }
th, td { padding: 0.25rem 0.75rem; border-bottom: 1px solid #ddd; text-align: left }
"""


def _blocks(notebook: NotebookNode) -> Iterator[str]:
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            yield _MARKDOWN.render(cell.source)
        for output in cell.get("outputs", ()):
            data = output.get("data", {})
            if "image/png" in data:
                caption = html.escape(output.metadata["image/png"]["alt"])
                yield f'<img alt="{caption}" src="data:image/png;base64,{data["image/png"].strip()}">\n'
            elif "text/markdown" in data:
                yield _MARKDOWN.render(data["text/markdown"])


def standalone(notebook: NotebookNode, title: str) -> str:
    """Its prose must be plain Markdown, with no roles and no maths. Links to the book's files become plain text."""
    notebook = links.rewrite_notebook(notebook, "", lambda link: link.text)
    return (
        '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f"<title>{html.escape(title)}</title>\n<style>{_STYLE}</style>\n{''.join(_blocks(notebook))}</html>\n"
    )
