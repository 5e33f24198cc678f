"""`learning_curve`: what more subjects would bring, and how many a validation needs."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from ..cohort.cohort import Cohort
from ..cohort.folds import subject_strata
from ..outcomes.base import Outcome
from ..outcomes.metrics import TAIL, Estimate, HeldOut, Metrics
from ..utils.arrays import FloatArray, IntArray
from ..utils.errors import InputError
from ..utils.process_state import outer_fold, single_threaded
from ..utils.seeding import parts_of, seed_of
from ..utils.wording import counted
from .assessment import CHOSEN_CAVEAT, has_chosen_markers, locked_aim
from .estimates import Question
from .folds import Fold, Folds, outer_folds
from .parallel import run_tasks
from .preparing import Preparation
from .runner import (
    FoldResult,
    Progress,
    check_estimator,
    cohort_for,
    metrics_of,
    pooled,
    run_split,
    training_estimates,
    with_components,
)
from .stability import stability_of

SHARES = (0.25, 0.35, 0.5, 0.7, 1.0)  # of each fold's training subjects, in nearly equal ratios
MULTIPLES = (1, 1.5, 2, 3)  # of the cohort. Further out, the curves that fit differ too widely.
FEWEST_IN_A_STRATUM = 3  # A search's inner folds need these.
# An error falls towards its floor as a power of the number of subjects: the first for a fixed
# model, and a lower one while markers are still being found.
POWERS = np.linspace(0.3, 1, 15)
GAPS = np.linspace(0, 1, 201)  # The share of the present error that lies above the floor.
MOST_SUBJECTS = 100_000  # A validation that needs more is given as NaN.
PLANNED = ("balanced_accuracy", "sensitivity", "specificity", "auc", "r2", "spearman", "c_index")
ROUNDS = 12  # of adjusting the size of a validation, which mostly settles to 2% within four
NO_SIGNAL = (
    "Nothing shows yet that the procedure beats guessing, so no gain is forecast. The band says "
    "what more subjects could bring if there is a signal."
)
FEW_SIZES = "The cohort is too small to learn from its parts, so the band hardly rests on a curve."


@dataclass(eq=False, repr=False)
class LearningCurve(Question):
    """How a procedure's result grows with the subjects that it learns from. Print it.

    Attributes
    ----------
    table
        A row for each size: `subjects`, and the `estimate` of the metric `question` from `low` to
        `high`. A measured row has a 95% interval, the panels' mean number of `markers` and their
        `stability`. A row that is `extrapolated` has a band for the result at that size.
    outcome, aim, metrics
        What is predicted, what any cut-off is locked for, and the held-out metrics at the largest
        measured size.
    folds, n_subjects, notes
        `str(folds)` describes them. `notes` are sentences that a reader should see.
    """

    table: pd.DataFrame
    metrics: Metrics
    folds: Folds
    n_subjects: int
    notes: list[str]

    def validation_size(self, width: float = 0.1) -> pd.DataFrame:
        """Work out how many new subjects give each metric a 95% interval of a wanted `width`.

        The new subjects are taken to be like these, in their mix of outcomes and in how well they
        are predicted. The intervals are those of `validate`.

        Returns
        -------
        DataFrame
            For each metric: the value to be `expected`, the `subjects`, and how many of these are
            of each class, or have an event.
        """
        if not (isinstance(width, Real) and 0 < float(width) < 1):
            raise InputError(f"width= (--width) lies between 0 and 1, such as 0.1, not {width!r}.")
        rows, expected = {}, self.metrics.summary()["estimate"].dropna()
        for metric in expected.index.intersection(PLANNED, sort=False):
            count = _subjects_for(self.outcome, self.metrics.held, metric, width)
            makeup = {
                name: np.round(count * share) for name, share in self.outcome.makeup().items()
            }
            rows[metric] = expected[metric], count, *makeup.values()
        columns = ["expected", "subjects", *self.outcome.makeup()]
        return pd.DataFrame(list(rows.values()), pd.Index(rows, name="metric"), columns)

    @property
    def answer(self) -> str:
        """What the cohort gives now, and what the largest one may, in two sentences."""
        shown, table = self.shown, self.table
        now, most = table[~table["extrapolated"]].iloc[-1], table.iloc[-1]
        return (
            f"Learning from {counted(now['subjects'], 'subject')}, the held-out "
            f"{self.question_name} was {shown(now['estimate'])} (95% interval "
            f"{shown(now['low'])} to {shown(now['high'])}). From {most['subjects']:,} subjects "
            f"like these, expect {shown(most['estimate'])}, within {shown(most['low'])} to "
            f"{shown(most['high'])}."
        )

    def __repr__(self) -> str:
        table = self.table.round(3).to_string(index=False, na_rep="")
        return "\n".join([self.answer, table, *self.notes])


@single_threaded()
def learning_curve(
    estimator: Any,
    X: Any,
    y: Any = None,
    groups: Any = None,
    cv: Any = None,
    *,
    repeats: int | None = None,
    random_state: Any = 0,
    n_jobs: int | None = 1,
    progress: Progress | None = None,
) -> LearningCurve:
    """Measure a procedure on parts of the cohort, and extrapolate to three times its size.

    Each outer fold learns from a quarter up to all of its training subjects, and is tested on the
    same held-out ones. That takes about four times as long as `assess`.

    Parameters
    ----------
    estimator, X, y, groups, cv, repeats, random_state, n_jobs, progress
        As for `assess`, whose folds these are.

    Returns
    -------
    LearningCurve
        Its `table` has a row for each size, and `validation_size` plans the next cohort.

    Examples
    --------
    >>> import evoprot
    >>> data = evoprot.simulate(60, 200, effect=1.5)
    >>> learning_curve(evoprot.PanelSearch(), data, cv=3).table["subjects"].tolist()
    [10, 14, 20, 28, 40, 60, 90, 120, 180]
    """
    check_estimator(estimator)
    cohort, seed = cohort_for(estimator, X, y, groups), seed_of(random_state)
    folds = outer_folds(cohort, cv, seed, repeats)
    by_size = list(_smaller_folds(cohort, folds))
    tasks = [(size, number) for number in range(len(folds)) for size in range(len(by_size))]
    shared, results = (Preparation.of(with_components(estimator), cohort), cohort, by_size), {}
    for task, result in run_tasks(_run, shared, tasks, n_jobs):
        results[task] = result
        if progress:
            progress(len(results), len(tasks))

    rows, by_fold, asked = [], [], Question(cohort.outcome, locked_aim(estimator))
    for size, parts in enumerate(by_size):
        own = [results[size, number] for number in range(len(folds))]
        # Each row is of models of its own size, so nothing is allowed for a larger final one.
        held = replace(metrics_of(cohort, parts, own).held, held_out_share=0.0)
        metrics = cohort.outcome.metrics(held)
        subjects = np.mean([len(set(cohort.subjects[part.train])) for part in parts])
        found = metrics.summary().loc[asked.question]
        rows.append((round(subjects), *found, *_panels(cohort, own), False))
        by_fold.append([_error(cohort, asked, *pair) for pair in zip(parts, own, strict=True)])
    columns = ["subjects", *Estimate._fields, "markers", "stability", "extrapolated"]
    measured, outcome = pd.DataFrame(rows, columns=columns), cohort.outcome
    sizes = np.round(cohort.n_subjects * np.array(MULTIPLES)).astype(int)
    bands = extrapolate(measured, np.array(by_fold), held, asked.guessing, sizes)
    rows += [(size, *band, np.nan, np.nan, True) for size, band in zip(sizes, bands, strict=True)]
    notes = [
        CHOSEN_CAVEAT if any(map(has_chosen_markers, parts_of(estimator))) else None,
        None if measured["low"].iloc[-1] > asked.guessing else NO_SIGNAL,
        None if len(measured) > 2 else FEW_SIZES,
    ]
    table = pd.DataFrame(rows, columns=columns)
    return LearningCurve(
        outcome, asked.aim, table, metrics, folds, cohort.n_subjects, list(filter(None, notes))
    )


def _smaller_folds(cohort: Cohort, folds: Folds) -> Iterator[list[Fold]]:
    """Yield the folds with each share of their training subjects that is enough to learn from.

    Each part holds the smaller ones, and has the strata in the same proportions.
    """
    subjects, strata = cohort.subjects, cohort.outcome.strata
    kinds, orders, last = subject_strata(strata, subjects), [], 0
    for fold in folds:
        drawn = np.random.default_rng([fold.seed, 7]).permutation(np.unique(subjects[fold.train]))
        within = pd.Series(drawn).groupby(kinds[drawn])
        orders.append(
            drawn[((within.cumcount() + 0.5) / within.transform("size")).argsort(kind="stable")]
        )
    for share in SHARES[:-1]:
        kept = [order[: round(share * len(order))] for order in orders]
        parts = [
            fold._replace(train=fold.train[np.isin(subjects[fold.train], chosen)])
            for fold, chosen in zip(folds, kept, strict=True)
        ]
        if len(kept[0]) > last and all(_is_enough(cohort, part.train) for part in parts):
            last = len(kept[0])
            yield parts
    yield list(folds)


def _is_enough(cohort: Cohort, rows: IntArray) -> bool:
    strata, subjects = cohort.outcome.strata, cohort.subjects[rows]
    counts = [len(set(subjects[strata[rows] == stratum])) for stratum in np.unique(strata)]
    return min(counts) >= FEWEST_IN_A_STRATUM and not cohort.outcome.lacking(rows)


def _run(shared: tuple[Preparation, Cohort, list[list[Fold]]], task: tuple[int, int]) -> FoldResult:
    """Fit and test one fold at one size, and measure the model on its own training rows."""
    (preparation, cohort, by_size), (size, number) = shared, task
    cohort, fold = preparation.for_fold(cohort, by_size[size][number])
    train = cohort.take(fold.train)
    fitted, result = run_split(preparation.rest, train, cohort.take(fold.test), fold)
    with outer_fold():
        result.on_training = training_estimates(
            train, cohort.outcome.predictions_of(fitted, train.X)
        )
    return result


def _panels(cohort: Cohort, results: list[FoldResult]) -> tuple[float, float]:
    """Return the mean size of the folds' panels, and their stability by peak or cluster."""
    if not (panels := [result.markers for result in results if result.markers is not None]):
        return np.nan, np.nan
    stability = stability_of(panels, max(result.n_features for result in results), cohort)
    return float(np.mean(list(map(len, panels)))), stability.nogueira_by_cluster


