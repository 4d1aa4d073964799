"""Validate another solver against certified solutions."""

from robustslope.files.reading import load
from robustslope.files.writing import save
from robustslope.problems.polyhedron import Polyhedron
from robustslope.validation.auditing import Failure, Report, audit
from robustslope.validation.cases import Case, case, catalogue
from robustslope.validation.conventions import from_peer, to_peer
from robustslope.validation.judge import assert_optimal, check
from robustslope.validation.proof import NoProofError, Proof, prove
from robustslope.validation.trace_plot import plot_traces
from robustslope.validation.tracing import Trace, trace
from robustslope.validation.verdict import Verdict

__all__ = [
    "Case",
    "Failure",
    "NoProofError",
    "Polyhedron",
    "Proof",
    "Report",
    "Trace",
    "Verdict",
    "assert_optimal",
    "audit",
    "case",
    "catalogue",
    "check",
    "from_peer",
    "load",
    "plot_traces",
    "prove",
    "save",
    "to_peer",
    "trace",
]
