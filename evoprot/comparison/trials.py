"""One trial is one variant on one split with one seed. This runs them all, or finds them stored."""

import sys
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from ..assessment.cohort import Cohort
from ..assessment.fitting import fit_fold, predictions
from ..assessment.folds import Fold, Folds
from ..assessment.panels import markers_of, search_in
from ..fingerprint import fingerprint
from ..parallel import CRASH, run_tasks
from . import convergence
from .entrants import Entrant
from .store import Store

Progress = Callable[[int, int], object]  # trials done, trials in all


class Trial(NamedTuple):
    dataset: str
    variant: str
    split: int
    seed: int


class Result(NamedTuple):
    """Its fields are the store's format. What does not apply to a trial is None."""

    wrong: list[int] | None = None  # held-out mistakes in each class
    panel: tuple[str, ...] | None = None
    n_features: int | None = None
    search_score: float | None = None
    evaluations: int | None = None
    stop_reason: str | None = None
    random_state: int | None = None
    seconds: float | None = None
    steps: Any = None
    failure: str | None = None


@dataclass(frozen=True, eq=False)
class Design:
    entrants: Mapping[str, Entrant]
    cohorts: Mapping[str, Cohort]
    folds: Mapping[str, Folds]
    seeds: int

    def trials(self) -> Iterator[Trial]:
        """Variants take turns, so that a busy spell of the machine slows them all alike."""
        for dataset, folds in self.folds.items():
            for split, seed in np.ndindex(len(folds), self.seeds):
                yield from (Trial(dataset, variant, split, seed) for variant in self.entrants)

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
            store.check_writable()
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
        cohort = self.cohorts[trial.dataset]
        model = self.entrants[trial.variant].seeded(fold.seed, trial.seed)
        start = time.perf_counter()
        fitted = fit_fold(model, cohort, fold)
        seconds, truth = time.perf_counter() - start, cohort.codes[fold.test]
        predicted, _ = predictions(fitted, cohort.X(fold.test), cohort.classes)
        wrong = np.bincount(truth[predicted != truth], minlength=len(cohort.classes))
        result = Result(wrong.tolist(), seconds=seconds)
        if chosen := markers_of(fitted, cohort.columns):
            result = result._replace(panel=tuple(chosen[0]), n_features=chosen[1])
        if self.entrants[trial.variant].fitness and (search := search_in(fitted)):
            result = result._replace(
                search_score=search.search_score_,
                evaluations=search.n_evaluations_,
                stop_reason=search.stop_reason_,
                random_state=search.seed_,
                steps=convergence.steps(search),
            )
        return result

    def _keys(self) -> Callable[[Trial], str]:
        """Digests are taken before anything runs, and names are no part of them."""
        variants = {name: entrant.digest() for name, entrant in self.entrants.items()}
        splits = {}
        for name, cohort in self.cohorts.items():
            data = fingerprint(
                [cohort.values, cohort.columns, cohort.codes, cohort.classes, cohort.subjects]
            )
            splits[name] = [
                fingerprint([data, bool(cohort.grouped_by), fold.train, fold.test, fold.seed])
                for fold in self.folds[name]
            ]
        return lambda trial: fingerprint(
            [variants[trial.variant], splits[trial.dataset][trial.split], trial.seed]
        )[:32]


def _crashed(task: object) -> Result:
    return Result(failure=CRASH)


def _compact(result: Result) -> Result:
    """With one copy of each marker's name, however many trials choose it."""
    return result._replace(panel=tuple(map(sys.intern, result.panel))) if result.panel else result