def _error(cohort: Cohort, asked: Question, fold: Fold, result: FoldResult) -> float:
    if cohort.outcome.lacking(fold.test):
        return np.nan
    held = pooled(cohort, [fold], [result])
    if asked.aim:
        return float(1 - cohort.outcome.metrics(held).summary().loc[asked.question, "estimate"])
    return float(cohort.outcome.split_errors([held]).iloc[0, 0])


def extrapolate(
    measured: pd.DataFrame, by_fold: FloatArray, held: HeldOut, chance: float, sizes: IntArray
) -> list[Estimate]:
    """Forecast the metric at larger `sizes`, with a band.

    The candidates are power laws through the last measured error, cut off at guessing. Each weighs
    by how well it fits the smaller sizes. The forecast takes those whose floor is no lower than the
    error on the training rows. The band's top takes all, since a search that has yet to find its
    markers does badly on its training rows too. The doubts about the gain and about the last
    estimate add in quadrature.

    Parameters
    ----------
    measured, by_fold
        The measured rows of the `table`, and sizes x folds of errors.
    held, chance
        The predictions at the largest size, and what guessing gives.
    """
    last, errors = measured.iloc[-1], 1 - measured["estimate"].to_numpy()
    error, guessing = errors[-1], 1 - chance
    gaps = error * GAPS[:, None, None]

    def gains(subjects: Any) -> FloatArray:
        """Return floors x powers x sizes of what each curve gains over the last measured size."""
        ratios = np.asarray(subjects, float) / last["subjects"]
        return np.asarray(gaps * (1 - ratios ** -POWERS[:, None]))

    ceiling = max(guessing, error)
    misses = np.minimum(error - gains(measured["subjects"]), ceiling) - np.minimum(errors, ceiling)
    # The folds share their subjects, so they tell no more than those of one repeat would.
    changes = pd.DataFrame((by_fold - by_fold[-1]).T)
    per_repeat = by_fold.shape[1] / (held.repeats.max() + 1)
    variances = changes.var().fillna(1).to_numpy() / per_repeat + held.rows.size**-2.0
    misfits = (misses**2 / variances).sum(axis=2)
    # If even the best curve fits badly, the noise is taken to be that much greater.
    misfits /= max(misfits.min() / max(len(errors) - 1, 1), 1)
    ahead = gains(sizes)

    def quantile(share: float, kept: Any = slice(None)) -> FloatArray:
        weights = np.exp((misfits[kept].min() - misfits[kept]) / 2).ravel()
        found = ahead[kept].reshape(len(weights), -1)
        return np.asarray(np.quantile(found, share, 0, weights=weights, method="inverted_cdf"))

    is_likely = held.overfitting >= GAPS
    least, likely, most = quantile(TAIL, is_likely), quantile(0.5, is_likely), quantile(1 - TAIL)
    if not last["low"] > chance:
        least = likely = 0 * likely
    estimate = last["estimate"] + likely
    low = estimate - np.hypot(last["estimate"] - last["low"], likely - least)
    high = estimate + np.hypot(last["high"] - last["estimate"], most - likely)
    # What lies below guessing is the pilot's bad luck or overfitting, which more subjects wear off.
    estimate, high = np.maximum(estimate, chance), high.clip(chance, 1)
    return list(map(Estimate, estimate, low, high))


