"""`assess`: the whole procedure, repeated inside outer folds."""

from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd
from sklearn import clone

from ..errors import InputError
from ..search.settings import seed_of
from . import tables
from .baselines import default_baselines
from .cohort import Cohort
from .fitting import check_classifier
from .folds import outer_folds
from .metrics import mean_curve
from .outcome import Rivals
from .permutation import Shuffler, p_value, statistic
from .positive import positive_class
from .result import Assessment
from .stability import stability_of
from .work import Progress, Work

ROC_GRID = np.linspace(0, 1, 201)
BATCH_CAVEAT = (
    "The intervals hold for new subjects from these batches: a new batch may differ more."
)
BELOW_CHANCE = (
    "This is worse than guessing. That happens when what is held out differs from the rest, as a "
    "batch may, or when unstratified folds leave the tested class the rarer one in training."
)


def assess(
    estimator: Any,
    X: Any,
    y: Any,
    groups: Any = None,
    cv: Any = None,
    permutations: int = 0,
    random_state: Any = 0,
    n_jobs: int | None = 1,
    *,
    repeats: int | None = None,
    batches: Any = None,
    positive: Any = None,
    specificity: float = 0.9,
    baselines: bool | Mapping[str, Any] = False,
    progress: Progress | None = None,
) -> Assessment:
    """Estimate how well a search, a Pipeline or any classifier predicts unseen subjects.

    Every learned step is redone in each outer fold. The estimator itself is left as it is.

    Parameters
    ----------
    groups
        The subject behind each sample. Identical rows and repeated ids are joined without it.
    cv, repeats
        By default 5 stratified folds, or as many as fit, repeated 5 times. `cv` may be a number of
        folds (run once, or `repeats` times), a scikit-learn splitter, or (train, test) pairs.
    batches
        Each sample's batch or site: hold out one at a time, in place of `cv`.
    permutations
        How often to redo it all on permuted labels, for `p_value`.
    positive, specificity
        The class that sensitivity refers to, by default the one that is not the control; and the
        specificity at which sensitivity is also given.
    baselines
        True scores boosting, PAM, lasso and the best single marker on the same folds, and on the
        features that the search gets. Or give `{name: classifier}`, which get X as it is.
    random_state, n_jobs, progress
        One seed gives one result for any `n_jobs`. `progress(done, total)` is told of the fits.

    >>> import evoprot
    >>> data = evoprot.simulate(40, 500, effect=3)
    >>> result = assess(evoprot.PanelSearch(max_features=3), data.X, data.y, cv=3)
    >>> result.positive, bool(result.summary.loc["balanced_accuracy", "low"] > 0.5)
    ('case', True)
    """
    if not isinstance(permutations, Integral) or permutations < 0:
        raise InputError(f"permutations is a whole number from 0, not {permutations!r}.")
    if not isinstance(specificity, Real) or not 0 < specificity < 1:
        raise InputError(f"specificity lies between 0 and 1, such as 0.9, not {specificity!r}.")
    check_classifier(estimator)
    cohort, seed = Cohort.of(X, y, groups), seed_of(random_state)
    case, classes = positive_class(cohort.classes, positive), cohort.classes.tolist()
    folds = outer_folds(cohort, cv, seed, repeats, batches)
    shuffler = Shuffler(cohort, folds, _reusable(cv), batches, seed)
    rivals = _rivals(baselines, estimator, cohort)
    work = Work(clone(estimator), rivals, cohort, folds, shuffler, permutations)
    outcomes, null = work.run(n_jobs, progress)
    rival_outcomes = {name: [one.rivals[name] for one in outcomes] for name in rivals.models}

    tested = tables.held_out(cohort, folds.folds, outcomes)
    scores = np.concatenate([outcome.scores for outcome in outcomes])
    summary = tested.summary(scores, case, specificity)
    curves = {
        label: mean_curve(tested.curves(scores, number), ROC_GRID)
        for number, label in enumerate(classes)
        if case in (None, number)
    }
    panels = [outcome.markers for outcome in outcomes if outcome.markers is not None]
    offered = max(outcome.n_features for outcome in outcomes)
    first = shuffler.tested()
    caveats = [
        shuffler.caveat(permutations) if null else None,
        None if batches is None else BATCH_CAVEAT,
        BELOW_CHANCE if summary.loc["balanced_accuracy", "high"] < 1 / len(classes) else None,
    ]
    return Assessment(
        summary=summary,
        classes=classes,
        positive=None if case is None else classes[case],
        fixed_specificity=specificity,
        predictions=tables.prediction_table(cohort, folds.folds, outcomes),
        confusion=pd.DataFrame(
            tested.confusion(), pd.Index(classes, name="truth"), pd.Index(classes, name="predicted")
        ),
        roc=pd.DataFrame(curves, pd.Index(ROC_GRID, name="1 - specificity")),
        optimism=tables.optimism_table(outcomes, summary),
        panels=panels or None,
        stability=stability_of(panels, offered, cohort) if panels else None,
        by_size=tables.size_table(cohort, folds.folds, outcomes),
        baselines=tables.baseline_table(cohort, folds.folds, rival_outcomes, case),
        p_value=p_value(statistic(cohort, first, outcomes[: len(first)]), null) if null else None,
        null_scores=np.array([accuracy for accuracy, _ in null]),
        folds=folds,
        n_samples=len(cohort.ids),
        n_subjects=cohort.n_subjects,
        seed=seed,
        notes=[caveat for caveat in caveats if caveat],
    )


def _reusable(cv: Any) -> Any:
    """A spent generator of splits cannot go to a worker, and the folds hold what it gave."""
    return cv if cv is None or isinstance(cv, Integral) or hasattr(cv, "split") else ()


def _rivals(baselines: Any, estimator: Any, cohort: Cohort) -> Rivals:
    if isinstance(baselines, bool | np.bool_ | None):
        return Rivals(
            default_baselines(estimator, cohort) if baselines else {}, share_features=True
        )
    if not isinstance(baselines, Mapping):
        raise InputError(f"baselines is True, False or {{name: classifier}}, not {baselines!r}.")
    for rival in baselines.values():
        check_classifier(rival)
    return Rivals(dict(baselines), share_features=False)
