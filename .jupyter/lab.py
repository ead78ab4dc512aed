"""How `make lab` starts JupyterLab. overrides.json opens scripts as notebooks, and pages as rendered Markdown."""

import atexit
import os
import shutil
import tempfile
from pathlib import Path

from ipykernel.kernelspec import write_kernel_spec

# Jupytext gives a script the first kernel that names this interpreter in full. With none, JupyterLab would ask.
os.environ["JUPYTER_PATH"] = kernels = tempfile.mkdtemp()
atexit.register(shutil.rmtree, kernels)
write_kernel_spec(Path(kernels, "kernels", "python3"))

here = Path(__file__).absolute().parent
config = get_config()  # noqa: F821 - Jupyter provides it
config.ServerApp.root_dir = str(here.parent)  # the notebooks link to the pages in book/
config.ServerApp.allow_root = True
config.FileContentsManager.preferred_dir = "notebooks"
config.LabApp.default_url = "/lab/tree/notebooks/index.py"
config.LabApp.app_settings_dir = str(here)
config.LabApp.extension_manager = "readonly"  # pyproject.toml says what is installed
