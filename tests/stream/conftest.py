import ast
from types import SimpleNamespace

import pytest

from helpers.pipeline.project import PROJECT


@pytest.fixture(scope="session")
def defined_in():
    """Gives the functions and the classes of one of Part I's notebooks, without running its analysis."""

    def defined_in(notebook):
        (path,) = PROJECT.glob(f"notebooks/stream/*_{notebook}.py")
        kinds = ast.Import, ast.ImportFrom, ast.FunctionDef, ast.ClassDef
        body, names = [each for each in ast.parse(path.read_text()).body if isinstance(each, kinds)], {}
        exec(compile(ast.Module(body), path, "exec"), names)
        return SimpleNamespace(**names)

    return defined_in
