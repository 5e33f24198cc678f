import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import evoprot
from evoprot import InputError, TrainingData


def folds_of(y, groups=None, most=5, seed=0, classes=()):
    y, groups = np.array(y), None if groups is None else np.array(groups)
    return evoprot.TrainingData.folds(
        TrainingData(np.zeros((len(y), 1)), y, groups, seed, classes), most
    )


def test_folds_are_stratified_and_test_each_row_once():
    y = np.repeat([0, 1, 2], [42, 11, 6])
    splits = folds_of(y)
    counts = np.array([np.bincount(y[test]) for _, test in splits])
    assert counts.shape == (5, 3)
    assert np.ptp(counts, axis=0).max() == np.ptp(counts.sum(axis=1)) == 1
    assert sorted(np.concatenate([test for _, test in splits])) == list(range(59))


def test_the_seed_fixes_the_folds():
    first, again, other = (folds_of(np.arange(40) % 2, seed=s)[0][1].tolist() for s in (1, 1, 2))
    assert first == again != other


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 7)), min_size=8, max_size=40))
def test_no_group_is_split_and_every_class_is_learned(rows):
    labels, groups = np.array(rows).T
    y = np.unique(labels, return_inverse=True)[1]
    assume(sum(len(set(groups[y == label])) > 2 for label in set(y)) > 1)
    for train, test in folds_of(y, groups):
        assert len(test) and len(train) + len(test) == len(y)
        assert not set(groups[train]) & set(groups[test])
        assert set(y[train]) == set(y)


def test_a_small_class_lowers_the_number_of_folds():
    assert len(folds_of([0] * 20 + [1] * 3)) == 3
    assert len(folds_of([0] * 6 + [1] * 6, groups=np.arange(12) // 3)) == 2


def test_a_class_of_one_is_only_trained_on():
    splits = folds_of([0] * 5 + [1] * 5 + [2])
    assert len(splits) == 5
    assert all(10 in train for train, _ in splits)


@pytest.mark.parametrize(
    ("y", "groups", "unit"),
    [([0, 0, 0, 1], None, "samples"), ([0, 0, 1, 1], [0, 1, 2, 2], "groups")],
)
def test_impossible_folds_are_refused_with_the_class(y, groups, unit):
    with pytest.raises(InputError, match=f"'rare' has too few {unit}"):
        folds_of(y, groups, classes=("common", "rare"))