def _subjects_for(outcome: Outcome, held: HeldOut, metric: str, width: float) -> float:
    """Find the size of a cohort like `held` on which a fixed model's interval has this `width`."""
    # Each test of a subject stands for a new one. An even sample of them, in the order of their
    # outcomes and predictions, has the same metrics at any size.
    tests = pd.Series(held.subjects).groupby([held.subjects, held.repeats]).indices.values()
    keys = (held.scores[:, -1], held.predicted, outcome.strata[held.rows])
    places = np.argsort(np.lexsort(keys))
    tests = sorted(tests, key=lambda entries: places[entries[0]])
    count = len(set(held.subjects))
    for _ in range(ROUNDS):
        drawn = [tests[int((place + 0.5) * len(tests) / count)] for place in range(count)]
        part, subjects = (
            held.take(np.concatenate(drawn)),
            np.arange(count).repeat(list(map(len, drawn))),
        )
        if outcome.lacking(part.rows):
            count *= 2
            continue
        new = HeldOut(part.rows, subjects, 0 * subjects, part.predicted, part.scores)
        _, low, high = outcome.metrics(new).summary().loc[metric]
        # An interval narrows about as the root of the number of subjects.
        needed = count * ((high - low) / width) ** 2
        if not needed <= MOST_SUBJECTS:
            return np.nan
        if abs(needed - count) <= 0.02 * count:
            break
        count = int(np.ceil(np.sqrt(count * needed) if needed < count else needed))
    return float(count)
