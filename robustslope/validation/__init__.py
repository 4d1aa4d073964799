"""Validate another solver against certified solutions."""

from robustslope.validation.cases import Case, case, catalogue
from robustslope.validation.conventions import from_peer, to_peer
from robustslope.validation.judge import assert_optimal, check
from robustslope.validation.polyhedron import Polyhedron
from robustslope.validation.proof import NoProofError, Proof, prove
from robustslope.validation.reading import load
from robustslope.validation.verdict import Verdict
from robustslope.validation.writing import save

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
