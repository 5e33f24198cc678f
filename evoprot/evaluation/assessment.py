"""`assess`: nested cross-validation of a whole procedure, and its negative control."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from ..cohort.cohort import Cohort
from ..cohort.design import paired_subjects
from ..data.features import Features, as_list
from ..data.matrix_noise import noise_columns
from ..outcomes.cutoff import checked_aim
from ..outcomes.kinds import kind_of
from ..outcomes.metrics import Estimate
from ..search.base import BaseSearch
from ..search.estimators import SEARCHES
from ..search.pipelines import searches_in, steps_of
from ..utils.arrays import BoolArray, FloatArray
from ..utils.errors import InputError
from ..utils.process_state import single_threaded
from ..utils.seeding import parts_of, seed_of
from ..utils.wording import counted
from . import fold_details as tables
from .estimates import Estimates, prediction_table
from .fold_details import Baselines, FoldDetails, baselines_of, details_of
from .folds import Folds, outer_folds
from .parallel import run_tasks
from .permutation import Shuffler, p_value
from .preparing import Preparation
from .runner import Progress, check_estimator, cohort_for, metrics_of, run_split, with_components
from .stability import Stability, stability_of
from .subgroups import metric_name, subgroup_table, subgroups_of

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


@dataclass(eq=False, repr=False)
class Assessment(Estimates):
    """How well a whole procedure predicts subjects that it has not seen. Print it.

    Attributes
    ----------
    summary
        `estimate`, `low` and `high` (95%) of balanced_accuracy, accuracy, sensitivity,
        specificity, auc, and sensitivity_at_specificity (at `fixed_specificity`). With a
        `prevalence`, also of ppv and npv. For a number, of r2, rmse and spearman. For survival, of
        c_index, and of the auc at the `horizon`. Ordered classes also have c_index and mean_error.
    agreement, prediction_interval
        For a number: each sample's observed and predicted value, and what to add to a prediction.
    risk_groups, horizon_calibration
        For survival: Kaplan-Meier curves by third of the risk, and those thirds at the horizon.
    classes, positive
        Among more than two classes `positive` is None unless it was given, and each class is
        positive in turn.
    predictions
        A row for each sample in each repeat: sample, row, subject, repeat, fold, truth, predicted,
        and `score_CLASS`, a probability if the classifier has them, and `no_call`, the reason why
        `evoprot.call` would give none. `no_calls` has those rows.
    calibration, calibration_slope, decision_curve
        From the probabilities, or None. The last needs a `prevalence`.
    confusion, roc
        True x predicted classes, in subjects. For each positive class, the sensitivity by
        1 - specificity. Both are means over the repeats.
    optimism
        For the training rows, and the search's own score if that is an accuracy: the metric, what
        was `claimed`, what was `held_out`, and the difference, `optimism`.
    panels, stability
        Each fold's markers, and how alike they are. None if nothing selects features.
    by_size
        By cap on the panel: balanced_error, low, high, and the mean number of markers. Empty
        unless a PanelSearch makes the predictions.
    baselines
        On the same folds: balanced_accuracy, low, high, auc, markers. Empty unless asked for.
    by_subgroup
        By annotation, group and metric: `estimate`, `low`, `high`, the `subjects` that it rests on
        (of the rarer class, or with an event), and whether the group is `too_small` to tell.
    plain_cost
        By metric, on the same folds and panels and without any cut-off: this `model`, the `plain`
        one, and the `difference`. Empty unless a search with another model predicts.
    adjusted
        For each annotation that goes with the outcome, the headline among samples alike in it.
        NaN where the outcome follows from the annotation alone.
    added_value
        With covariates: the headline of these alone, of a panel alone, of both, and the gain.
    within_subjects
        For pairs or matched sets, how often a subject's own samples are put in the right order.
    p_value, null_scores
        The permutation test, and each permutation's balanced accuracy. None and empty without it.
    folds, n_samples, n_subjects, seed, notes
        `str(folds)` describes them. The counts are of those that were held out.
        `notes` are sentences that a reader of the result should see.
    """

    heading = "Held-out performance"

    optimism: pd.DataFrame
    panels: list[list[str]] | None
    stability: Stability | None
    by_size: pd.DataFrame
    baselines: pd.DataFrame
    plain_cost: pd.DataFrame
    adjusted: pd.DataFrame
    added_value: pd.DataFrame
    within_subjects: Estimate | None
    p_value: float | None
    null_scores: FloatArray
    folds: Folds
    seed: int

    def _extra_lines(self) -> list[tuple[str, str]]:
        lines = [("Held out in", str(self.folds))]
        if self.within_subjects is not None:
            lines.append(("Within subjects", f"{self.within_subjects} of pairs in the right order"))
        lines += [
            (name.capitalize(), str(Estimate(*row))) for name, *row in self.added_value.itertuples()
        ]
        for name, *row in self.adjusted.itertuples():
            found = "cannot be told from the outcome" if np.isnan(row[0]) else Estimate(*row)
            lines.append(("Adjusted", f"for {name}: {found}"))
        if self.p_value is not None:
            count = len(self.null_scores)
            lines.append(
                ("Against chance", f"p = {self.p_value:.3g} ({counted(count, 'permutation')})")
            )
        for source, metric, *_, optimism in self.optimism.itertuples():
            is_headline = metric == self.outcome.metric
            name = self.outcome.metric_name if is_headline else metric.replace("_", " ")
            lines.append(("Optimism", f"{optimism:+z.3f} in {name} on the {source}"))
        for metric, own, plain, _ in self.plain_cost.itertuples():
            lines.append(("Plain model", f"{plain:.3f} against {own:.3f} in {metric_name(metric)}"))
        if self.stability is not None:
            lines.append(("Stability", str(self.stability)))
        for name, estimate, low, high, *_, markers in self.baselines.itertuples():
            size = "" if np.isnan(markers) else f", {counted(round(markers), 'marker')}"
            lines.append(("Baseline", f"{Estimate(estimate, low, high)} {name}{size}"))
        return lines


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
    subgroups: Any = None,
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
    subgroups
        What to give the result by, such as stage or sex: a table with a row for each sample, or
        names of annotations. True takes every annotation that has a few groups, and the age.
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
    cohort, estimator = replace(cohort, outcome=outcome), with_components(estimator)
    divisions, aim = subgroups_of(subgroups, cohort, X), locked_aim(estimator)
    for search in searches_in(estimator):
        if search._outcome_options().get("positive", 0) is None:
            search.set_params(positive=positive)  # for its cut-off
    folds = outer_folds(cohort, cv, seed, repeats, by_batch=batches is not None)
    shuffler = Shuffler(cohort, folds, _reusable(cv), batches is not None, seed)
    fits = _Fits(
        Preparation.of(estimator, cohort), baselines_of(baselines, estimator, cohort), shuffler
    )
    details, null = fits.run(permutations, n_jobs, progress or (lambda done, total: None))

    results, first = [fold.result for fold in details], shuffler.compared_folds()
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
        by_subgroup=subgroup_table(divisions, outcome, metrics.held),
        aim=aim,
        plain_cost=tables.plain_cost_table(cohort, folds.folds, details),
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
        """Return the details of each fold, and the statistic of each permutation."""
        own = [("fold", number) for number in range(len(self.shuffler.folds))]
        null = [("permutation", number) for number in range(permutations)]
        # Folds and permutations are interleaved, so that the share done predicts the time left.
        share = {task: (n + 1) / len(kind) for kind in (own, null) for n, task in enumerate(kind)}
        fits = dict.fromkeys(own, 1 + len(self.baselines.models))
        fits |= dict.fromkeys(null, len(self.shuffler.compared_folds()))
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
        results = [
            run_split(self.preparation.rest, data.take(fold.train), data.take(fold.test), fold)[1]
            for data, fold in prepared
        ]
        return metrics_of(cohort, folds, results).statistic()


def locked_aim(estimator: Any) -> tuple[str, float] | None:
    """Return what the final search of an `estimator` locks its cut-off for, if it has one."""
    search = steps_of(estimator)[-1]
    threshold = getattr(search, "threshold", None) if isinstance(search, BaseSearch) else None
    return checked_aim(threshold) if threshold else None


def has_chosen_markers(search: Any) -> bool:
    """Tell whether this is a search that was given markers, whose choice no fold can test."""
    return isinstance(search, BaseSearch) and bool(
        as_list(search.include) or as_list(search.initial_panels)
    )


def _reusable(cv: Any) -> Any:
    """Drop a `cv` of explicit splits: the folds hold them, and a generator cannot be pickled."""
    return cv if cv is None or isinstance(cv, Integral) or hasattr(cv, "split") else ()


def noise_region(X: Any) -> BoolArray:
    """Find the columns of protein profiles that hold matrix noise.

    Only an axis that reaches past m/z 5,000 has any. In a table of peaks, where the noise cannot be
    seen, they are all the columns below m/z 1,500.

    Parameters
    ----------
    X
        A DataFrame of spectra, whose columns are named by their m/z.

    Returns
    -------
    numpy.ndarray
        True for each column of noise.

    >>> import pandas as pd
    >>> noise_region(pd.DataFrame(columns=["2.79", "1800.5", "9000.1"])).tolist()
    [True, False, False]
    """
    return noise_columns(Features.of(X), np.asarray(X))


def negative_control(
    X: Any, y: Any = None, groups: Any = None, *, region: Any = None, **options: Any
) -> Assessment | None:
    """Assess the default search on columns where it should find nothing.

    Parameters
    ----------
    X, y, groups
        As for `assess`. The outcome may be classes, a number or survival.
    region
        A mask of the columns to search. By default it is the `noise_region`.
    options
        Further arguments of `assess`.

    Returns
    -------
    Assessment or None
        None if the region is empty. If its `beats_chance` is true, the samples differ with their
        outcome in ways that are probably not biology.
    """
    search = SEARCHES[(X.outcome if isinstance(X, Cohort) else kind_of(y, X)).kind]()
    cohort = cohort_for(search, X, y, groups, annotations=options.pop("annotations", None))
    region = noise_columns(cohort.features, cohort.values) if region is None else region
    if np.shape(region) != (cohort.features.count,):
        raise InputError(
            f"region needs True or False for each of the {cohort.features.count:,} columns."
        )
    if not len(columns := np.flatnonzero(region)):
        return None
    # The search does not adjust for batches or covariates, whose traces the control is to show.
    noise = replace(
        cohort,
        values=cohort.values[:, columns],
        features=cohort.features.take(columns),
        batches=None,
        covariates=None,
    )
    return assess(search, noise, **options)
