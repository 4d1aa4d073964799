import ast
from itertools import permutations
from pathlib import Path

import pytest

import robustslope

PACKAGE = Path(robustslope.__file__).parent
LAYERS = [
    {"arrays", "errors"},
    {"inputs", "display", "kernels", "compensated", "datasets"},
    {"norms", "weights", "epigraphs"},
    {"problems", "simulate"},
    {"certificates"},
    {"solving", "theory"},
    {"files", "formulation"},
    {"validation", "fitting"},
    {"estimators", "plots", "migrations"},
    {"studies"},
    {"cli"},
    {"__main__"},
]
ENGINES = ["conic", "penalised", "generation"]
# The best shifts for given coefficients take a solve, and a dual bound takes the certificate.
ON_DEMAND = {("problems/penalised.py", "solving"), ("problems/penalised.py", "certificates")}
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
                and (file.relative_to(PACKAGE).as_posix(), target) not in ON_DEMAND
            ):
                upward.append(f"{part} imports {module}")
    assert upward == []


def imports_of(folder):
    modules = {m for file in (PACKAGE / folder).glob("*.py") for m in imported_modules(file)}
    assert modules
    return modules


def test_certificates_import_no_solver():
    assert not [
        m for m in imports_of("certificates") if m.startswith(("clarabel", "ecos", "highs"))
    ]


@pytest.mark.parametrize(("engine", "other"), list(permutations(ENGINES, 2)))
def test_engines_do_not_import_each_other(engine, other):
    prefix = f"robustslope.solving.{other}."
    assert not [m for m in imports_of(f"solving/{engine}") if m.startswith(prefix)]


def test_the_accelerator_calls_no_conic_solver():
    prefix = "robustslope.solving.dispatcher"
    assert not [m for m in imports_of("solving/penalised") if m.startswith(prefix)]
