"""Alternate between fitting the rows that are kept and judging all rows, from each start."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import entr

from robustslope.arrays import Mask
from robustslope.fitting import pilots
from robustslope.fitting.columns import fit_columns, prediction_error
from robustslope.fitting.flagging import Judgement, agreeing_groups, judge
from robustslope.fitting.stages import Stage
from robustslope.fitting.table import Table

CONVINCING = 5.0  # the gain in log likelihood for which a second start replaces the first
FEWEST_FOR_SECOND_START = 30  # rows
ON_THE_CUT = 0.1  # the relative distance from the cut within which a row may stay where it is


@dataclass(frozen=True, eq=False)
class Outcome:
    """Where the rounds from one start ended. `table` has the groups found on the way forced."""

    table: Table
    stages: list[Stage]
    judgement: Judgement
    outlying: Mask
    settled: bool

    @property
    def log_likelihood(self) -> float:
        """Of Gaussian prediction errors in the rows kept; an outlier is uniform up to its size."""
        last, spread = self.stages[-1], self.judgement.spread
        n, count = spread.size, self.outlying.sum()
        error = spread * prediction_error(self.table, last, spread[last.rows] / spread.min())
        error /= spread.min()
        kept = np.log(np.sqrt(2 * np.pi * np.e) * error[~self.outlying]).sum()
        outliers = np.log(2 * np.maximum(np.abs(self.judgement.residual), error))[self.outlying]
        return -float(kept + outliers.sum() + n * (entr(count / n) + entr(1 - count / n)))


def search(table: Table, remote: Mask, max_rounds: int) -> Outcome:
    """The outcome from the rows that are not `remote`, or that of a clearly better second start."""
    stages, aside = pilots.peel(table, remote)
    if opening := max_rounds > 1 and table.is_roomy(rows := np.flatnonzero(~aside)):
        # The first round drops no column, as some matter only in the rows that it lets back in.
        stages.append(table.least_squares("pilot", rows))
        aside = judge(table, stages[-1]).outlying
    first = _rounds(table, stages, aside, max_rounds - opening)
    last, judgement = first.stages[-1], first.judgement
    kept = judgement.score[last.rows]
    if judgement.scale == 0 or kept.size < FEWEST_FOR_SECOND_START or pilots.looks_gaussian(kept):
        return first
    if table.ties.counts.min() < 1:  # the densest rows would be the tied ones
        return first
    # Many moderate outliers can hide each other, by inflating the scale that judges them.
    start = pilots.concentrate(first.table, judgement.residual, last.columns)
    second = _rounds(first.table, *start, max_rounds)
    if second.log_likelihood < first.log_likelihood + CONVINCING:
        return first
    return replace(second, stages=first.stages + second.stages)


def _rounds(table: Table, stages: list[Stage], aside: Mask, max_rounds: int) -> Outcome:
    """Fit the rows that are not set aside and judge all rows again, until nothing changes."""
    tried: list[Mask] = []
    borderline, residual = False, table.residual(stages[-1])
    for _ in range(max_rounds):
        stages += fit_columns(table, np.flatnonzero(~aside), residual)
        judgement = judge(table, stages[-1])
        groups, members = agreeing_groups(table, judgement)
        outlying, residual = judgement.outlying & ~members, judgement.residual * ~members
        moved = np.abs(judgement.score[outlying != aside]) / judgement.cut
        if borderline or (
            (np.abs(moved - 1) < ON_THE_CUT * (aside.size > 500)).all() and not groups.size
        ):
            return Outcome(table, stages, judgement, aside, True)
        if np.isin(groups, table.forced).all():
            tried.append(aside)
        table = table.forcing(groups)
        # Rows that go in and out for ever lie on the cut, and get the benefit of the doubt.
        borderline = any(np.array_equal(outlying, earlier) for earlier in tried)
        aside = outlying & aside if borderline else outlying
    return Outcome(table, stages, judgement, judgement.outlying, False)
