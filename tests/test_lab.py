"""A notebook in a real JupyterLab, started as `make lab` starts it, in a real browser."""

import json
import os
import shutil
import subprocess
import sys
import time
from contextlib import suppress

import pytest
from playwright.sync_api import TimeoutError as Impatient
from playwright.sync_api import expect, sync_playwright

from helpers.pipeline.project import PROJECT

PATIENCE = 120_000  # ms
NOTEBOOK = """# %% [markdown]
# # Front
#
# ![A fly-by](../book/flyby.gif)
#
# Read [the method](../book/method.md#the-prior), after [Li et al. 2021](https://example.org).

# %% tags=["parameters"]
steps = 96

# %%
import time

from helpers import page
from helpers.progress import progress


def train():
    with progress(100, "steps") as report:
        time.sleep(1.2)
        report(steps)


train()

# %% tags=["remove-input"]
page.say(f"After {steps} steps, go on to [the next](one/01_next.py).")
"""
FILES = {
    "notebooks/index.py": NOTEBOOK,
    "notebooks/one/01_next.py": "# %% [markdown]\n# # The next chapter\n",
    "book/method.md": "# Method\n\n## The prior\n",
    # Another kernel of the user's must neither win nor make JupyterLab ask.
    "home/data/kernels/another/kernel.json": '{"argv": ["false"], "language": "python", "display_name": "Another"}',
}


@pytest.fixture
def lab(tmp_path, chromium):
    for name, text in FILES.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    shutil.copytree(PROJECT / ".jupyter", tmp_path / ".jupyter")
    for name in ("pyproject.toml", "book/flyby.gif"):
        shutil.copy(PROJECT / name, tmp_path / name)
    home = {f"JUPYTER_{name.upper()}_DIR": str(tmp_path / "home" / name) for name in ("config", "data", "runtime")}
    (recipe,) = (line for line in (PROJECT / "Makefile").read_text().splitlines() if "jupyterlab" in line)
    command = [sys.executable, *recipe.split()[1:], "--no-browser", "--ip=127.0.0.1", "--port=0"]
    with subprocess.Popen(command, cwd=tmp_path, env=os.environ | home) as server, sync_playwright() as playwright:
        try:
            while not list(tmp_path.glob("home/runtime/jpserver-*-open.html")):
                assert server.poll() is None
                time.sleep(0.2)
            found = json.loads((tmp_path / f"home/runtime/jpserver-{server.pid}.json").read_text())
            tab = playwright.chromium.launch(executable_path=chromium).new_page(
                viewport={"width": 1200, "height": 1600}
            )
            tab.set_default_timeout(PATIENCE)
            expect.set_options(timeout=PATIENCE)
            tab.route(lambda url: not url.startswith(found["url"]), lambda route: route.abort())
            tab.goto(f"{found['url']}?token={found['token']}")
            yield tab
        finally:
            server.terminate()


def save(tab):
    """A busy JupyterLab can miss the keys, so press until it answers."""

    def is_save(response):
        return response.request.method == "PUT" and "contents/notebooks/index.py" in response.url

    for _ in range(20):
        with suppress(Impatient):
            with tab.expect_response(is_save, timeout=5_000):
                tab.keyboard.press("Control+s")
            return
    pytest.fail("Ctrl+S saved nothing")


def test_a_notebook_opens_runs_saves_and_links(lab, tmp_path):
    script, notebook = tmp_path / "notebooks/index.py", lab.locator(".jp-Notebook")
    expect(lab.locator(".jp-StatusBar-Left")).to_contain_text("Python 3 (ipykernel) | Idle")
    expect(lab.locator(".jp-Dialog")).to_have_count(0)
    expect(lab.locator(".jp-DirListing-itemText").first).to_have_text("one")
    lab.wait_for_function("document.querySelector('img[alt=\"A fly-by\"]')?.naturalWidth")
    notebook.get_by_role("heading", name="Front").click()
    save(lab)
    assert script.read_text() == NOTEBOOK

    lab.get_by_role("menuitem", name="Run", exact=True).click()
    lab.locator(".lm-Menu").get_by_text("Run All Cells", exact=True).click()
    expect(notebook).to_contain_text("After 96 steps, go on to the next.")
    bar = notebook.locator("[data-mime-type='application/vnd.jupyter.stdout']")
    assert bar.inner_text().startswith("100%") and "96/96" in bar.inner_text()
    expect(notebook.locator("[data-mime-type='application/vnd.jupyter.stderr']")).to_have_count(0)
    save(lab)
    assert script.read_text() == NOTEBOOK

    notebook.locator(".cm-line", has_text="steps = 96").click()
    lab.keyboard.press("End")
    lab.keyboard.type("0")
    save(lab)
    assert script.read_text() == NOTEBOOK.replace("steps = 96", "steps = 960")

    lab.get_by_role("link", name="the next").click()
    expect(lab.locator(".jp-Notebook").get_by_role("heading", name="The next chapter")).to_be_visible()
    lab.get_by_role("tab", name="index.py").click()
    lab.get_by_role("link", name="the method").click()
    expect(lab.locator(".jp-MarkdownViewer").get_by_role("heading", name="The prior")).to_be_visible()
    expect(lab.locator(".jp-Dialog")).to_have_count(0)
