"""`analyse`: the search, its assessment and the audit in one call."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from joblib import effective_n_jobs
from sklearn.base import clone
from sklearn.pipeline import Pipeline, make_pipeline

from ..cohort.cohort import Cohort
from ..data.dataset import Dataset
from ..data.features import Features, as_list
from ..data.matrix_noise import PROFILES_REACH, USUAL_EDGE, noise_columns
from ..evolve.context import Context
from ..evolve.loop import INTERRUPTED
from ..evolve.stopping import StopRule
from ..model.step import Step
from ..outcomes.kinds import kind_of
from ..outcomes.ordered import order_hint
from ..plugin.hookspecs import hookimpl
from ..search.base import BaseSearch
from ..search.estimators import SEARCHES
from ..search.preparation import preparation_steps
from ..utils.errors import InputError, InterruptedWarning
from ..utils.seeding import seed_of
from .analysis_result import Analysis
from .assessment import Assessment, assess, has_chosen_markers, negative_control
from .audit import audit
from .audit_result import Audit
from .folds import outer_folds, usual_repeats
from .runner import Progress, cohort_for
from .subgroups import subgroups_of

StageProgress = Callable[[str, float, float], object]  # the stage, how much is done, and of what

# A run may take this many times the memory of its matrix in float32, and this many bytes more.
MEMORY_IN_MATRICES, SPARE_BYTES = 4, 1e9
# These were measured: the libraries, a worker, and what a run and a fold keep of each feature.
LIBRARY_BYTES, WORKER_BYTES, FEATURE_BYTES, FOLD_FEATURE_BYTES = 3.5e8, 4e7, 200, 350


def analyse(
    data: Dataset,
    search: BaseSearch | None = None,
    preparation: Sequence[Step] | Mapping[str, Any] | None = None,
    *,
    leave_one_batch_out: bool = False,
    independent: bool = False,
    n_jobs: int | None = 1,
    progress: StageProgress | None = None,
    on_panel: Callable[[Pipeline], object] | None = None,
    **options: Any,
) -> Analysis:
    """All that `evoprot run` does: find a panel, test the whole procedure, and audit the data.

    Parameters
    ----------
    data
        What `evoprot.read` returns.
    search
        By default the one for the kind of outcome. Its seed is that of the folds too.
    preparation
        Steps, or options of `preparation_steps`. Unless these give a range of m/z, the noise region
        of protein profiles is left out of the search, and serves as its negative control.
    leave_one_batch_out, options
        The folds, and other arguments of `assess`. Here the baselines and the subgroups are on by
        default, and `specificity` is that of a locked cut-off.
    independent
        Every sample is of another subject, however alike some are.
    progress, on_panel
        `progress(stage, done, total)` is told how far each stage is, and `on_panel` gets the
        fitted Pipeline before the longer work begins.
    n_jobs
        How many cores to use. With -1, as many as have room for their folds in memory.

    Returns
    -------
    Analysis
        The fitted `model`, its `assessment`, the `audit`, and the `answer` in words.

    >>> import evoprot
    >>> analysis = analyse(evoprot.simulate(40, 400, effect=3), cv=2, repeats=1, baselines=False)
    >>> analysis.assessment.beats_chance
    True
    """
    search = SEARCHES[kind_of(data.y).kind]() if search is None else clone(search)
    seed = seed_of(search.random_state)
    search.set_params(random_state=seed, n_jobs=1)
    for key in search._outcome_options().keys() & options.keys():
        search.set_params(**{key: options.pop(key)})  # so that the model keeps it
    cohort = cohort_for(search, data, None, np.arange(len(data.X)) if independent else None)
    tell = progress or (lambda *_: None)
    tell("Auditing the data", 0, 1)
    findings = audit(cohort)
    _refuse_odd_features(
        findings,
        [*data.origin.options.get("keep", ()), *as_list(search.include), *as_list(search.exclude)],
    )
    procedure = procedure_for(cohort.features, search, preparation)

    if leave_one_batch_out and data.batches is None:
        raise InputError("Leaving one batch out needs batches: name them with batch= (--batch).")
    has_own_folds = not leave_one_batch_out and isinstance(options.get("cv", 0), int)
    repeats = {"repeats": usual_repeats(cohort)} if has_own_folds else {}
    threshold = search.settings().get("threshold") or {}
    locked = threshold if "specificity" in threshold else {}
    estimate = {"baselines": True, "subgroups": True, **locked, **repeats, **options}
    subgroups = subgroups_of(estimate["subgroups"], cohort, data)
    if not isinstance(estimate["subgroups"], bool | str | list | tuple):
        del estimate["subgroups"]  # A record holds no table.
    batches = data.batches if leave_one_batch_out else None
    workers = workers_for(n_jobs, cohort, has_steps=len(procedure) > 1)
    options = estimate | {"random_state": seed, "n_jobs": workers, "batches": batches}
    # Whatever the assessment would refuse is refused now, before the search takes its time.
    cohort.outcome.with_options(**options)
    outer_folds(cohort, options.get("cv"), seed, options.get("repeats"), leave_one_batch_out)

    model = _fit(procedure, cohort, n_jobs, partial(tell, "Searching"))
    if on_panel:
        on_panel(model)
    result = assess(
        procedure,
        cohort,
        progress=partial(tell, "Testing on held-out samples"),
        **options | {"subgroups": subgroups},
    )
    options |= {"baselines": False, "permutations": 0, "subgroups": None}
    unaided = None
    if has_chosen_markers(search):
        alone = clone(procedure).set_params(search__include=(), search__initial_panels=())
        stage = partial(tell, "Testing without the given markers")
        unaided = assess(alone, cohort, progress=stage, **options)
    by_block = _by_block(procedure, cohort, data.X.attrs.get("blocks", ()), result, options, tell)
    control = _control(
        cohort, model, options | {"progress": partial(tell, "Testing the negative control")}
    )
    estimate |= {"leave_one_batch_out": leave_one_batch_out, "independent": independent}
    notes = [text for heading, text in model[-1].predictor_.outcome.rule() if heading == "Note"]
    if control and getattr(model[0], "low", None) == "noise":
        notes.append(
            f"Only m/z above {model[0].mz_[0]:,.0f} was searched, since these spectra show matrix "
            "noise below it. --mz-min 0 searches all."
        )
    notes += filter(None, [order_hint(cohort.outcome)])
    notes += [f"The data lack {data.notes['Lacking']}"] if "Lacking" in data.notes else []
    return Analysis(
        model, data, result, findings, control, notes, estimate, unaided, cohort.groups, by_block
    )


def procedure_for(
    features: Features, search: BaseSearch, preparation: Sequence[Step] | Mapping[str, Any] | None
) -> Pipeline:
    """Put the steps of `steps_for` before the search."""
    steps = steps_for(features, search, preparation)
    return Pipeline([*(make_pipeline(*steps).steps if steps else []), ("search", search)])


def steps_for(
    features: Features, search: BaseSearch, preparation: Sequence[Step] | Mapping[str, Any] | None
) -> list[Step]:
    """Make the preparation steps of a run, from the argument `preparation` of `analyse`."""
    if not isinstance(preparation, Mapping | None):
        if not all(isinstance(step, Step) for step in preparation):
            raise InputError("Each step of the preparation is an evoprot.Step.")
        return list(preparation)
    options, mz = dict(preparation or {}), features.mz
    # An upper limit alone keeps the cut, unless it asks for the light end itself.
    is_cut = "mz_min" in options or (options.get("mz_max") or np.inf) <= USUAL_EDGE
    if (
        not is_cut
        and mz is not None
        and np.nanmin(mz) < USUAL_EDGE < PROFILES_REACH < np.nanmax(mz)
    ):
        options["mz_min"] = "noise"
    named = [*as_list(search.include), *as_list(search.exclude)]
    if named and options.setdefault("peaks", False):
        raise InputError("Each fold finds its own --peaks, so none can be included or excluded.")
    steps = preparation_steps(mz, search, **options)
    if steps and any(isinstance(name, int) for name in named):
        raise InputError("In include and exclude, write each m/z with a decimal point.")
    return steps


def workers_for(n_jobs: int | None, cohort: Cohort, has_steps: bool) -> int | None:
    """Return how many folds may run at once. A negative `n_jobs` gives as many as fit in memory."""
    if not isinstance(n_jobs, int) or n_jobs >= 0:
        return n_jobs
    matrix, as_float32 = cohort.values.nbytes, 4 * cohort.values.size
    features = cohort.features.count
    in_use = LIBRARY_BYTES + matrix * (1 + 2 * has_steps) + FEATURE_BYTES * features
    # A fold copies its rows, and the fitness makes scores of those that it learns from.
    # Taking out batches or covariates, or averaging replicates, makes another copy.
    copies = 1 + any(
        part is not None for part in (cohort.groups, cohort.batches, cohort.covariates)
    )
    per_fold = WORKER_BYTES + copies * matrix + 1.2 * as_float32 + FOLD_FEATURE_BYTES * features
    room = MEMORY_IN_MATRICES * as_float32 + SPARE_BYTES - in_use
    return max(min(int(effective_n_jobs(n_jobs)), int(room // per_fold)), 1)


def _refuse_odd_features(findings: Audit, named: list[Any]) -> None:
    """Stop at what may be an outcome among the features, unless the user has `named` it."""
    for finding in [
        found for found in findings if found.kind in ("odd_feature", "perfect_separation")
    ]:
        if set(finding.figures["features"]) <= set(named):
            findings.remove(finding)
        elif finding.severity == "serious":
            raise InputError(finding.message)


def _fit(procedure: Pipeline, cohort: Cohort, n_jobs: int | None, tell: Progress) -> Pipeline:
    """Fit a copy of the procedure on the whole cohort, and report its progress."""
    model = clone(procedure).set_params(search__n_jobs=n_jobs)
    settings = model[-1].settings()
    observer = _ProgressObserver(settings["stop"], settings["population_size"], tell)
    tell(0, 100)
    with warnings.catch_warnings(action="ignore", category=InterruptedWarning):
        y = cohort.outcome.as_given()
        rows = {"search__groups": cohort.groups, "search__batches": cohort.batches}
        model.fit(cohort.X, y, **rows, search__observers=[observer])
    if model[-1].stop_reason_ == INTERRUPTED:  # the estimate would be of another procedure
        raise KeyboardInterrupt
    return model.set_params(search__n_jobs=1)


@dataclass(eq=False)
class _ProgressObserver:
    """An observer that reports how much of its budget a search has spent."""

    stop: StopRule
    population_size: int
    tell: Progress

    @hookimpl
    def evoprot_generation_end(self, context: Context) -> None:
        spent = max(
            context.evaluations / self.stop.budget(self.population_size),
            context.seconds / max(context.seconds + self.stop.seconds_left(context), 1e-9),
        )
        self.tell(int(100 * min(spent, 1)), 100)


def _by_block(
    procedure: Pipeline,
    cohort: Cohort,
    blocks: Sequence[str],
    together: Assessment,
    options: dict[str, Any],
    tell: StageProgress,
) -> pd.DataFrame:
    """Assess each of several tables alone, on the folds of all `together`, and tabulate that."""
    search, names = procedure[-1], np.array(cohort.features.labels(range(cohort.features.count)))
    unused = [*cohort.features.find(search.exclude, "exclude"), *cohort.covariate_columns]
    is_usable = ~np.isin(np.arange(len(names)), unused)
    columns = {name: np.char.startswith(names, f"{name}:") & is_usable for name in blocks}
    columns = {name: own for name, own in columns.items() if own.any()}
    if len(columns) < 2:
        return pd.DataFrame()
    rows = {}
    for name, own in (columns | {"all together": is_usable}).items():
        result = together
        if name in columns:
            included = np.intersect1d(
                cohort.features.find(search.include, "include"), np.flatnonzero(own)
            )
            alone = clone(procedure).set_params(
                search__exclude=names[~own].tolist(),
                search__include=names[included.astype(int)].tolist(),
                search__initial_panels=(),
                search__min_features=min(search.min_features, int(own.sum())),
            )
            result = assess(
                alone, cohort, progress=partial(tell, f"Testing {name} alone"), **options
            )
        is_lacking = np.isnan(cohort.values[:, own]).all(axis=1)
        size = np.mean(list(map(len, result.panels or [[]])))
        rows[name] = *result.summary.loc[result.question], size, own.sum(), is_lacking.sum()
    titles = ["estimate", "low", "high", "markers", "features", "lacking"]
    return pd.DataFrame(list(rows.values()), pd.Index(rows, name="block"), titles)


def _control(cohort: Cohort, model: Pipeline, options: dict[str, Any]) -> Assessment | None:
    """Assess the negative control, on the part of the noise region that the search left out."""
    if (mz := cohort.features.mz) is None or len(model) == 1:
        return None
    region = noise_columns(cohort.features, cohort.values) & (mz < np.nanmin(model[0].mz_))
    options = options | ({"repeats": 1} if "repeats" in options else {})
    return negative_control(cohort, region=region, **options)
