"""A page is the same whatever the user's IPython and matplotlib settings."""

from helpers.pipeline.building import notebooks
from helpers.pipeline.building.standalone import standalone

NOTEBOOK = """# %% [markdown]
# # A figure

# %%
import matplotlib.pyplot as plt

from helpers import page

figure, axis = plt.subplots()
axis.plot([1, 2], label="a line")
page.show(figure, "What to see")
"""
SETTINGS = {
    "ipython/profile_default/ipython_config.py": "c.InlineBackend.figure_formats = {'svg'}",
    "ipython/profile_default/ipython_kernel_config.py": "c.InteractiveShell.ast_node_interactivity = 'all'\n"
    "c.DisplayFormatter.active_types = ['text/plain']",
    "ipython/profile_default/startup/mine.py": "import sys; sys.modules['helpers'] = None",
    "startup.py": "import sys; sys.modules['helpers'] = None",
    "everywhere.rc": "text.usetex: True\nno.such.key: 1",
}


def test_the_users_settings_leave_the_page_alone(tmp_path, monkeypatch):
    (source := tmp_path / "figure.py").write_text(NOTEBOOK)

    def page():
        assert notebooks.start(source, {}, tmp_path / "page", tmp_path, 1).wait() == 0
        return notebooks.page(source, tmp_path / "page")

    plain = page()
    assert '<img alt="What to see" src="data:image/png;base64,iVBOR' in standalone(plain, "")

    for name, text in SETTINGS.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    for variable, name in {
        "IPYTHONDIR": "ipython",
        "PYTHONSTARTUP": "startup.py",
        "MATPLOTLIBRC": "everywhere.rc",
    }.items():
        monkeypatch.setenv(variable, str(tmp_path / name))
    assert page().cells[1].outputs == plain.cells[1].outputs

    # One in the working folder outranks any variable.
    (tmp_path / "matplotlibrc").write_text("text.usetex: True\naxes.facecolor: black\nsavefig.dpi: 10")
    assert page().cells[1].outputs == plain.cells[1].outputs
