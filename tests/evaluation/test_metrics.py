import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest, norm
from sklearn import metrics

from evoprot import InputError, PanelSearch, assess
from evoprot.cohort.cohort import Cohort
from evoprot.evaluation.folds import outer_folds
from evoprot.evaluation.runner import FoldResult, metrics_of
from evoprot.outcomes.classes import Classes, positive_class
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


@pytest.mark.parametrize(
    ("on_training", "size", "gain"),
    [(0.7, 40, 0), (0.8, 40, 0), (0.9, 40 / 1.5, 0.02), (1, 20, 0.04)],
)
def test_intervals_allow_for_as_much_overfitting_as_there_is(on_training, size, gain):
    cohort = Cohort.of(np.arange(40)[:, None], np.arange(40) % 2)
    predicted, folds = cohort.outcome.y ^ (np.arange(40) < 8), outer_folds(cohort)
    results = [
        FoldResult(predicted[fold.test], [], on_training={"balanced_accuracy": on_training})
        for fold in folds
    ]
    _, low, high = wilson(0.8, size)
    assert metrics_of(cohort, folds, results).headline() == pytest.approx((0.8, low, high + gain))


def test_every_interval_of_an_assessment_allows_for_overfitting():
    rng = np.random.default_rng(0)
    X, y = pd.DataFrame(rng.normal(size=(40, 300))).add_prefix("p"), np.arange(40) % 2
    search = PanelSearch(min_features=4, max_features=5, covariates="age")
    result = assess(search, X.assign(age=rng.normal(size=40)), y, cv=4, baselines=["lasso"])
    rows = [result.headline, result.baselines.iloc[0, :3], 1 - result.by_size.iloc[-1, [0, 2, 1]]]
    for estimate, low, high in [*rows, result.added_value.loc["panel alone"]]:
        assert low < wilson(estimate, 30).low and high > wilson(estimate, 30).high + 0.03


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
