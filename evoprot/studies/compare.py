"""Runs a study: every variant on the same splits, seeds and budget."""

import math
import warnings
from collections.abc import Iterable, Iterator, Mapping
from numbers import Integral, Real
from typing import Any

from sklearn import clone

from ..data.dataset import Dataset
from ..data.features import as_list
from ..evaluation.folds import outer_folds
from ..evaluation.runner import Progress, cohort_for
from ..evolve.component import Component
from ..evolve.loop import check_stats
from ..formats.store import Store
from ..plugin.registry import installed
from ..search.estimators import PanelSearch
from ..search.pipelines import searches_in
from ..search.settings import plan_of
from ..utils.errors import InputError, listing
from ..utils.files import PathLike
from ..utils.seeding import seed_of
from ..utils.wording import counted
from . import convergence
from .convergence import ALL_DATASETS
from .fronts import front_table, indicators, objectives_by_fitness
from .hypotheses import (
    DEFAULT_MARGIN,
    Hypotheses,
    decides,
    error_tests_of_all_pairs,
    mean_ranks,
    paired_tables,
    paired_tests,
)
from .problems import OPTIMUM, Problem, recovery_scorers, suite
from .study import Study
from .summary import DESIGN, failure_findings, findings, summary_table, winner
from .trials import INTERNAL_COLUMNS, Design, fold_sizes, trial_table
from .variants import PreparedVariants, describe, prepare_variants, unique_name, variants

