import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import model_selection as ms

import evoprot
from evoprot import InputError
from evoprot.cohort.cohort import Cohort
from evoprot.evaluation.folds import outer_folds


def by_batch(cohort, batches=None, **options):
    return outer_folds(Cohort.of(cohort, batches=batches), by_batch=batches is not None, **options)


def cohort_of(y, groups=None):
    return Cohort.of(np.arange(len(y), dtype=float)[:, None], y, groups)


@given(st.lists(st.integers(3, 14), min_size=2, max_size=4), st.integers(0, 999))
def test_default_folds_are_stratified_and_keep_subjects_whole(sizes, seed):
    rng = np.random.default_rng(seed)
    labels = np.arange(len(sizes)).repeat(sizes)
    groups = rng.permutation(np.arange(len(labels)).repeat(rng.integers(1, 4, len(labels))))
    folds = outer_folds(cohort_of(labels[groups], groups), seed=seed)
    n_folds = min(5, *sizes)
    assert len(folds) == 5 * n_folds
    for repeat in range(5):
        tested = np.concatenate([fold.test for fold in folds if fold.repeat == repeat])
        assert sorted(tested) == list(range(len(groups)))
    for fold in folds:
        assert not set(groups[fold.train]) & set(groups[fold.test])
        counts = np.bincount(labels[np.unique(groups[fold.test])], minlength=len(sizes))
        assert (np.abs(counts - np.divide(sizes, n_folds)) < 1).all()


@pytest.mark.parametrize(
    "cv",
    [
        ms.KFold(3, shuffle=True),
        ms.RepeatedStratifiedKFold(n_splits=3, n_repeats=2),
        ms.StratifiedShuffleSplit(3, test_size=0.3),
        ms.GroupKFold(3),
        ms.LeaveOneOut(),
    ],
)
def test_any_splitter_keeps_subjects_whole_and_repeats_itself(cv, replicated):
    X, y, donors = replicated
    first, again = (outer_folds(Cohort.of(X, y, donors), cv) for _ in range(2))
    assert [fold.test.tolist() for fold in first] == [fold.test.tolist() for fold in again]
    assert all(not set(donors[fold.train]) & set(donors[fold.test]) for fold in first)


def test_a_splitter_gives_its_own_folds_where_rows_are_independent(planted):
    cv = ms.StratifiedKFold(4, shuffle=True, random_state=3)
    ours = [fold.test.tolist() for fold in outer_folds(Cohort.of(*planted), cv)]
    assert ours == [test.tolist() for _, test in cv.split(*planted)]


def test_a_held_out_batch_takes_its_subjects_out_of_training():
    groups = [0, 1, 2, 3, 4, 5, 6, 7, 0, 8, 9, 10]
    folds = by_batch(cohort_of([0, 1] * 6, groups), list("aaaabbbbcccc"))
    assert [fold.test.tolist() for fold in folds] == [[0, 1, 2, 3], [4, 5, 6, 7], [8, 9, 10, 11]]
    assert folds[0].train.tolist() == [4, 5, 6, 7, 9, 10, 11]


def test_batches_are_matched_to_samples_by_id():
    X = pd.DataFrame({"x": range(4)}, list("abcd"))
    batches = pd.Series([1, 2, 1, 2], list("acbd"))
    assert by_batch(Cohort.of(X, [0, 1] * 2), batches)[0].test.tolist() == [0, 1]


@pytest.mark.parametrize(
    ("groups", "options", "message"),
    [
        ([0, 1, 2, 3, 0, 1, 2, 3], {}, "at least 3 subjects in each class, but '0' has 2"),
        ([0, 1, 2, 3, 4, 5, 6, 1], {"cv": [([0, 1, 2], [7])]}, "row 7 on both sides"),
        (None, {"cv": [([0, 2], [1, 3])]}, "no sample of '1' to learn from"),
        (None, {"cv": iter([])}, "no folds"),
        (None, {"cv": 1}, "at least 2 folds"),
        (None, {"cv": "batch"}, "give batches="),
        (None, {"cv": ms.KFold(9)}, "cannot split these 8 subjects"),
        (None, {"cv": ms.KFold(2), "repeats": 2}, "sets its own repeats"),
        (None, {"batches": [0, 1] * 4}, "Without the batch '0'"),
        (None, {"batches": [0] * 8}, "two batches or more"),
        (None, {"batches": [0, 1]}, "batches has 2"),
        (None, {"batches": [0, 1, None, 1] * 2}, "missing value"),
        (None, {"batches": [0, 0, 1, 1] * 2, "cv": 3}, "takes no cv"),
    ],
)
def test_impossible_folds_are_refused(groups, options, message):
    with pytest.raises(InputError, match=message):
        by_batch(cohort_of([0, 1] * 4, groups), **options)


@pytest.mark.parametrize(
    ("search", "y"),
    [
        (evoprot.PanelRegressor(), [0.0] * 19 + [1.5]),
        (evoprot.PanelSurvival(), pd.DataFrame({"time": range(20), "event": np.arange(20) < 1})),
    ],
)
def test_too_few_subjects_are_not_called_a_class(rng, search, y):
    with pytest.raises(evoprot.InputError, match=r"subjects in each (part|kind) of"):
        evoprot.assess(search, rng.normal(size=(20, 30)), y)
