from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest, norm
from sklearn import metrics

from evoprot import InputError
from evoprot.outcomes.class_names import positive_class
from evoprot.outcomes.classes import Classes
from evoprot.outcomes.metrics import HeldOut, wilson


def simulated(n_classes, rows=slice(None), repeats=None, positive=None, specificity=0.9):
    rng = np.random.default_rng(0)
    truth = rng.integers(n_classes, size=80)
    scores = rng.integers(1, 9, (80, n_classes)) + 3.0 * np.eye(n_classes)[truth]
    scores = (scores / scores.sum(axis=1, keepdims=True))[rows]
    repeats = np.zeros(len(scores), int) if repeats is None else repeats
    held = HeldOut(np.arange(80)[rows], np.arange(80)[rows], repeats, scores.argmax(1), scores)
    return Classes(truth, np.arange(n_classes), positive, specificity).metrics(held), scores


def test_two_classes_agree_with_scikit_learn():
    tested, scores = simulated(2, positive=0, specificity=0.8)
    truth, predicted = tested.truth, tested.held.predicted
    curve = metrics.roc_curve(truth == 0, scores[:, 0], drop_intermediate=False)
    assert tested.summary()["estimate"].to_dict() == pytest.approx(
        {
            "balanced_accuracy": metrics.balanced_accuracy_score(truth, predicted),
            "accuracy": metrics.accuracy_score(truth, predicted),
            "sensitivity": metrics.recall_score(truth, predicted, pos_label=0),
            "specificity": metrics.recall_score(truth, predicted, pos_label=1),
            "auc": metrics.roc_auc_score(truth == 0, scores[:, 0]),
            "sensitivity_at_specificity": np.interp(0.2, *curve[:2]),
        }
    )
    assert np.array_equal(tested.confusion, metrics.confusion_matrix(truth, predicted))


def test_several_classes_are_each_positive_in_turn():
    tested, scores = simulated(3)
    found = tested.summary()["estimate"]
    area = metrics.roc_auc_score(tested.truth, scores, multi_class="ovr")
    recall = metrics.recall_score(tested.truth, tested.held.predicted, average="macro")
    assert (found["auc"], found["sensitivity"]) == pytest.approx((area, recall))


@pytest.mark.parametrize(
    ("rows", "repeats"),
    [(np.r_[0:80, [0] * 30, 5, 5], None), (np.r_[0:80, 0:80], np.repeat([0, 1], 80))],
)
def test_neither_replicates_nor_repeats_count_as_subjects(rows, repeats):
    (plain, _), (copied, _) = simulated(2, positive=1), simulated(2, rows, repeats, 1)
    assert np.allclose(copied.summary(), plain.summary())


def test_five_controls_cannot_vouch_for_a_threshold_of_high_specificity():
    rng, truth, rows = np.random.default_rng(0), np.repeat([0, 1], [5, 40]), np.arange(45)
    outcome, covered = Classes(truth, np.arange(2), 1, 0.95), 0
    for _ in range(200):
        scores = np.outer(rng.normal(size=45) + 1.5 * truth, [-1, 1])
        held = HeldOut(rows, rows, 0 * rows, scores.argmax(1), scores)
        _, low, high = outcome.metrics(held).ranking(1)[1]
        covered += low <= norm.cdf(1.5 - norm.ppf(0.95)) <= high
    assert covered >= 0.9 * 200


@pytest.mark.parametrize("hits", [0, 7, 24])
def test_wilson_agrees_with_scipy(hits):
    expected = binomtest(hits, 24).proportion_ci(method="wilson")
    assert wilson(hits / 24, 24)[1:] == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(
    ("positive", "other"),
    [
        (1, 0),
        (True, False),
        ("yes", "no"),
        ("R", "S"),
        ("AD", "CN"),
        ("Cancer", "NORMAL"),
        ("abnormal", "normal"),
        ("case", "healthy_controls"),
        ("Adenoma", "NormalTissue"),
        ("cancer", "non-cancer"),
        ("benign", "control"),
        ("carcinoma", "normal (no cancer)"),
        ("not healthy", "healthy"),
        ("biochemical AD", "biochemical control"),
        ("knockout", "wild type"),
    ],
)
def test_the_control_is_never_positive_by_default(positive, other):
    classes = sorted([positive, other])
    assert classes[positive_class(classes)] == positive


def test_the_positive_class_can_be_set():
    assert positive_class(["case", "control"], "control") == 1
    assert positive_class([1, 2, 3], "1") == 0
    with pytest.raises(InputError, match="Did you mean 'case'"):
        positive_class(["case", "control"], "cases")


@pytest.mark.usefixtures("small_parts")
def test_pairs_within_subjects_are_counted_as_one_by_one(rng):
    y, subjects = rng.integers(3, size=60), 3 * rng.integers(8, size=60)
    scores, repeats = rng.integers(4, size=(60, 3)) / 4, np.arange(60) % 2
    pairs = [
        (subjects[a], np.sign((scores[a] - scores[b]) @ (np.eye(3)[y[a]] - np.eye(3)[y[b]])))
        for a, b in permutations(range(60), 2)
        if y[a] < y[b] and subjects[a] == subjects[b] and repeats[a] == repeats[b]
    ]
    expected = (pd.DataFrame(pairs).groupby(0)[1].mean().mean() + 1) / 2
    held = HeldOut(np.arange(60), subjects, repeats, y, scores)
    assert Classes.of(y, 60).metrics(held).within_subjects().estimate == pytest.approx(expected)
