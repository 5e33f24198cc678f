"""Runs a study's trials, or reads them from its store. A trial is a variant, split and seed."""

import sys
import traceback
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..cohort.cohort import Cohort
from ..evaluation.folds import Fold, Folds
from ..evaluation.parallel import CRASH, run_tasks
from ..evaluation.runner import Progress, run_split
from ..formats.fingerprint import fingerprint
from ..formats.store import KEY_LENGTH, Store
from ..outcomes.metrics import HeldOut
from ..search.fitted import readable_parameters
from ..search.pipelines import panel_names, search_in, searches_in
from ..utils.seeding import seeded
from . import convergence
from .clock import Clock
from .fronts import Archive, Objectives, size_front
from .problems import Problem, Scorer, recovery
from .variants import Variant

# These columns of the table of trials only serve to make the other tables.
INTERNAL_COLUMNS = ["predicted", "n_features", "steps", "log", "rates", "front"]


class Trial(NamedTuple):
    dataset: str
    variant: str
    split: int
    seed: int


class Result(NamedTuple):
    """The result of a trial, whose fields are a stored format. What does not apply is None."""

    predicted: Any = None  # The prediction for each held-out sample.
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
    front: dict[str, Any] | None = None  # It has the `panels`, and an array of their `objectives`.
    traceback: str | None = None
    parameters: dict[str, Any] | None = None

    @classmethod
    def of(cls, stored: Mapping[str, Any]) -> "Result":
        """Take a result from a stored trial, which also says what trial it was."""
        return cls(**{name: stored.get(name) for name in cls._fields})


@dataclass(frozen=True, eq=False)
class Design:
    """All that a study runs: its variants, data sets, splits and number of seeds."""

    variants: Mapping[str, Variant]
    cohorts: Mapping[str, Cohort]
    folds: Mapping[str, Folds]
    seeds: int
    problems: Mapping[str, Problem]  # These are given if the data sets are the suite's.
    fit_params: Mapping[str, Any]  # These are `observers` and `stats`, for each search.
    objectives: Mapping[str, Objectives]  # These are each fitness's.
    data_seeds: Mapping[str, int] = field(default_factory=dict)  # `run_all` fills these in.

    @property
    def error(self) -> str:
        """The name of the held-out error."""
        return next(iter(self.cohorts.values())).outcome.error

    def trials(self) -> Iterator[Trial]:
        """Yield the trials. Variants take turns, so that a busy machine slows them all alike."""
        for dataset, folds in self.folds.items():
            for split, seed in np.ndindex(len(folds), self.seeds):
                yield from (Trial(dataset, variant, split, seed) for variant in self.variants)

    def run_all(
        self, store: Store | None, n_jobs: int | None, progress: Progress | None
    ) -> tuple[dict[Trial, Result], int]:
        """Return each trial's result in the order of `trials`, and how many the store had."""
        results: dict[Trial, Any] = dict.fromkeys(self.trials())
        if store:
            key_of = self._keys()
            for trial in results:
                if (stored := store.get(key_of(trial))) is not None:
                    results[trial] = _intern_names(Result.of(stored))
        pending = [trial for trial, result in results.items() if result is None]
        if store and pending:
            store.open_for_writing()
        report, n_stored = progress or (lambda done, total: None), len(results) - len(pending)
        report(n_stored, len(results))
        tasks = ((trial, self.folds[trial.dataset][trial.split]) for trial in pending)
        # There may be thousands of folds, so each task brings its own.
        shared = replace(self, folds={}, data_seeds=self._data_seeds())
        # No variable holds the results' generator, so that an error here frees its workers.
        for done, ((trial, _), result) in enumerate(
            run_tasks(Design.run, shared, tasks, n_jobs, _crashed) if pending else (), n_stored + 1
        ):
            if store and not result.failure:  # A failed trial is run again next time.
                store.put(key_of(trial), trial._asdict() | result._asdict())
            results[trial] = _intern_names(result)
            report(done, len(results))
        return results, n_stored

    def run(self, task: tuple[Trial, Fold]) -> Result:
        try:
            return self._run(*task)
        except Exception as error:
            return Result(
                failure=f"{type(error).__name__}: {error}", traceback=traceback.format_exc()
            )

    def _run(self, trial: Trial, fold: Fold) -> Result:
        variant = self.variants[trial.variant]
        # Variants with the same `random_state` get the same seed in a trial.
        model = seeded(
            variant.estimator, fold.seed, [fold.seed, trial.seed, self.data_seeds[trial.dataset]]
        )
        if self.problems:
            model.set_params(**self.problems[trial.dataset].settings())
        cohort = _with_own_covariates(self.cohorts[trial.dataset], model)
        train, test, clock = cohort.take(fold.train), cohort.take(fold.test), Clock()
        fit_params, archive = dict(self.fit_params) if variant.fitness else {}, None
        if variant.fitness and (objectives := self.objectives[variant.fitness]).strategy:
            archive = Archive(objectives)
            fit_params["observers"] = [*fit_params.get("observers", ()), archive]
        with clock.running():
            fitted, tested = run_split(model, train, test, fold, **fit_params)
        result = Result(tested.predicted, seconds=clock.fit_seconds(tested.seconds))
        if tested.markers is not None:
            result = result._replace(panel=tuple(tested.markers), n_features=tested.n_features)
        if variant.fitness and (search := search_in(fitted)):
            panels, values = archive.front() if archive else size_front(search)
            names = panel_names(fitted, cohort.features.names, search, panels)
            result = result._replace(
                search_score=search.record_.hall[0].score,
                parameters=readable_parameters(search) or None,
                evaluations=search.n_evaluations_,
                stop_reason=search.stop_reason_,
                random_state=search.seed_,
                steps=convergence.steps(search, clock.search_seconds(search)),
                log=convergence.log(search),
                rates=convergence.rates(search),
                front={"panels": list(map(tuple, names)), "objectives": values},
            )
        return result

    def _data_seeds(self) -> dict[str, int]:
        """Return a number for each data set, from its contents, to mix into its trials' seeds.

        A seed that is lucky on one data set tends to be so on others, as when it draws the
        strongest columns first. Tests across data sets would take that for a better variant.
        """
        seeds = {}
        for name, cohort in self.cohorts.items():
            with np.errstate(over="ignore"):  # Single precision hides how machines round.
                values = cohort.values.astype(np.float32, copy=False)
            contents = values, cohort.outcome.strata, self.problems.get(name)
            seeds[name] = int(fingerprint(contents)[:8], 16)
        return seeds

    def _keys(self) -> Callable[[Trial], str]:
        """Return the function that gives a trial's key in the store, which ignores its names."""
        variants = {name: variant.digest() for name, variant in self.variants.items()}
        if "stats" in self.fit_params:  # Their results are part of a stored trial.
            stats = fingerprint(self.fit_params["stats"])
            variants = {name: fingerprint([digest, stats]) for name, digest in variants.items()}
        for name, variant in self.variants.items():
            if variant.fitness and (strategy := self.objectives[variant.fitness].strategy):
                # Its objectives made the front, though it may be another variant's strategy.
                variants[name] = fingerprint([variants[name], strategy], versions=True)
        splits = {}
        for name, cohort in self.cohorts.items():
            data = fingerprint(
                [cohort.values, cohort.features.names, cohort.outcome.identity(), cohort.subjects]
            )
            for extra in (self.problems.get(name), cohort.batches, cohort.covariates):
                data = data if extra is None else fingerprint([data, extra])
            splits[name] = [
                fingerprint([data, bool(cohort.grouped_by), fold.train, fold.test, fold.seed])
                for fold in self.folds[name]
            ]
        return lambda trial: fingerprint(
            [variants[trial.variant], splits[trial.dataset][trial.split], trial.seed]
        )[:KEY_LENGTH]


