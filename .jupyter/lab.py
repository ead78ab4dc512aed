"""How `make lab` starts JupyterLab. overrides.json opens scripts as notebooks, and pages as rendered Markdown."""

import os
import sys
from pathlib import Path

here = Path(__file__).absolute().parent
# Otherwise some other installation's python3 kernel can win.
os.environ["JUPYTER_PATH"] = str(Path(sys.prefix, "share", "jupyter"))
os.environ["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")])

config = get_config()  # noqa: F821 - Jupyter provides it
config.ServerApp.root_dir = str(here.parent)  # the notebooks link to the pages in book/
config.ServerApp.allow_root = True
config.FileContentsManager.preferred_dir = "notebooks"
config.LabApp.default_url = "/lab/tree/notebooks/index.py"
config.LabApp.app_settings_dir = str(here)
config.LabApp.extension_manager = "readonly"  # pyproject.toml says what is installed
