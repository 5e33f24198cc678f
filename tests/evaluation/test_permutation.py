import numpy as np
import pandas as pd
from sklearn.model_selection import StratifiedKFold
from sklearn.naive_bayes import GaussianNB

import evoprot
from evoprot.cohort.cohort import Cohort
from evoprot.evaluation.folds import outer_folds
from evoprot.evaluation.permutation import Shuffler


def permuted(y, groups, batches=None):
    cohort = Cohort.of(np.arange(len(y))[:, None], y, groups, batches)
    by_batch = batches is not None
    shuffler = Shuffler(cohort, outer_folds(cohort, by_batch=by_batch), None, by_batch, 0)
    labels = np.array([shuffler.draw(number)[0].outcome.y for number in range(10)])
    assert len(np.unique(labels, axis=0)) > 5
    return labels


def test_whole_subjects_swap_labels():
    groups = np.arange(12).repeat(2)
    labels = permuted(groups % 2, groups)
    assert np.array_equal(labels[:, ::2], labels[:, 1::2])
    assert (labels.sum(axis=1) == 12).all()


def test_a_subject_with_several_labels_shuffles_its_own():
    labels = permuted([0, 1] * 8, np.arange(8).repeat(2))
    assert (labels[:, ::2] + labels[:, 1::2] == 1).all()


def test_labels_stay_in_a_batch_that_is_held_out():
    labels = permuted([0, 0, 0, 0, 0, 1, 0, 0, 1, 1, 1, 1], None, np.repeat([0, 1], 6))
    assert (labels[:, :6].sum(axis=1) == 1).all()


def test_a_difference_between_declared_batches_alone_gives_no_small_p():
    site = np.repeat([0, 1], 30)
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 4)) + 3 * site[:, None])
    y = pd.Series(site ^ (np.arange(60) % 6 == 0))
    declared, unknown = (
        evoprot.assess(GaussianNB(), evoprot.Dataset(X, y, batches=batches), cv=3, permutations=39)
        for batches in (pd.Series(site), None)
    )
    assert unknown.p_value < 0.05 < declared.p_value


def test_a_real_effect_gets_the_least_p(planted, quick):
    result = evoprot.assess(quick, *planted, cv=2, permutations=19)
    assert (result.p_value, result.notes) == (1 / 20, [])
    assert abs(result.null_scores.mean() - 0.5) < 0.06


def test_replicated_noise_is_not_significant(replicated):
    result = evoprot.assess(GaussianNB(), *replicated, cv=StratifiedKFold(2), permutations=19)
    assert result.p_value > 0.1


def test_it_says_when_p_cannot_be_small(planted):
    X, y = planted
    (tiny,) = evoprot.assess(GaussianNB(), X[:6], y[:6], cv=3, permutations=19).notes
    assert "only 10 different ways" in tiny
    splits = StratifiedKFold(2).split(X, y)
    (few,) = evoprot.assess(GaussianNB(), X, y, cv=splits, permutations=2).notes
    assert "use 19 or more" in few
