"""The default's chosen size, its evidence and its probabilities, where the truth is known."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import evoprot
from evoprot import PanelSearch, TrainingData
from evoprot_plugins.fitness.linear.shrinkage import kept_of_all, kept_of_each

SHORT = {"name": "generations", "limit": 20}


def shifted(shifts, n_samples=100, n_features=500, seed=0):
    """Independent features, of which the first are raised in class 1."""
    X = np.random.default_rng(seed).normal(size=(n_samples, n_features))
    y = np.arange(n_samples) % 2
    X[:, : len(shifts)] += y[:, None] * np.array(shifts)
    return X, y


def fit(X, y, groups=None, **options):
    return PanelSearch(stop=SHORT, **options).fit(X, y, groups)


@pytest.mark.parametrize("count", [1, 3, 6])
def test_the_panel_is_the_planted_markers_and_each_is_confirmed(count):
    search = fit(*shifted([1.5] * count))
    assert search.panel_.tolist() == list(range(count))
    assert set(search.markers_["evidence"]) == {"confirmed"}
    assert set(search.markers_["role"]) == {"signal"}
    assert "No marker is confirmed" not in str(search)


def test_a_larger_cap_admits_more_markers_only_if_there_are_more():
    few, many = (fit(*shifted([1] * n, 300), max_features=30).panel_ for n in (3, 20))
    assert few.tolist() == [0, 1, 2]
    assert len(many) > 15 and many.max() < 20


def test_the_limits_overrule_the_data():
    X, y = shifted([20])
    assert len(fit(X, y, min_features=4).panel_) == 4
    assert fit(X, y, include=[7]).panel_.tolist() == [0, 7]


def test_an_included_marker_does_not_pay_for_the_search():
    X, y = shifted([1.5, 0.5], n_features=3000)
    search = fit(X, y, include=[1])
    searched = fit(X, y).with_panel([0, 1], X, y)
    assert search.markers_["weight"].iloc[1] > 5 * searched.markers_["weight"].iloc[1]


def test_noise_is_called_unconfirmed_before_all_else():
    search = fit(*shifted([]))
    assert len(search.panel_) <= 3
    assert set(search.markers_["evidence"]) == {"possible"}
    assert str(search).startswith("No marker is confirmed")


def test_shrunken_effects_are_right_on_average_even_among_the_largest():
    rng = np.random.default_rng(0)
    true = rng.normal(0, 2, 50_000) * (rng.random(50_000) < 0.05)
    observed = true + rng.normal(size=50_000)
    top, believed = np.argsort(observed)[-500:], observed * kept_of_each(observed**2, 1, 1000)
    assert observed[top].mean() > 1.4 * true[top].mean()
    assert believed[top].mean() == pytest.approx(true[top].mean(), rel=0.08)
    assert kept_of_all(rng.normal(size=100) ** 2, 1, 1000) < 0.1
    assert kept_of_all(rng.normal(0, 3, 100) ** 2, 1, 1000) == pytest.approx(8 / 9, abs=0.05)


def test_a_marker_that_only_cancels_noise_says_so():
    X, y = shifted([3], 200, 100)
    X[:, :30] += 3 * np.random.default_rng(1).normal(size=(200, 1))
    roles = fit(X, y).markers_.set_index("column")["role"]
    assert roles[0] == "signal"
    assert set(roles.drop(0)) == {"cancels noise"}


def test_each_marker_has_its_own_auc_and_fold_change():
    X, y = shifted([1.5, -1.5, 1.5])
    X[:, :2] = np.exp(X[:, :2])
    markers = fit(X, np.array(["control", "ill"])[y]).markers_
    assert markers["alone"].tolist() == ["higher in ill", "higher in control", "higher in ill"]
    np.testing.assert_allclose(
        markers["auc"], [roc_auc_score(y, x) for x in X.T[:3] * [[1], [-1], [1]]]
    )
    ratios = np.median(X[y == 1, :2], 0) / np.median(X[y == 0, :2], 0)
    np.testing.assert_allclose(markers["fold_change"], [ratios[0], 1 / ratios[1], np.nan])


def test_among_several_classes_the_one_that_stands_out_is_named():
    X, y = shifted([], 90)[0], np.array(list("abc") * 30)
    X[y == "a", 0] += 3
    X[y == "c", 1] -= 3
    assert fit(X, y).markers_["alone"].tolist() == ["higher in a", "lower in c"]


def test_the_evidence_is_saved(tmp_path):
    search = fit(*shifted([1.5, 1.5]))
    evoprot.save(search, tmp_path / "model.json")
    pd.testing.assert_frame_equal(evoprot.load(tmp_path / "model.json").markers_, search.markers_)


@pytest.mark.parametrize("counts", [(30, 30), (200, 20), (600, 6)])
@pytest.mark.parametrize("n_factors", [0, 3])
def test_a_clean_marker_stands_alone(counts, n_factors):
    rng, y = np.random.default_rng(0), np.repeat([0, 1], counts)
    X = rng.normal(size=(2, len(y), 200))
    X += rng.normal(size=(2, len(y), n_factors)) @ rng.normal(size=(n_factors, 200))
    X[..., 0] += 20 * X[..., 0].std() * y
    search = fit(X[0], y)
    assert search.panel_.tolist() == [0]
    assert search.score(X[1], y) == 1


def test_a_gap_among_a_few_subjects_is_not_trusted_alone():
    X, y = shifted([2.5] * 100, 10)
    X[:, 0] = 3 * y + X[:, 0] / 3
    assert len(fit(X, y).panel_) > 2


def test_copies_of_each_subject_add_no_evidence_and_no_confidence():
    (X, y), new, rows = shifted([1.2, 1.2], 60), shifted([1.2, 1.2], seed=1)[0], np.arange(180) // 3
    once, thrice = fit(X, y), fit(X[rows], y[rows], rows)
    assert once.panel_.tolist() == thrice.panel_.tolist()
    np.testing.assert_allclose(
        *(np.log(one.markers_["q_value"]) for one in (once, thrice)), atol=0.7
    )
    np.testing.assert_allclose(once.predict_proba(new), thrice.predict_proba(new), atol=0.06)


@pytest.mark.parametrize(("n_groups", "replicates", "n_subjects"), [(2, 1, 120), (20, 3, 40)])
def test_groups_with_both_classes_may_be_sites_or_pairs(n_groups, replicates, n_subjects):
    rng, rows = np.random.default_rng(1), np.arange(120) // replicates
    (X, y), groups = shifted([1.5] * 3, 120), np.arange(120) // (120 // n_groups)
    X = X[rows] + rng.normal(0, 0.5, (n_groups, 500))[groups] + rng.normal(0, 0.3, X.shape)
    assert len(TrainingData(X, y[rows], groups).units) == n_subjects


@pytest.mark.parametrize(("n_subjects", "replicates"), [(10, 1), (10, 3), (24, 3)])
def test_noise_gets_no_confident_calls(n_subjects, replicates):
    groups, confident = np.repeat(np.arange(n_subjects), replicates), []
    for seed in range(5):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(n_subjects, 500))[groups] + rng.normal(0, 0.3, (len(groups), 500))
        probabilities = fit(X, groups % 2, groups).predict_proba(rng.normal(size=(100, 500)))
        confident.append(probabilities.max(1) > 0.9)
    assert np.mean(confident) < 0.05


def test_eight_patients_give_no_certainty():
    X, y = shifted([20] * 5, 8, 20)
    search = fit(X, y)
    assert search.score(X, y) == 1
    assert search.predict_proba(X).max() < 0.995


def test_probabilities_hold_for_new_samples():
    new, truth = shifted([1] * 4, 2000, seed=99)
    found = np.array([fit(*shifted([1] * 4, 200, seed=n)).predict_proba(new) for n in range(8)])
    assert found.max(2).mean() == pytest.approx((found.argmax(2) == truth).mean(), abs=0.03)


def test_the_terminal_and_the_report_open_with_the_lack_of_evidence(tmp_path, capsys):
    from evoprot.cli.analysis import run_aloud
    from evoprot.report.output import RUN_FILES, Destination

    data = evoprot.simulate(30, 300, n_markers=0)
    options = {"search": PanelSearch(stop=SHORT), "cv": 2, "repeats": 1, "baselines": False}
    with Destination(tmp_path / "out", RUN_FILES, False) as destination:
        run_aloud(data, options, destination)
    said, page = capsys.readouterr().out, (tmp_path / "out/report.html").read_text()
    assert said.index("No marker is confirmed") < said.index("Panel of")
    assert page.index("No marker is confirmed") < page.index('class="answer"')
