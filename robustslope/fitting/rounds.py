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
from robustslope.fitting.trimming import trimmed_start

CONVINCING = 5.0  # the gain in log likelihood for which a second start replaces the first
PER_COLUMN, MOST_CHARGED = 2.0, 8  # the further gain that it needs for each of its first columns
FEWEST_FOR_SECOND_START = 30  # rows
FEWEST_MASKED = 0.05  # of the rows, for outliers to hide each other
GAUSSIAN_WIDTH = np.sqrt(2 * np.pi * np.e)  # of the uniform law with the same entropy
ON_THE_CUT = 0.1  # the relative distance from the cut within which a row may stay where it is,
LONG = 500  # in a table of more rows than this, where there nearly always is one


@dataclass(frozen=True, eq=False)
class Outcome:
    """Where the rounds from one start ended. `table` has the groups found on the way forced."""

    table: Table
    stages: list[Stage]
    judgement: Judgement
    outlying: Mask
    settled: bool

    @property
    def censored(self) -> Mask:
        """The rows set aside at a floor or ceiling of y that the fit passes. They are not wrong."""
        return self.outlying & (self.table.ties.bound * self.judgement.residual < 0)

    @property
    def log_likelihood(self) -> float:
        """Of Gaussian prediction errors in the rows kept.

        Each outlier is uniform up to its size, or together they are one Gaussian cluster.
        """
        last, spread = self.stages[-1], self.judgement.spread
        n, count = spread.size, self.outlying.sum()
        error = spread * prediction_error(self.table, last, spread[last.rows] / spread.min())
        error /= spread.min()
        kept = np.log(GAUSSIAN_WIDTH * error[~self.outlying]).sum()
        far = self.judgement.residual[self.outlying]
        outliers = np.log(2 * np.maximum(np.abs(far), error[self.outlying])).sum()
        if count:
            width = np.maximum(far.std(), error[self.outlying])
            outliers = min(outliers, np.log(GAUSSIAN_WIDTH * width).sum() + np.log(n))
        return -float(kept + outliers + n * (entr(count / n) + entr(1 - count / n)))


def search(table: Table, max_rounds: int) -> Outcome:
    """The outcome from the pilots, or that from a second start if it is clearly better."""
    first = _rounds(table, pilots.peel(table), max_rounds)
    if (start := _second_start(first)) is None:
        return first
    second = _rounds(first.table, start, max_rounds, first.outlying)
    # With each column, a tight subset of clean rows is easier to come by.
    margin = CONVINCING + PER_COLUMN * min(second.stages[-1].solution.support.size, MOST_CHARGED)
    if not second.settled or second.log_likelihood < first.log_likelihood + margin:
        return first
    return replace(second, stages=first.stages + second.stages)


def _second_start(first: Outcome) -> pilots.Start | None:
    """Another start, if outliers may hide each other by moving the fit or the scale."""
    table, last, judgement = first.table, first.stages[-1], first.judgement
    crowded = table.ties.counts.min() < 1  # then the tightest rows are the tied ones
    if judgement.scale == 0 or table.shape[0] < FEWEST_FOR_SECOND_START or crowded:
        return None
    trimmed = trimmed_start(table, last, judgement.spread)
    if np.mean(trimmed.aside & ~first.outlying) >= FEWEST_MASKED:
        return trimmed
    if table.is_roomy(last.rows) or pilots.looks_gaussian(judgement.score[last.rows]):
        return None
    return pilots.concentrate(table, judgement.residual, last.columns)


def _rounds(
    table: Table, start: pilots.Start, max_rounds: int, known: Mask | None = None
) -> Outcome:
    """Fit the rows that are not set aside and judge all rows again, until nothing changes.

    A second start gives up, unsettled, once it has few outliers beyond the `known` ones.
    """
    tried: list[Mask] = []
    (stages, aside, residual), borderline = start, False
    if max_rounds > 1 and table.is_roomy(rows := np.flatnonzero(~aside)):
        # The first round drops no column, as some matter only in the rows that it lets back in.
        stages.append(table.least_squares(rows))
        judgement = judge(table, stages[-1])
        aside, residual, max_rounds = judgement.outlying, judgement.residual, max_rounds - 1
    for _ in range(max_rounds):
        stages += fit_columns(table, np.flatnonzero(~aside), residual)
        judgement = judge(table, stages[-1])
        groups, members = agreeing_groups(table, judgement)
        outlying, residual = judgement.outlying & ~members, judgement.residual * ~members
        if known is not None and np.mean(outlying & ~known) < FEWEST_MASKED:
            break
        moves = np.abs(np.abs(judgement.score[outlying != aside]) / judgement.cut - 1)
        if borderline or (not groups.size and np.all(moves < ON_THE_CUT * (aside.size > LONG))):
            return Outcome(table, stages, judgement, aside, True)
        if np.isin(groups, table.forced).all():
            tried.append(aside)
        table = table.forcing(groups)
        # Rows that go in and out for ever lie on the cut, and get the benefit of the doubt.
        borderline = any(np.array_equal(outlying, earlier) for earlier in tried)
        aside = outlying & aside if borderline else outlying
    return Outcome(table, stages, judgement, judgement.outlying, False)
