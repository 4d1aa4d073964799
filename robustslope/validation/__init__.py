"""Validate another solver against certified solutions."""

from robustslope.files.reading import load
from robustslope.files.writing import save
from robustslope.problems.polyhedron import Polyhedron
from robustslope.validation.cases import Case, case, catalogue
from robustslope.validation.conventions import from_peer, to_peer
from robustslope.validation.judge import assert_optimal, check
from robustslope.validation.proof import NoProofError, Proof, prove
from robustslope.validation.verdict import Verdict

__all__ = [
    "Case",
    "NoProofError",
    "Polyhedron",
    "Proof",
    "Verdict",
    "assert_optimal",
    "case",
    "catalogue",
    "check",
    "from_peer",
    "load",
    "prove",
    "save",
    "to_peer",
]
