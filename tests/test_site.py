"""The built site, in a real browser."""

from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from playwright.sync_api import sync_playwright

from helpers.pipeline.building.api import NAMESPACES, public_names

SITE = Path(__file__).parents[1] / "book" / "_build" / "html"

pytestmark = pytest.mark.skipif(not SITE.exists(), reason="there is no site yet: run make book")

INSPECT = """() => ({
    maths: document.querySelectorAll('article .math').length,
    unrendered: document.querySelectorAll('article .math:not(:has(mjx-container))').length,
    errors: document.querySelectorAll('mjx-merror, .output.stderr, .output.traceback').length,
    images: [...document.images].filter(image => !image.naturalWidth).map(image => image.src),
    links: [...document.links].map(link => link.href),
    ids: [...document.querySelectorAll('[id]')].map(each => each.id),
    text: document.querySelector('article').innerText,
    overflow: document.documentElement.scrollWidth - innerWidth,
})"""


def test_every_page_renders_offline_on_a_phone(serve, chromium):
    address = serve(SITE)
    names = [path.relative_to(SITE).as_posix() for path in SITE.rglob("*.html")]
    pages, failed = {}, []
    with sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=chromium).new_page(viewport={"width": 390, "height": 800})
        tab.route(
            lambda url: not url.startswith(address), lambda route: (failed.append(route.request.url), route.abort())
        )
        tab.on("response", lambda response: response.ok or response.status == 304 or failed.append(response.url))
        for name in (name for name in names if not name.startswith(("_", "search", "genindex"))):
            tab.goto(address + name)
            tab.evaluate("window.MathJax?.startup?.promise")
            pages[name] = tab.evaluate(INSPECT)

    assert not failed
    assert sum(page["maths"] for page in pages.values()) > 50
    for name, page in pages.items():
        assert (page["unrendered"], page["errors"], page["images"]) == (0, 0, []), name
        assert "{glue" not in page["text"], name
        assert page["overflow"] <= 0, name
        for link in (urlsplit(link) for link in page["links"] if link.startswith(address)):
            target = unquote(link.path[1:])
            assert (SITE / target).is_file(), (name, target)
            assert not link.fragment or unquote(link.fragment) in pages[target]["ids"], (name, link)


@pytest.mark.parametrize("namespace", NAMESPACES)
def test_every_public_name_is_on_its_page(namespace):
    page = (SITE / "api" / f"{namespace}.html").read_text()
    assert not [name for name in public_names(namespace) if f'id="helpers.{namespace}.{name}"' not in page]
