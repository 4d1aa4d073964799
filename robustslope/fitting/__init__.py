"""From raw data to an answer, by sequences of certified problems."""

from robustslope.fitting import portfolio, uncertainty
from robustslope.fitting.regression import fit
from robustslope.fitting.result import Fit
from robustslope.fitting.selection import Selection, select
from robustslope.fitting.stages import Stage

__all__ = ["Fit", "Selection", "Stage", "fit", "portfolio", "select", "uncertainty"]