DEFAULT_DATASET = "data"
BENCHMARK_KINDS = ("strategy", "selection", "crossover", "mutation")
# Two repeats of five splits are ten runs. At this budget the best built-in strategies solve only
# some of them, so the suite can show both better and worse.
BENCHMARK_OPTIONS: dict[str, Any] = {"repeats": 2, "evaluations": 10_000, "floor": True}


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
    margin: float | Mapping[str, float] = DEFAULT_MARGIN,
    truth: Any = None,
    observers: Iterable[object] = (),
    stats: Any = None,
    progress: Progress | None = None,
) -> Study:
    """Find out which variant searches better, and which predicts better.

    Parameters
    ----------
    variants : dict
        Estimators by name: searches, as from `evoprot.variants`, or any of scikit-learn's.
    X : table, Dataset or dict
        The data. Several data sets are given as `{name: Dataset or (X, y, groups)}`, and the
        problems of `evoprot.suite()` as that returns them.
    y, groups : array-like, optional
        The outcome and the subject of each sample, if `X` is a table.
    cv : int or splitter, optional
        The splits, as for `assess`. By default there are 5 folds.
    store : path, optional
        A folder that keeps each finished trial. The trials in it are not run again.
    random_state : int
        The seed of the splits and the searches.
    n_jobs : int
        The number of workers. It does not change the result.
    repeats : int, optional
        How often the cross-validation is repeated. By default that is up to 5 times.
    seeds : int
        The number of runs of each variant on each split.
    evaluations : int, "equal" or "own"
        The budget of each search. "equal" gives all the budget of the first search, and "own"
        leaves each with its own.
    floor : bool
        Whether to add a random search for each fitness and proposal, as a baseline.
    target : float, optional
        The score for `evaluations_to_target`. By default it is each split's worst final score.
    control : str, optional
        The variant that the others are tested against. By default it is the first.
    pairs : {"control", "all"}
        Whether to test each variant against the control, or every pair.
    margin : float or dict
        The difference below which variants are practically equal, or `{measure: margin}`. 0.01 is
        one percentage point of held-out error, and 1% of a search score or a hypervolume.
    truth : list or dict, optional
        The true markers, or `{data set: markers}`. Simulated spectra and the suite know their own.
    observers, stats : optional
        As for a search's `fit`, in each trial that runs. Statistics go to the study's `logs`.
    progress : callable, optional
        It is called as `progress(done, total)` when trials finish.

    Returns
    -------
    Study
        The trials, tests and curves. Print it for the verdict.

    Examples
    --------
    >>> import evoprot
    >>> grid = evoprot.variants(evoprot.PanelSearch(), selection=["rank", "roulette"])
    >>> study = compare(grid, evoprot.simulate(40, 500), cv=3, evaluations=400)
    >>> study.summary.evaluations.to_dict(), study.winner
    ({'rank': 400.0, 'roulette': 400.0}, None)
    """
    if not isinstance(floor, bool):
        raise InputError(f"floor is true or false, not {floor!r}.")
    sources = _datasets(X, y, groups)
    problems = {name: source for name, source in sources.items() if isinstance(source, Problem)}
    prepared = prepare_variants(variants, evaluations, floor, next(iter(problems.values()), None))
    _check(seeds, target, prepared)
    if store is not None and random_state is None:
        raise InputError("A stored study needs a random_state, or no trial could be used again.")
    template = _cohort_template([variant.estimator for variant in prepared.by_name.values()])
    cohorts, folds, seed = {}, {}, seed_of(random_state)
    for name, source in sources.items():
        data = problems[name].data() if problems else source
        try:
            cohorts[name] = cohort_for(template, *data)
            folds[name] = outer_folds(cohorts[name], cv, seed, repeats)
        except ValueError as error:
            if not isinstance(X, Mapping):
                raise
            raise InputError(f"In the data set {name!r}: {error}") from error
    fit_params, objectives = _fit_params(observers, stats), objectives_by_fitness(prepared.by_name)
    design = Design(prepared.by_name, cohorts, folds, seeds, problems, fit_params, objectives)
    scorers = recovery_scorers(
        truth, problems or {name: sources[name][0] for name in sources}, cohorts
    )
    optimum = OPTIMUM if problems else None
    hypotheses = Hypotheses.of(design, prepared, control, pairs, margin)
    for caution in (cautions := list(hypotheses.power_warnings(design))):
        warnings.warn(caution, stacklevel=2)
    results, n_reused = design.run_all(None if store is None else Store(store), n_jobs, progress)

    trials, sizes = trial_table(design, results, scorers), fold_sizes(design)
    is_search = trials.steps.notna()
    trials["evaluations_to_target"] = convergence.evaluations_to_target(
        trials[is_search], prepared.maximize, optimum if target is None else target
    )
    fronts = front_table(trials, objectives)
    front_measures, references = indicators(fronts, objectives)
    trials = trials.join(front_measures)
    paired = paired_tables(trials, hypotheses)
    tests = paired_tests(paired, hypotheses, sizes)
    decisive = tests[decides(tests.dataset, len(cohorts))]
    best = winner(decisive[decisive.measure == design.error])
    best = best or winner(error_tests_of_all_pairs(paired, hypotheses, sizes))
    return Study(
        trials=trials.drop(columns=INTERNAL_COLUMNS),
        summary=summary_table(trials, design.error, sizes),
        tests=tests,
        curves=convergence.curves(trials[is_search]),
        ranks=mean_ranks(paired, hypotheses),
        fronts=fronts.reset_index(drop=True),
        references=references,
        findings=[
            *findings(decisive, hypotheses, best),
            *((DESIGN, caution) for caution in cautions),
            *failure_findings(trials),
        ],
        winner=best,
        description=" ".join(_description(prepared, design, len(trials), n_reused)),
        folds=folds,
        evaluations=prepared.evaluations,
        maximize=prepared.maximize,
        n_reused=n_reused,
        error=design.error,
        optimum=optimum,
        main_measures=hypotheses.main,
        _searches=trials[is_search].drop(columns=["predicted", "front", "rates"]),
    )