def _with_own_covariates(cohort: Cohort, model: Any) -> Cohort:
    """Keep only this model's covariates.

    The columns of other variants' covariates stay constant, so that no search takes them for
    markers.
    """
    if cohort.covariates is None or not (searches := searches_in(model)):
        return cohort
    own = cohort.features.labels(cohort.features.find(searches[-1].covariates, "covariates"))
    return replace(cohort, covariates=cohort.covariates[own] if own else None)


def _crashed(task: object) -> Result:
    return Result(failure=CRASH)


def _intern_names(result: Result) -> Result:
    """Share one copy of each marker's name among all the trials that chose it."""
    return result._replace(panel=tuple(map(sys.intern, result.panel))) if result.panel else result


def trial_table(
    design: Design, results: Mapping[Trial, Result], scorers: Mapping[str, Scorer]
) -> pd.DataFrame:
    """Return a row for each trial, with its results and held-out errors."""
    table = pd.DataFrame(list(results), columns=Trial._fields).join(
        pd.DataFrame(list(results.values()), columns=Result._fields)
    )
    numbers = ["n_features", "search_score", "evaluations", "seconds"]
    table = table.astype(dict.fromkeys(numbers, float) | {"random_state": "Int64"})
    table = table.drop(columns="parameters") if table.parameters.isna().all() else table
    table["fitness"] = [design.variants[name].fitness for name in table.variant]
    table["size"] = [np.nan if panel is None else float(len(panel)) for panel in table.panel]
    table.insert(len(Trial._fields), design.error, np.nan)
    table = table.join(pd.DataFrame([rates or {} for rates in table.rates]))
    table = table.join(recovery(table, scorers)) if scorers else table
    tested = table[table.failure.isna() & ~table.dataset.isin(design.problems)]
    for (dataset, _), done in tested.groupby(["dataset", "variant"]):
        cohort, folds = design.cohorts[dataset], design.folds[dataset]
        tests = (folds[split].test for split in done.split)
        errors = cohort.outcome.split_errors(
            HeldOut(rows, cohort.subjects[rows], 0 * rows, predicted)
            for rows, predicted in zip(tests, done.predicted, strict=True)
        )
        for position, name in enumerate(errors, len(Trial._fields)):
            if name not in table:
                table.insert(position, name, np.nan)
        table.loc[done.index, errors.columns] = errors.to_numpy()
    return table


def fold_sizes(design: Design) -> dict[str, tuple[float, float]]:
    """Return each data set's mean numbers of training and test subjects in a split."""
    sizes = {}
    for name, folds in design.folds.items():
        subjects = design.cohorts[name].subjects
        counts = [
            [len(np.unique(subjects[rows])) for rows in (fold.train, fold.test)] for fold in folds
        ]
        sizes[name] = tuple(np.mean(counts, axis=0))
    return sizes
