"""`assess`: the whole procedure, repeated inside outer folds."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn import clone

from ...cohort.design import paired_subjects
from ...data.features import as_list
from ...search.base import BaseSearch
from ...utils.errors import InputError
from ...utils.process_state import single_threaded
from ...utils.seeding import parts_of, seed_of
from ..estimates import prediction_table
from ..folds import outer_folds
from ..parallel import run_tasks
from ..runner import Progress, check_estimator, cohort_for, metrics_of, run_fold
from . import tables
from .details import Baselines, FoldDetails, baselines_of, details_of
from .permutation import Shuffler, p_value
from .preparing import Preparation
from .result import Assessment
from .stability import stability_of

BATCH_CAVEAT = (
    "The intervals hold for new subjects from these batches: a new batch may differ more."
)
CHOSEN_CAVEAT = (
    "The markers that were given to the search were chosen outside the folds, so their choice was "
    "not tested. If it came from these samples, the estimates are too high."
)
BELOW_CHANCE = (
    "This is worse than guessing. That happens when what is held out differs from the rest, as a "
    "batch may, or when unstratified folds leave the tested class the rarer one in training."
)


@single_threaded()
def assess(
    estimator: Any,
    X: Any,
    y: Any = None,
    groups: Any = None,
    cv: Any = None,
    permutations: int = 0,
    random_state: Any = 0,
    n_jobs: int | None = 1,
    *,
    repeats: int | None = None,
    batches: Any = None,
    annotations: pd.DataFrame | None = None,
    positive: Any = None,
    specificity: float = 0.9,
    prevalence: float | None = None,
    horizon: float | None = None,
    baselines: bool | Mapping[str, Any] = False,
    progress: Progress | None = None,
) -> Assessment:
    """Estimate how well a search, a Pipeline or any other estimator predicts unseen subjects.

    Every learned step is redone in each outer fold. The estimator itself is left as it is.

    Parameters
    ----------
    estimator
        Any scikit-learn estimator, fitted or not.
    X, y
        Samples x features, and the outcome. Or a `Dataset` as `X`, which brings its own outcome,
        groups, batches and annotations.
    groups
        The subject behind each sample. Without it, replicates are looked for.
    cv, repeats
        By default 5 stratified folds, or as many as fit, repeated 5 times, or less often from
        250 subjects in each class. `cv` may be a number of folds (run once, or `repeats` times), a
        scikit-learn splitter, or (train, test) pairs.
    batches
        Each sample's batch or site: hold out one at a time, in place of `cv`.
    annotations
        All else that is known of the samples. It may name their subjects, or explain the result.
    permutations
        How often to redo it all on permuted labels, for `p_value`.
    positive, specificity, prevalence
        The class that sensitivity refers to, by default the search's or the one that is not the
        control; the specificity at which sensitivity is also given; and the share of positives at
        which to give predictive values and a decision curve.
    horizon
        For survival, the time at which the AUC and the calibration are given.
    baselines
        True scores lasso, the best single marker and, for classes, boosting and PAM: on the same
        folds, and on the features that the search gets. Or list registered baselines by name, or
        give `{name: estimator}`, which get X as it is.
    random_state, n_jobs, progress
        One seed gives one result for any `n_jobs`. `progress(done, total)` is told of the fits.

    Returns
    -------
    Assessment
        The estimates, with 95% confidence intervals for the model that is fitted on all of `X`.

    >>> import evoprot
    >>> data = evoprot.simulate(40, 500, effect=3)
    >>> result = assess(evoprot.PanelSearch(max_features=3), data.X, data.y, cv=3)
    >>> result.positive, bool(result.summary.loc["balanced_accuracy", "low"] > 0.5)
    ('case', True)
    """
    if not isinstance(permutations, Integral) or permutations < 0:
        raise InputError(f"permutations is a whole number from 0, not {permutations!r}.")
    check_estimator(estimator)
    cohort, seed = cohort_for(estimator, X, y, groups, batches, annotations), seed_of(random_state)
    outcome = cohort.outcome.with_options(
        positive=positive, specificity=specificity, prevalence=prevalence, horizon=horizon
    )
    cohort, estimator = replace(cohort, outcome=outcome), clone(estimator)
    for search in (part for part in parts_of(estimator) if isinstance(part, BaseSearch)):
        search.set_params(**search.settings())  # as objects, which travel to any worker
        if search.outcome_options().get("positive", 0) is None:
            search.set_params(positive=positive)  # for its cut-off
    folds = outer_folds(cohort, cv, seed, repeats, by_batch=batches is not None)
    shuffler = Shuffler(cohort, folds, _reusable(cv), batches is not None, seed)
    fits = _Fits(
        Preparation.of(estimator, cohort), baselines_of(baselines, estimator, cohort), shuffler
    )
    details, null = fits.run(permutations, n_jobs, progress or (lambda done, total: None))

    results, first = [fold.result for fold in details], shuffler.tested()
    metrics = metrics_of(cohort, folds.folds, results)
    panels = [result.markers for result in results if result.markers is not None]
    offered = max(result.n_features for result in results)
    observed = metrics_of(cohort, first, results[: len(first)]).statistic() if null else ()
    caveats = [
        shuffler.caveat(permutations) if null else None,
        CHOSEN_CAVEAT if any(map(has_chosen_markers, parts_of(estimator))) else None,
        outcome.caveat,
        None if batches is None else BATCH_CAVEAT,
        BELOW_CHANCE if metrics.headline().high < outcome.chance else None,
    ]
    return Assessment(
        outcome=outcome,
        metrics=metrics,
        predictions=prediction_table(cohort, folds.folds, results),
        optimism=tables.optimism_table(details, metrics.summary()),
        panels=panels or None,
        stability=stability_of(panels, offered, cohort) if panels else None,
        by_size=tables.size_table(cohort, folds.folds, details),
        baselines=tables.baseline_table(cohort, folds.folds, details),
        adjusted=tables.adjusted_table(cohort, metrics),
        added_value=tables.added_value_table(cohort, folds.folds, details, seed),
        within_subjects=None if paired_subjects(cohort) is None else metrics.within_subjects(),
        p_value=p_value(observed, null) if null else None,
        null_scores=np.array([statistic[0] for statistic in null]),
        folds=folds,
        seed=seed,
        notes=[caveat for caveat in caveats if caveat],
    )


@dataclass(frozen=True, eq=False)
class _Fits:
    """The fits of an assessment, as tasks for any number of workers."""

    preparation: Preparation
    baselines: Baselines
    shuffler: Shuffler

    def run(
        self, permutations: int, n_jobs: int | None, progress: Progress
    ) -> tuple[list[FoldDetails], list[tuple[float, ...]]]:
        """The details of each fold, and the statistic of each permutation."""
        own = [("fold", number) for number in range(len(self.shuffler.folds))]
        null = [("permutation", number) for number in range(permutations)]
        # Kinds take turns, so that the share done foretells the time left.
        share = {task: (n + 1) / len(kind) for kind in (own, null) for n, task in enumerate(kind)}
        fits = dict.fromkeys(own, 1 + len(self.baselines.models))
        fits |= dict.fromkeys(null, len(self.shuffler.tested()))
        results, done, total = {}, 0, sum(fits.values())
        progress(done, total)
        for task, result in run_tasks(_Fits.do, self, sorted(share, key=share.__getitem__), n_jobs):
            results[task], done = result, done + fits[task]
            progress(done, total)
        return [results[task] for task in own], [results[task] for task in null]

    def do(self, task: tuple[str, int]) -> Any:
        """Run one task, which is a fold or a permutation with its number."""
        (kind, number), shuffler = task, self.shuffler
        if kind == "fold":
            return details_of(
                self.preparation, shuffler.cohort, shuffler.folds[number], self.baselines
            )
        cohort, folds = shuffler.draw(number)
        prepared = (self.preparation.for_fold(cohort, fold) for fold in folds)
        results = [run_fold(self.preparation.rest, *split)[1] for split in prepared]
        return metrics_of(cohort, folds, results).statistic()


def has_chosen_markers(search: Any) -> bool:
    """Whether this is a search that was given markers, whose choice no fold can test."""
    return isinstance(search, BaseSearch) and bool(
        as_list(search.include) or as_list(search.initial_panels)
    )


def _reusable(cv: Any) -> Any:
    """A spent generator of splits cannot go to a worker, and the folds hold what it gave."""
    return cv if cv is None or isinstance(cv, Integral) or hasattr(cv, "split") else ()
