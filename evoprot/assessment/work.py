"""The fits of an assessment, as tasks for any number of workers."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from ..parallel import run_tasks
from .cohort import Cohort
from .folds import Folds
from .outcome import Outcome, outcome_of
from .permutation import Shuffler, statistic

Progress = Callable[[int, int], object]  # fits done, fits in all
Task = tuple[str, str, int]  # the kind of task, a baseline's name, a fold's or permutation's number


@dataclass(frozen=True, eq=False)
class Work:
    estimator: Any
    baselines: Mapping[str, Any]
    cohort: Cohort
    folds: Folds
    shuffler: Shuffler
    permutations: int

    def run(
        self, n_jobs: int | None, progress: Progress | None
    ) -> tuple[list[Outcome], dict[str, list[Outcome]], list[tuple[float, float]]]:
        """The outcomes of the estimator, those of each baseline, and each permutation's score."""
        numbers = range(len(self.folds))
        own = [("estimator", "", number) for number in numbers]
        others = {name: [("baseline", name, n) for n in numbers] for name in self.baselines}
        null = [("permutation", "", number) for number in range(self.permutations)]
        # Kinds take turns, so that the share done foretells the time left.
        kinds = [own, *others.values(), null]
        share = {task: (n + 1) / len(kind) for kind in kinds for n, task in enumerate(kind)}
        fits = dict.fromkeys(share, 1) | dict.fromkeys(null, len(self.shuffler.tested()))
        report = progress or (lambda done, total: None)
        results, done, total = {}, 0, sum(fits.values())
        report(done, total)
        for task, result in run_tasks(Work.do, self, sorted(share, key=share.__getitem__), n_jobs):
            results[task], done = result, done + fits[task]
            report(done, total)
        return (
            [results[task] for task in own],
            {name: [results[task] for task in tasks] for name, tasks in others.items()},
            [results[task] for task in null],
        )

    def do(self, task: Task) -> Any:
        kind, name, number = task
        if kind == "permutation":
            cohort, folds = self.shuffler.draw(number)
            outcomes = [outcome_of(self.estimator, cohort, fold, in_depth=False) for fold in folds]
            return statistic(cohort, folds, outcomes)
        model = self.baselines[name] if kind == "baseline" else self.estimator
        return outcome_of(model, self.cohort, self.folds[number], in_depth=kind == "estimator")
