"""Run a trial many times: in parallel, reproducibly and resumably."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from os import PathLike
from typing import Any, TypeAlias, TypedDict, Unpack

import joblib
import numpy as np
import pandas as pd
from tqdm import tqdm

from robustslope.inputs import as_count, as_flag, as_number
from robustslope.studies import fingerprint

Row: TypeAlias = dict[str, Any]
Trial: TypeAlias = Callable[..., Row | list[Row]]


class Options(TypedDict, total=False):
    """The keywords that `run` and every study take.

    Attributes:
        quick: Use few replications. False by default.
        replications: How many for each setting, at least 2, in place of the study's own number.
        seed: A non-negative integer, 0 by default.
        jobs: The number of processes, or -1 for all cores. By default `joblib.parallel_config`
            decides, and without it there is one.
        cache: A folder that keeps each finished replication. None by default.
        progress: Show a progress bar once the run has taken a second. True by default.
    """

    quick: bool
    replications: int | None
    seed: int
    jobs: int | None
    cache: str | PathLike[str] | None
    progress: bool


def run(
    trial: Trial, settings: Iterable[Mapping[str, Any]] = ({},), **options: Unpack[Options]
) -> pd.DataFrame:
    """Replicate your own experiment, 100 times by default and 5 times if `quick`.

    Replication r of every setting gets the same generator, made from the seed and r alone. So
    settings are compared on common random numbers, and workers have no say in the result.

    Args:
        trial: Called as `trial(rng, **setting)`. It returns a dict, or a list of dicts.
        settings: The keyword arguments to try.
        **options: See `Options`.

    Returns:
        One row per dict, with its setting and its `replication`.
    """
    return Runner(**options).draws(trial, settings, full=100, few=5)


@dataclass(frozen=True)
class Runner:
    """The `Options` of one run."""

    quick: bool = False
    replications: int | None = None
    seed: int = 0
    jobs: int | None = None
    cache: str | PathLike[str] | None = None
    progress: bool = True

    def __post_init__(self) -> None:
        as_flag(self.quick, "quick")
        as_flag(self.progress, "progress")
        if self.replications is not None:
            as_number(self.replications, "replications", minimum=2)
        if not isinstance(self.seed, int | np.integer) or self.seed < 0:
            raise ValueError(f"seed is {self.seed!r}; pass a non-negative integer.")
        if self.jobs not in (None, -1):
            as_count(self.jobs, "jobs, unless -1 for all cores,")

    def draws(
        self, trial: Trial, settings: Iterable[Mapping[str, Any]], *, full: int, few: int
    ) -> pd.DataFrame:
        """As `run`, with `full` replications by default and `few` if quick."""
        count = as_count(self.replications or (few if self.quick else full), "replications")
        checked = _as_settings(settings)
        tasks = [(setting, number) for number in range(count) for setting in checked]
        results = self._results(trial, tasks)
        draws = pd.DataFrame(
            {**setting, "replication": number, **row}
            for i, (setting, number) in enumerate(tasks)
            for row in results[i]
        )
        draws.attrs = {"replications": count, "seed": int(self.seed)}
        return draws

    def _results(self, trial: Trial, tasks: list[tuple[Row, int]]) -> dict[int, list[Row]]:
        loaded = fingerprint.LoadedTrial(trial)
        store = _Store(self.cache, loaded, int(self.seed))
        trial = trial if self.cache is None else loaded
        results = {i: rows for i, task in enumerate(tasks) if (rows := store.get(task)) is not None}
        pending = [
            joblib.delayed(_replicate)(i, trial, *task, self.seed, fingerprint.PACKAGE)
            for i, task in enumerate(tasks)
            if i not in results
        ]
        finished = joblib.Parallel(self.jobs, return_as="generator_unordered")(pending)
        with tqdm(
            desc="replications",
            total=len(tasks),
            initial=len(results),
            leave=False,
            delay=1,
            disable=not self.progress,
        ) as bar:
            for i, rows in finished:
                store.put(tasks[i], rows)
                results[i] = rows
                bar.update()
        return results


class _Store:
    """Finished replications. Only this process writes them, so workers need no shared disk."""

    def __init__(
        self, folder: str | PathLike[str] | None, trial: fingerprint.LoadedTrial, seed: int
    ) -> None:
        self.record = None
        if folder is not None:
            self.record = joblib.Memory(str(folder), verbose=0).cache(_record, ignore=["rows"])
            self.run = (fingerprint.PACKAGE, trial.digest(), seed)

    def get(self, task: tuple[Row, int]) -> list[Row] | None:
        if self.record is None or not self.record.check_call_in_cache(self.run, task, None):
            return None
        return self.record(self.run, task, None)  # None if the entry is damaged

    def put(self, task: tuple[Row, int], rows: list[Row]) -> None:
        if self.record is not None:
            self.record.call(self.run, task, rows)


def _record(run: tuple[str, str, int], task: tuple[Row, int], rows: Any) -> Any:
    return rows


def _replicate(
    position: int, trial: Trial, setting: Row, number: int, seed: int, package: str
) -> tuple[int, list[Row]]:
    if package != fingerprint.PACKAGE:
        raise RuntimeError(
            "A worker has another version of robustslope or of its solvers than this process; "
            "install the same on both, and restart Python if you have changed either."
        )
    try:
        rng = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(number,)))
        result = trial(rng, **setting)
    except Exception as error:
        error.add_note(f"This was replication {number} of {setting} with seed {seed}.")
        raise
    rows = result if isinstance(result, list) else [result]
    if not all(isinstance(row, dict) for row in rows):
        raise ValueError(f"trial returned {result!r:.60}; return a dict, or a list of dicts.")
    return position, rows


def _as_settings(settings: Iterable[Mapping[str, Any]]) -> list[Row]:
    listed = list(settings)
    if not listed or not all(isinstance(setting, Mapping) for setting in listed):
        raise ValueError("settings is empty or holds something else than dicts; pass [{...}, ...].")
    return [dict(setting) for setting in listed]
