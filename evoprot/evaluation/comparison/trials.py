"""One trial is one variant on one split with one seed. This runs them all, or finds them stored."""

import sys
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from ...core.cohort import Cohort
from ...core.seeding import parts_of, seeded
from ...formats.fingerprint import fingerprint
from ...formats.store import Store
from ...search.base import BaseSearch
from ...search.pipelines import search_in
from ..folds import Fold, Folds
from ..parallel import CRASH, run_tasks
from ..runner import Progress, run_fold
from . import convergence
from .problems import Problem
from .variants import Variant


class Trial(NamedTuple):
    dataset: str
    variant: str
    split: int
    seed: int


class Result(NamedTuple):
    """Its fields are the store's format. What does not apply to a trial is None."""

    predicted: Any = None  # for each held-out sample
    panel: tuple[str, ...] | None = None
    n_features: int | None = None
    search_score: float | None = None
    evaluations: int | None = None
    stop_reason: str | None = None
    random_state: int | None = None
    seconds: float | None = None
    steps: Any = None
    failure: str | None = None
    log: dict[str, Any] | None = None
    rates: dict[str, float] | None = None


@dataclass(frozen=True, eq=False)
class Design:
    variants: Mapping[str, Variant]
    cohorts: Mapping[str, Cohort]
    folds: Mapping[str, Folds]
    seeds: int
    problems: Mapping[str, Problem]  # if the data sets only stand in for these
    watching: Mapping[str, Any]  # `observers` and `stats`

    @property
    def error(self) -> str:
        """The name of the held-out error."""
        return next(iter(self.cohorts.values())).outcome.error

    def trials(self) -> Iterator[Trial]:
        """Variants take turns, so that a busy spell of the machine slows them all alike."""
        for dataset, folds in self.folds.items():
            for split, seed in np.ndindex(len(folds), self.seeds):
                yield from (Trial(dataset, variant, split, seed) for variant in self.variants)

    def run_all(
        self, store: Store | None, n_jobs: int | None, progress: Progress | None
    ) -> tuple[dict[Trial, Result], int]:
        """Each trial's result, in the order of `trials`, and how many came from the store."""
        results: dict[Trial, Any] = dict.fromkeys(self.trials())
        if store:
            key_of = self._keys()
            for trial in results:
                if (stored := store.get(key_of(trial))) is not None:
                    results[trial] = _compact(Result(**stored))
        waiting = [trial for trial, result in results.items() if result is None]
        if store and waiting:
            store.open_for_writing()
        report, n_stored = progress or (lambda done, total: None), len(results) - len(waiting)
        report(n_stored, len(results))
        tasks = ((trial, self.folds[trial.dataset][trial.split]) for trial in waiting)
        shared = replace(self, folds={})  # a task brings its own fold, as there may be thousands
        finished = run_tasks(Design.run, shared, tasks, n_jobs, _crashed) if waiting else ()
        for done, ((trial, _), result) in enumerate(finished, n_stored + 1):
            if store and not result.failure:  # a failed trial gets another chance next time
                store.put(key_of(trial), result._asdict())
            results[trial] = _compact(result)
            report(done, len(results))
        return results, n_stored

    def run(self, task: tuple[Trial, Fold]) -> Result:
        try:
            return self._run(*task)
        except Exception as error:
            return Result(failure=f"{type(error).__name__}: {error}")

    def _run(self, trial: Trial, fold: Fold) -> Result:
        # Variants with equal seeds of their own get equal new ones.
        model = seeded(self.variants[trial.variant].estimator, fold.seed, [fold.seed, trial.seed])
        if self.problems:
            model.set_params(**self.problems[trial.dataset].settings())
        watching = self.watching if self.variants[trial.variant].fitness else {}
        cohort = _with_own_covariates(self.cohorts[trial.dataset], model)
        fitted, tested = run_fold(model, cohort, fold, **watching)
        result = Result(tested.predicted, seconds=tested.seconds)
        if tested.markers is not None:
            result = result._replace(panel=tuple(tested.markers), n_features=tested.n_features)
        if self.variants[trial.variant].fitness and (search := search_in(fitted)):
            result = result._replace(
                search_score=search.record_.hall[0].score,
                evaluations=search.n_evaluations_,
                stop_reason=search.stop_reason_,
                random_state=search.seed_,
                steps=convergence.steps(search),
                log=convergence.log(search),
                rates=convergence.rates(search),
            )
        return result

    def _keys(self) -> Callable[[Trial], str]:
        """Digests are taken before anything runs, and names are no part of them."""
        variants = {name: variant.digest() for name, variant in self.variants.items()}
        if "stats" in self.watching:  # they are part of what is stored
            stats = fingerprint(self.watching["stats"])
            variants = {name: fingerprint([one, stats]) for name, one in variants.items()}
        splits = {}
        for name, cohort in self.cohorts.items():
            data = fingerprint(
                [cohort.values, cohort.features.names, cohort.outcome.identity(), cohort.subjects]
            )
            for more in (self.problems.get(name), cohort.batches, cohort.covariates):
                data = data if more is None else fingerprint([data, more])
            splits[name] = [
                fingerprint([data, bool(cohort.grouped_by), fold.train, fold.test, fold.seed])
                for fold in self.folds[name]
            ]
        return lambda trial: fingerprint(
            [variants[trial.variant], splits[trial.dataset][trial.split], trial.seed]
        )[:32]


def _with_own_covariates(cohort: Cohort, model: Any) -> Cohort:
    """Those of other variants stay constant, or a search would take them for markers."""
    searches = [part for part in parts_of(model) if isinstance(part, BaseSearch)]
    if cohort.covariates is None or not searches:
        return cohort
    own = cohort.features.labels(cohort.features.find(searches[-1].covariates, "covariates"))
    return replace(cohort, covariates=cohort.covariates[own] if own else None)


def _crashed(task: object) -> Result:
    return Result(failure=CRASH)


def _compact(result: Result) -> Result:
    """With one copy of each marker's name, however many trials choose it."""
    return result._replace(panel=tuple(map(sys.intern, result.panel))) if result.panel else result
