import ast
from pathlib import Path

import robustslope

PACKAGE = Path(robustslope.__file__).parent
LAYERS = [
    {"arrays", "errors"},
    {"inputs", "display", "kernels", "datasets"},
    {"norms", "weights", "epigraphs"},
    {"problems", "simulate"},
    {"solving", "theory"},
    {"files"},
    {"validation", "fitting"},
    {"estimators", "plots"},
    {"studies"},
    {"cli"},
    {"__main__"},
]
HEIGHT = {part: height for height, layer in enumerate(LAYERS) for part in layer}


def imported_modules(file):
    for node in ast.walk(ast.parse(file.read_text("utf-8"))):
        if isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


def test_imports_point_one_way():
    upward = []
    for file in set(PACKAGE.rglob("*.py")) - {PACKAGE / "__init__.py"}:
        part = file.relative_to(PACKAGE).parts[0].removesuffix(".py")
        for module in imported_modules(file):
            top, target, *_ = [*module.split("."), None]
            if (
                top == "robustslope"
                and target not in (None, part)
                and HEIGHT[target] >= HEIGHT[part]
            ):
                upward.append(f"{part} imports {module}")
    assert upward == []


def test_certificates_import_no_solver():
    files = list(PACKAGE.glob("solving/*/certificate.py"))
    assert len(files) == 2
    for module in (module for file in files for module in imported_modules(file)):
        assert not module.startswith(("cvxpy", "highspy", "robustslope.solving.dispatcher"))
