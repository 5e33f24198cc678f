"""`compare`: every variant on the same splits, seeds and budget."""

import math
import warnings
from collections.abc import Iterable, Iterator, Mapping
from numbers import Integral, Real
from typing import Any

from sklearn import clone

from ...core.dataset import Dataset
from ...core.errors import InputError, listing
from ...core.features import as_list
from ...core.files import PathLike
from ...core.seeding import parts_of, seed_of
from ...core.wording import counted
from ...formats.store import Store
from ...plugin.registry import installed
from ...search.base import BaseSearch
from ..folds import outer_folds
from ..runner import Progress, cohort_for
from . import convergence, evidence, tables, verdict
from .convergence import ALL
from .problems import OPTIMUM, Problem
from .questions import MARGIN, Questions
from .study import Study
from .trials import Design
from .truth import scorers
from .variants import Variants, on_equal_terms

ONLY_DATASET = "data"


def compare(
    variants: Mapping[str, Any],
    X: Any,
    y: Any = None,
    groups: Any = None,
    cv: Any = None,
    store: PathLike | None = None,
    random_state: Any = 0,
    n_jobs: int | None = 1,
    *,
    repeats: int | None = None,
    seeds: int = 1,
    evaluations: int | str = "equal",
    floor: bool = False,
    target: float | None = None,
    control: str | None = None,
    pairs: str = "control",
    margin: float | Mapping[str, float] = MARGIN,
    truth: Any = None,
    observers: Iterable[object] = (),
    stats: Any = None,
    progress: Progress | None = None,
) -> Study:
    """Find out which variant searches better, and which predicts better.

    Parameters
    ----------
    variants
        `{name: classifier}`, from `evoprot.variants` or of any scikit-learn classifiers.
    X, y, groups
        Or, as `X` alone, a `Dataset`, or several data sets as `{name: Dataset or (X, y, groups)}`,
        or the problems of `evoprot.suite()`.
    cv, repeats, seeds
        The splits, as for `assess`: by default 5 folds, up to 5 times. Each has `seeds` seeds.
    evaluations
        Each search's budget: a number, "equal" for that of the first search, or "own".
    floor
        Add a random search for each fitness.
    target
        The score for `evaluations_to_target`. By default, the worst final score on each split.
    control, pairs
        Each variant is tested against `control`, by default the first, or with "all" in every pair.
    margin
        Smaller differences are of no practical weight: 0.01 is one point of held-out error, and
        1% of a search score. Or `{measure: margin}`.
    truth
        The true markers, or `{data set: markers}`. Simulated spectra and the suite know their own.
    observers, stats
        As for a search's `fit`, in each trial that runs. Statistics go to the study's `logs`.
    store
        A folder that keeps each finished trial. What it holds is not run again.
    random_state, n_jobs, progress
        One seed gives one result for any `n_jobs`. `progress(done, total)` is told of the trials.

    >>> import evoprot
    >>> grid = evoprot.variants(evoprot.PanelSearch(), selection=["rank", "roulette"])
    >>> study = compare(grid, evoprot.simulate(40, 500), cv=3, evaluations=400)
    >>> study.summary.evaluations.to_dict(), study.winner
    ({'rank': 400.0, 'roulette': 400.0}, None)
    """
    if not isinstance(floor, bool):
        raise InputError(f"floor is true or false, not {floor!r}.")
    sources = _datasets(X, y, groups)
    problems = {name: one for name, one in sources.items() if isinstance(one, Problem)}
    prepared = on_equal_terms(variants, evaluations, floor, next(iter(problems.values()), None))
    _check(seeds, target, prepared)
    if store is not None and random_state is None:
        raise InputError("A stored study needs a random_state, or no trial could be used again.")
    estimators = [one.estimator for one in prepared.by_name.values()]
    searches = [part for part in parts_of(estimators) if isinstance(part, BaseSearch)]
    typical = estimators[0]
    if searches:  # the cohort holds the covariates of them all
        covariates = dict.fromkeys(one for search in searches for one in as_list(search.covariates))
        typical = clone(searches[-1]).set_params(covariates=list(covariates))
    cohorts, folds, seed = {}, {}, seed_of(random_state)
    for name, source in sources.items():
        data = problems[name].data() if problems else source
        try:
            cohorts[name] = cohort_for(typical, *data)
            folds[name] = outer_folds(cohorts[name], cv, seed, repeats)
        except ValueError as error:
            if not isinstance(X, Mapping):
                raise
            raise InputError(f"In the data set {name!r}: {error}") from error
    watching = _watching(observers, stats)
    design = Design(prepared.by_name, cohorts, folds, seeds, problems, watching)
    of_recovery = scorers(truth, problems or {n: one[0] for n, one in sources.items()}, cohorts)
    optimum = OPTIMUM if problems else None
    questions = Questions.of(design, prepared, control, pairs, margin)
    for doubt in (doubts := list(questions.out_of_reach(design))):
        warnings.warn(doubt, stacklevel=2)
    results, n_reused = design.run_all(None if store is None else Store(store), n_jobs, progress)

    trials, sizes = tables.trial_table(design, results, of_recovery), tables.fold_sizes(design)
    trials["evaluations_to_target"] = convergence.evaluations_to_target(
        trials, prepared.maximize, optimum if target is None else target
    )
    paired = evidence.tables_of(trials, questions)
    tests = evidence.paired_tests(paired, questions, sizes)
    decisive = tests if len(cohorts) == 1 else tests[tests.dataset == ALL]
    winner = verdict.winner(decisive[decisive.measure == design.error])
    winner = winner or verdict.winner(evidence.all_errors(paired, questions, sizes))
    return Study(
        trials=trials.drop(columns=tables.INTERNAL_COLUMNS),
        summary=tables.summary(trials, design.error, sizes),
        tests=tests,
        curves=convergence.curves(trials),
        ranks=evidence.mean_ranks(paired, questions),
        findings=[
            *verdict.findings(decisive, questions, winner),
            *((verdict.DESIGN, doubt) for doubt in doubts),
            *verdict.failures(trials),
        ],
        winner=winner,
        description=" ".join(_description(prepared, design, len(trials), n_reused)),
        folds=folds,
        evaluations=prepared.evaluations,
        maximize=prepared.maximize,
        n_reused=n_reused,
        error=design.error,
        optimum=optimum,
        _searches=trials[trials.steps.notna()].drop(columns="predicted"),
    )


