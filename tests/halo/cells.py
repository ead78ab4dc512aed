"""Part II's notebooks, opened for testing."""

import ast
import re
from pathlib import Path
from types import SimpleNamespace


def _shown(name):
    (path,) = (Path(__file__).parents[2] / "notebooks" / "halo").glob(f"*_{name}.py")
    cells = re.split(r"^(?=# %%)", path.read_text(), flags=re.MULTILINE)
    return ast.parse("".join(cell for cell in cells if "-input" not in cell.partition("\n")[0])).body


def _execute(statements, name):
    exec(compile(ast.Module(statements), name, "exec"), names := {"__name__": "__main__"})
    return SimpleNamespace(**names)


def functions_of(name):
    """Those that a notebook defines, with nothing run."""
    kinds = ast.Import, ast.ImportFrom, ast.FunctionDef
    return _execute([each for each in _shown(name) if isinstance(each, kinds)], name)


def run_notebook(name, **values):
    """Run its shown cells, with other ``values`` for some of its variables, and give all the variables."""
    statements = _shown(name)
    for each in statements:
        if isinstance(each, ast.Assign) and (target := ast.unparse(each.targets[0])) in values:
            each.value = ast.copy_location(ast.Constant(values.pop(target)), each.value)
    assert not values, f"{name} does not set {list(values)}"
    return _execute(statements, name)
