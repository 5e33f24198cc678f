"""The evidence for markers holds for any values, under any design, in any order."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.stats import false_discovery_control, norm, rankdata
from sklearn.base import clone

import evoprot
from evoprot import PanelSearch, TrainingData
from evoprot.cohort.design import equalised
from evoprot.search.evidence import q_values
from evoprot.utils.ranks import normal_scores
from tests.search.nulls import DESIGNS, OUTCOMES, VALUES, null_cohort, smallest_q

SHORT = {"name": "generations", "limit": 5}


def test_normal_scores_are_those_of_the_middle_ranks(rng):
    X = rng.poisson(3, (41, 30)).astype(float)
    X[:8, 5] = np.nan
    ranks = rankdata(X, axis=0, nan_policy="omit") / (np.isfinite(X).sum(0) + 1)
    np.testing.assert_allclose(normal_scores(X).T, np.nan_to_num(norm.ppf(ranks)), atol=0.02)
    lowest = normal_scores(np.nan_to_num(X, nan=-1))
    np.testing.assert_array_equal(normal_scores(X, gaps_are_low=True), lowest)


@pytest.mark.parametrize("design", DESIGNS)
def test_noise_is_seldom_confirmed(design):
    """At a rate of 5%, more than 5 alarms among these 24 cohorts have a chance of 0.001."""
    kinds = enumerate(product(OUTCOMES, VALUES))
    found = [smallest_q(*null_cohort(*kind, design, seed)) for seed, kind in kinds]
    assert np.count_nonzero(np.less_equal(found, 0.05)) <= 5


def test_q_values_are_near_those_of_the_rank_test_with_benjamini_and_hochberg(rng):
    y = np.arange(400) % 2
    X = rng.normal(size=(400, 60)) + np.outer(y, np.linspace(0, 0.3, 60))
    z = np.corrcoef(y, normal_scores(X))[0, 1:] * 399**0.5
    expected = false_discovery_control(2 * norm.sf(abs(z)))
    found = q_values(TrainingData(X, y), np.arange(60))
    assert np.corrcoef(np.log(found), np.log(expected))[0, 1] > 0.95
    assert np.median(found / expected) == pytest.approx(1, abs=0.3)


def test_features_that_share_a_markers_noise_are_not_confirmed_with_it():
    false = []
    for rng in map(np.random.default_rng, range(20)):
        y = np.arange(80) % 2
        X = 0.4 * rng.normal(size=(80, 100)) + 0.92 * rng.normal(size=(80, 1))
        X[:, 0] += 1.5 * y
        q = q_values(TrainingData(X, y), np.arange(100))
        assert q[0] <= 0.05
        false.append((q[1:] <= 0.05).any())
    assert sum(false) <= 3


def test_a_number_is_predicted_as_well_with_a_covariate_that_its_markers_follow(rng):
    age, own = rng.normal(size=620), rng.normal(size=(620, 40))
    y = own[:, :3].sum(axis=1) + age**2 + age + rng.normal(0, 0.5, 620)
    X = pd.DataFrame(np.exp(own / 2 + np.outer(age + age**2, np.arange(40) < 10) / 4)).add_prefix(
        "f"
    )
    X["age"] = age
    plain, declared = (
        evoprot.PanelRegressor(covariates=known).fit(X[:120], y[:120]).predictor_
        for known in ([], ["age"])
    )
    errors = [
        np.median(abs(model.apply(model.measure(X), model.survey(X).design)[120:, 0] - y[120:]))
        for model in (plain, declared)
    ]
    assert errors[1] < 1.1 * errors[0]


def with_markers(outcome, values, design):
    """The last six features are high in two fifths of the samples that have a high outcome."""
    search, X, y, known = null_cohort(outcome, values, design, 1)
    rng, target = np.random.default_rng(2), search.outcome_type.of(y, len(y)).targets()[:, -1]
    for name in X.filter(regex=r"^f").columns[-6:]:
        X.loc[(target > target.mean()) & (rng.random(len(y)) < 0.4), name] = X[name].max() + 1
    return search, X, y, known


@pytest.mark.parametrize(
    "kind",
    [
        ("classes", "floored", "sorted by site"),
        ("classes", "rare", "pairs"),
        ("classes", "counts", "zeros in a batch"),
        ("classes", "genotypes", "covariate"),
        ("4-classes", "rare", "sorted by site"),
        ("4-classes", "correlated", "replicates"),
        ("number", "counts", "sorted by site"),
        ("number", "floored", "gaps by sex"),
        ("survival", "genotypes", "batch"),
    ],
    ids=" ".join,
)
def test_order_units_and_names_change_neither_the_panel_nor_its_evidence(kind, rng):
    search, X, y, known = with_markers(*kind)
    rows, numbers = rng.permutation(len(X)), X.select_dtypes("number")
    expected = search.fit(X, y, **known).markers_["q_value"].sort_index()
    for table, outcomes, design in (
        (X.iloc[rows], y[rows], {key: codes[rows] for key, codes in known.items()}),
        (X.iloc[:, rng.permutation(X.shape[1])], y, known),
        (X.assign(**numbers * rng.lognormal(0, 3, numbers.shape[1])), y, known),
        (X, 9 - y if "classes" in kind[0] else y, {key: -codes for key, codes in known.items()}),
    ):
        found = search.fit(table, outcomes, **design).markers_["q_value"].sort_index()
        pd.testing.assert_series_equal(found, expected, atol=1e-3)


@pytest.mark.parametrize("fitness", ["leader_clustering", "mlp", "knn", lambda X, y: X.std()])
def test_every_fitness_gets_the_same_evidence(fitness, rng):
    y = np.arange(60) % 2
    X = rng.normal(size=(60, 30)) + np.outer(y, np.arange(30) == 3) * 2
    options = {"include": [3, 4], "max_features": 2, "population_size": 4, "stop": SHORT}
    ours, default = (PanelSearch(fitness=f, **options).fit(X, y) for f in (fitness, "linear"))
    assert ours.markers_["evidence"].tolist() == ["confirmed", "possible"]
    assert ours.markers_["q_value"].equals(default.markers_["q_value"])


@pytest.mark.parametrize("fitness", ["linear", "knn"])
@pytest.mark.parametrize("known", ["batches", "covariates"])
def test_zeros_that_mirror_the_design_do_not_lead_the_search(fitness, known, rng):
    y = np.arange(800) % 2
    side = np.where(rng.random(800) < 0.85, y, 1 - y)
    X = pd.DataFrame(rng.lognormal(size=(800, 20))).add_prefix("f")
    X.iloc[:, :5] = (X.iloc[:, :5] + 9).mul(side, axis=0)
    X["f19"] *= np.exp(1.2 * y)
    search = PanelSearch(fitness=fitness, max_features=1, population_size=60, stop=SHORT)
    assert search.fit(X, y).panel_[0] < 5
    if known == "batches":
        search.fit(X, y, batches=side)
    else:
        search.set_params(covariates="side").fit(X.assign(side=side), y)
    assert search.markers_["evidence"].to_dict() == {"f19": "confirmed"}


def test_equalised_columns_keep_their_values_and_each_stratums_order(rng):
    strata = np.arange(300) % 3
    X = rng.lognormal(strata[:, None], size=(300, 3))
    X[strata == 0, 1], X[strata == 1, 2] = 0, np.nan
    dealt = equalised(X, strata, rng)
    np.testing.assert_array_equal(np.sort(dealt, axis=0), np.sort(X, axis=0))
    assert (dealt[strata == 2, 0].argsort() == X[strata == 2, 0].argsort()).all()
    for is_blank in (dealt[:, 1] == 0, np.isnan(dealt[:, 2])):
        np.testing.assert_allclose(np.bincount(strata, is_blank), 100 / 3, atol=1)


def test_arbitrary_pairs_do_not_break_ties_by_class(rng):
    y = np.arange(480) % 2
    X = rng.lognormal(size=(480, 200)) * (rng.random((480, 200)) < 0.6)
    X[:, :3] = rng.lognormal(1.5 * y[:, None], size=(480, 3))
    for fitness, most in (
        ("linear", 4),
        ("flexible", len(PanelSearch().fit(X[:80], y[:80]).panel_)),
    ):
        search = PanelSearch(fitness=fitness).fit(X[:80], y[:80], groups=np.arange(80) // 2)
        assert search.panel_[:3].tolist() == [0, 1, 2] and len(search.panel_) <= most
        assert search.score(X[80:], y[80:]) > 0.85


def test_a_marker_that_batches_shift_loses_to_one_that_they_do_not(rng):
    y, batches = np.arange(120) % 2, np.arange(120) // 30
    X = rng.normal(size=(120, 50)) + np.outer(y, [2.5, 1.8] + [0] * 48)
    X[:, 0] += np.array([-4, 0, 3, 6])[batches]
    assert PanelSearch(max_features=1).fit(X, y, batches=batches).panel_.tolist() == [1]


def test_classes_that_were_measured_apart_confirm_nothing(rng):
    y = np.arange(40) % 2
    search = PanelSearch().fit(rng.normal(size=(40, 30)) + 5 * y[:, None], y, batches=y)
    assert (search.markers_["q_value"] == 1).all()


@pytest.mark.parametrize("kind", [PanelSearch, evoprot.PanelRegressor])
def test_a_covariate_that_a_marker_follows_counts_once(kind, rng):
    age, own = rng.normal(size=(2, 3000))
    truth = age + own
    y = rng.random(3000) < 1 / (1 + np.exp(-truth)) if kind is PanelSearch else truth + 50
    X = pd.DataFrame({"marker": own + 2 * age, "noise": rng.normal(size=3000), "age": 10 * age})
    search = kind(covariates="age", max_features=1).fit(X, y)
    found = np.diff(np.log(search.predict_proba(X)))[:, 0] if y.dtype == bool else search.predict(X)
    fit = np.linalg.lstsq(np.c_[age, own, np.ones(3000)], found)[0]
    np.testing.assert_allclose(fit, [1, 1, 0 if y.dtype == bool else 50], atol=0.2)


def test_a_stand_in_is_correlated_with_its_marker(rng):
    y = np.arange(200) % 2
    X = rng.normal(size=(200, 40)) + np.outer(y, np.arange(40) < 20)
    X[:, 39] = X[:, 0] + rng.normal(0, 0.1, 200)
    search = PanelSearch(include=[0], max_features=5).fit(X, y)
    assert search.markers_["stand_ins"].tolist() == [["x39"], [], [], [], []]


def copies_of_noise(copies):
    rng, subjects = np.random.default_rng(0), np.arange(90) // copies
    X = rng.normal(size=(90, 300))[subjects] + 0.3 * rng.normal(size=(90, 300))
    return X, subjects % 2, subjects


def test_a_fit_counts_undeclared_replicates_once():
    X, y, subjects = copies_of_noise(3)
    search = evoprot.PanelSearch(threshold={"specificity": 0.8}, positive=1)
    found, declared = (clone(search).fit(X, y, groups) for groups in (None, subjects))
    assert (found.markers_["evidence"] == "possible").all()
    pd.testing.assert_frame_equal(found.markers_, declared.markers_)
    assert found.predictor_.outcome.cutoff == declared.predictor_.outcome.cutoff
    independent = evoprot.PanelSearch().fit(X, y, groups=np.arange(len(y)))
    assert (independent.markers_["evidence"] == "confirmed").any()


def test_a_fit_warns_of_samples_that_may_be_replicates():
    with pytest.warns(UserWarning, match="come in close sets"):
        evoprot.PanelSearch().fit(*copies_of_noise(10)[:2])
