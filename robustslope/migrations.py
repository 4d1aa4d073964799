"""Open the pickles of the first release, with the values that they hold.

Each function brings one class's stored state up to date, and becomes its `__setstate__`. A new
field needs none if its default suits old objects. The estimators have their own.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from robustslope.arrays import frozen
from robustslope.files.reading import RANKED
from robustslope.fitting import Fit, Selection
from robustslope.fitting.factors import Encoding
from robustslope.fitting.imputation import FactorModel
from robustslope.inputs import column_sums
from robustslope.problems.data import Data
from robustslope.problems.design import Design
from robustslope.problems.domains import Domain, as_domain
from robustslope.problems.penalised import PenalisedProblem
from robustslope.problems.selector import SelectorProblem
from robustslope.problems.selector_maps import Correlations
from robustslope.solving.solution import Solution

if TYPE_CHECKING:
    import pandas as pd

State = dict[str, Any]
Migration = Callable[[Any, State], None]


def _migrates(kind: Any, lacking: str) -> Callable[[Migration], None]:
    """Run the function on a loaded `kind` and its attributes, if the field `lacking` is absent."""

    def install(migration: Migration) -> None:
        def __setstate__(self: Any, state: State) -> None:
            vars(self).update(state)
            if lacking not in state:
                migration(self, vars(self))

        kind.__setstate__ = __setstate__

    return install


@_migrates(Design, lacking="_last")
def _design(design: Design, state: State) -> None:
    state.update(vars(Design(design.matrix, design.centre, design.factor)))


@_migrates(Data, lacking="given")
def _data(data: Data, state: State) -> None:
    state["given"] = data.X
    state["fingerprint"] = column_sums(data.X) if state["fingerprint"].size else None


@_migrates(Domain, lacking="cones")
def _domain(domain: Domain, state: State) -> None:
    state["cones"] = "other" if state.pop("curved") else "linear"
    state["equalities"] = int(domain.name == "simplex")


@_migrates(Correlations, lacking="offset")
def _correlations(correlations: Correlations, state: State) -> None:
    state["offset"] = np.zeros(correlations.diagonal.size)
    state.pop("sizes", None)


@_migrates(SelectorProblem, lacking="stated_region")
def _selector(problem: SelectorProblem, state: State) -> None:
    state["stated_region"] = state.pop("region")


@_migrates(PenalisedProblem, lacking="stated_region")
def _penalised(problem: PenalisedProblem, state: State) -> None:
    state["stated_region"] = as_domain("reals", problem.lam.size)
    if problem.lam[0] > problem.lam[-1]:
        state["name"] = RANKED.get(problem.name, problem.name)


@_migrates(Solution, lacking="method")
def _solution(solution: Solution[Any], state: State) -> None:
    state["method"] = "unknown"


@_migrates(Selection, lacking="shrunk")
def _selection(selection: Selection, state: State) -> None:
    """It predicted with its refit, and `MUSelector` filled gaps with the means."""
    mean = selection.solution.problem.data.mean
    ones, no_loadings = np.ones(mean.size), np.empty((mean.size, 0))
    state.update(shrunk=False, _factors=FactorModel(mean, ones, no_loadings, ones))


@_migrates(Fit, lacking="_encoding")
def _fit(fit: Fit, state: State) -> None:
    last, p = fit.stages[-1], fit.data.shape[1]
    state.update(
        _encoding=Encoding(fit.names, () if fit.names is None else (None,) * p),
        _kept={},
        coef=frozen(last.coef_among(p)),
        intercept=last.solution.intercept,
        censored=np.arange(0),
    )
    object.__setattr__(fit, "__class__", EarlierFit)


class EarlierFit(Fit):
    """A stored `Fit` that has its stages and outliers, but not how each row was judged."""

    scale = property(lambda self: vars(self)["scale"])
    settled = property(lambda self: vars(self)["settled"])
    notes = property(lambda self: vars(self)["notes"])
    _spread_text = property(lambda self: "")

    @property
    def _outcome(self) -> NoReturn:  # type: ignore[override]
        raise ValueError(
            "This fit was stored by an earlier robustslope, without spreads, standardised "
            "residuals, leverage or selection frequencies. Refit it to get them: "
            "robustslope.fit(old.data.X, old.data.y, intercept=old.data.intercept)."
        )

    def rows_to_frame(self) -> "pd.DataFrame":
        """The columns y, fitted, residual and outlier, with the index of the input."""
        return self._rows_frame()
