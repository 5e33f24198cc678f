"""The fits of an assessment, as tasks for any number of workers."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ..parallel import run_tasks
from .cohort import Cohort
from .folds import Folds
from .outcome import Outcome, Rivals, outcome_of
from .permutation import Shuffler, statistic

Progress = Callable[[int, int], object]  # fits done, fits in all
Task = tuple[str, int]  # "fold" or "permutation", and its number


@dataclass(frozen=True, eq=False)
class Work:
    estimator: Any
    rivals: Rivals
    cohort: Cohort
    folds: Folds
    shuffler: Shuffler
    permutations: int

    def run(
        self, n_jobs: int | None, progress: Progress | None
    ) -> tuple[list[Outcome], list[tuple[float, float]]]:
        """The outcome of each fold, and the score of each permutation."""
        own = [("fold", number) for number in range(len(self.folds))]
        null = [("permutation", number) for number in range(self.permutations)]
        # Kinds take turns, so that the share done foretells the time left.
        share = {task: (n + 1) / len(kind) for kind in (own, null) for n, task in enumerate(kind)}
        fits = dict.fromkeys(own, 1 + len(self.rivals.models))
        fits |= dict.fromkeys(null, len(self.shuffler.tested()))
        report = progress or (lambda done, total: None)
        results, done, total = {}, 0, sum(fits.values())
        report(done, total)
        for task, result in run_tasks(Work.do, self, sorted(share, key=share.__getitem__), n_jobs):
            results[task], done = result, done + fits[task]
            report(done, total)
        return [results[task] for task in own], [results[task] for task in null]

    def do(self, task: Task) -> Any:
        kind, number = task
        if kind == "fold":
            return outcome_of(self.estimator, self.cohort, self.folds[number], True, self.rivals)
        cohort, folds = self.shuffler.draw(number)
        outcomes = [outcome_of(self.estimator, cohort, fold, in_depth=False) for fold in folds]
        return statistic(cohort, folds, outcomes)