def _check(seeds: Any, target: Any, prepared: Variants) -> None:
    if not isinstance(seeds, Integral) or seeds < 1:
        raise InputError(f"seeds is how many runs each split gets, from 1, not {seeds!r}.")
    if target is not None and not (isinstance(target, Real) and math.isfinite(target)):
        raise InputError(f"target is a score to reach, not {target!r}.")
    if target is not None and len(prepared.maximize) > 1:
        raise InputError(
            f"One target cannot serve different fitnesses: {listing(list(prepared.maximize))}."
        )


def _watching(observers: Iterable[object], stats: Any) -> dict[str, Any]:
    installed().observers(observers := list(observers))  # a faulty one would fail every trial
    if stats is not None and not hasattr(stats, "compile"):
        raise InputError(f"stats is DEAP's Statistics or MultiStatistics, not {stats!r}.")
    watching = {"observers": observers} if observers else {}
    return watching if stats is None else watching | {"stats": stats}


def _datasets(X: Any, y: Any, groups: Any) -> dict[str, Any]:
    X = {type(X).__name__.lower(): X} if isinstance(X, Problem) else X
    if not isinstance(X, Mapping):
        return {ONLY_DATASET: (X, y, groups)}
    sets = {str(n): (d, None) if isinstance(d, Dataset) else d for n, d in X.items()}
    is_whole = all(isinstance(one, tuple | list) and len(one) in (2, 3) for one in sets.values())
    is_whole |= all(isinstance(one, Problem) for one in sets.values())
    if not sets or not is_whole or y is not None or groups is not None:
        raise InputError(
            "Several data sets go in X alone, as {name: Dataset, (X, y) or (X, y, groups)}. "
            "The suite's problems go there too, but not among data sets."
        )
    if ALL in sets or len(sets) < len(X):
        raise InputError(f"Each data set needs a name of its own, other than {ALL!r}.")
    return sets


def _description(prepared: Variants, design: Design, n_trials: int, n_reused: int) -> Iterator[str]:
    folds, seeds = design.folds, design.seeds
    count, designs = len(prepared.by_name), set(map(str, folds.values()))
    where = [f"{len(folds)} data sets"] if len(folds) > 1 else []
    where += designs if len(designs) == 1 else ()
    each = f", with {seeds} seeds each" if seeds > 1 else ""
    if design.problems:
        where = [f"{counted(len(folds), 'problem')} of the suite"]
        each = f", with {counted(n_trials // count // len(folds), 'run')} on each"
    stored = f", {n_reused:,} of them from the store" if n_reused else ""
    yield f"{counted(count, 'variant')} on {', in '.join(where)}{each}:"
    yield f"{counted(n_trials, 'trial')}{stored}."
    if prepared.evaluations:
        yield f"Each search had a budget of {prepared.evaluations:,} evaluations."
    if prepared.overruled:
        names = listing(prepared.overruled, 3)
        yield f'That replaced the limit of {names}, which evaluations="own" would keep.'