def benchmark(component: Any, search: Any = None, **options: Any) -> Study:
    """Compare a strategy or operator with the registered ones of its kind, on `suite()`.

    Parameters
    ----------
    component : Strategy, Selection, Crossover or Mutation
        The component to measure. Every other variant is tested against it.
    search : PanelSearch, optional
        The search that gives the other settings. By default it is `PanelSearch()`.
    **options
        Arguments of `compare`. By default there are 10 runs of 10,000 evaluations on each problem,
        and a random search is added.

    Returns
    -------
    Study
        The results. Print it for the verdict.
    """
    if not isinstance(component, Component) or component.kind not in BENCHMARK_KINDS:
        raise InputError(
            "Give a strategy, selection, crossover or mutation as an object, such as "
            f'evoprot.component("selection", "rank"), not {component!r:.80}.'
        )
    search, kind = PanelSearch() if search is None else search, component.kind
    grid = variants(search, **{kind: {describe(component): component}})
    for entry in installed().entries(kind):
        try:
            rival = entry.cls.resolve(entry.name)
            variant = clone(search).set_params(**{kind: rival})
            plan_of(variant.settings())
        except InputError:  # It needs parameters, or another encoding.
            continue
        if rival != component:
            grid[unique_name(entry.name, grid)] = variant
    return compare(grid, suite(), **BENCHMARK_OPTIONS | options)


def _cohort_template(estimators: list[Any]) -> Any:
    """Return an estimator by which to convert the data, with the covariates of every search."""
    if not (searches := searches_in(estimators)):
        return estimators[0]
    covariates = dict.fromkeys(name for search in searches for name in as_list(search.covariates))
    return clone(searches[-1]).set_params(covariates=list(covariates))


def _check(seeds: Any, target: Any, prepared: PreparedVariants) -> None:
    if not isinstance(seeds, Integral) or seeds < 1:
        raise InputError(f"seeds is how many runs each split gets, from 1, not {seeds!r}.")
    if target is not None and not (isinstance(target, Real) and math.isfinite(target)):
        raise InputError(f"target is a score to reach, not {target!r}.")
    if target is not None and len(prepared.maximize) > 1:
        raise InputError(
            f"One target cannot serve different fitnesses: {listing(list(prepared.maximize))}."
        )


def _fit_params(observers: Iterable[object], stats: Any) -> dict[str, Any]:
    installed().observers(observers := list(observers))  # A faulty one would fail every trial.
    check_stats(stats)
    fit_params = {"observers": observers} if observers else {}
    return fit_params if stats is None else fit_params | {"stats": stats}


def _datasets(X: Any, y: Any, groups: Any) -> dict[str, Any]:
    """Return each data set's arguments `(X, y)` or `(X, y, groups)`, or its problem, by name."""
    X = {type(X).__name__.lower(): X} if isinstance(X, Problem) else X
    if not isinstance(X, Mapping):
        return {DEFAULT_DATASET: (X, y, groups)}
    sets = {str(name): (X[name], None) if isinstance(X[name], Dataset) else X[name] for name in X}
    are_data = all(isinstance(data, tuple | list) and len(data) in (2, 3) for data in sets.values())
    are_problems = all(isinstance(data, Problem) for data in sets.values())
    if not sets or not (are_data or are_problems) or y is not None or groups is not None:
        raise InputError(
            "Several data sets go in X alone, as {name: Dataset, (X, y) or (X, y, groups)}. "
            "The suite's problems go there too, but not among data sets."
        )
    if ALL_DATASETS in sets or len(sets) < len(X):
        raise InputError(f"Each data set needs a name of its own, other than {ALL_DATASETS!r}.")
    return sets


def _description(
    prepared: PreparedVariants, design: Design, n_trials: int, n_reused: int
) -> Iterator[str]:
    """Yield the phrases that describe a study's design."""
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
    if drawn := list(dict.fromkeys(prepared.proposals.values())):
        yield f"Random search drew its columns as its rivals did, by the proposal {listing(drawn)}."
    if prepared.overridden:
        names = listing(prepared.overridden, 3)
        yield f'That replaced the limit of {names}, which evaluations="own" would keep.'
