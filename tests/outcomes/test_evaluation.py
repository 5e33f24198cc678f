import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV

import evoprot
from tests.outcomes.cohorts import cohort, search

ROWS = {"number": ["r2", "rmse", "spearman"], "survival": ["c_index", "auc"]}


def test_assess_with_baselines_and_permutations(kind):
    result = evoprot.assess(search(kind), *cohort(kind), cv=3, permutations=19, baselines=True)
    assert result.summary.index.tolist() == ROWS[kind]
    assert result.beats_chance and result.p_value == 0.05 and not result.notes
    lasso, single = result.baselines.iloc[:, 0]
    assert result.outcome.chance < single < lasso
    assert result.by_size.iloc[0, 0] > result.by_size.iloc[2, 0]


def test_noise_is_no_better_than_guessing(kind):
    results = [
        evoprot.assess(search(kind), *cohort(kind, 60, 200, effect=0, seed=seed), cv=3)
        for seed in range(20)
    ]
    gain = np.mean([one.headline.estimate - one.outcome.chance for one in results])
    assert -0.15 < gain < (0 if kind == "number" else 0.04)
    assert sum(one.beats_chance for one in results) <= 2  # one in forty is expected


def test_the_prediction_interval_holds_for_new_samples():
    X, y = cohort("number", 150)
    low, high = evoprot.assess(search("number"), X, y, cv=5).prediction_interval
    new, truth = cohort("number", 1000, seed=1)
    assert 0.92 < (truth - search("number").fit(X, y).predict(new)).between(low, high).mean() < 0.99


def test_chances_at_the_horizon_are_calibrated():
    result = evoprot.assess(search("survival"), *cohort("survival", 400), cv=3, horizon=8)
    table = result.horizon_calibration
    assert result.horizon == 8 and table["observed"].is_monotonic_increasing
    assert table["predicted"].to_numpy() == pytest.approx(table["observed"].to_numpy(), abs=0.09)


def test_other_estimators_are_assessed_and_compared(kind):
    X, y = cohort(kind, features=6)
    other = (
        GridSearchCV(Ridge(), {"alpha": [1, 9]})
        if kind == "number"
        else pytest.importorskip("sksurv.linear_model").CoxPHSurvivalAnalysis()
    )
    assert evoprot.assess(other, X + 50, y, np.arange(90) // 2, cv=3).beats_chance
    variants = {"three": search(kind), "one": search(kind, max_features=1), "other": other}
    errors = evoprot.compare(variants, X, y, cv=3).summary[search(kind).outcome_type.error]
    assert errors["one"] > max(errors["three"], errors["other"])


def test_the_audit_and_the_estimate_see_a_confounder(kind):
    X, y = cohort(kind, 150, effect=2)
    known = (X["g0"] + X["g1"] - X["g2"]).to_frame("stage")
    assert not evoprot.audit(X, y)
    assert [one.kind for one in evoprot.audit(X, y, annotations=known)] == ["annotation"]
    result = evoprot.assess(search(kind), X, y, cv=3, annotations=known)
    assert not result.adjusted.loc["stage", "low"] > result.outcome.chance


def test_a_locked_model(kind):
    model, (X, y) = search(kind).fit(*cohort(kind)), cohort(kind, seed=1)
    result = evoprot.validate(model, X, y)
    assert result.headline.estimate == pytest.approx(model.score(X, y))
    assert result.markers["same_direction"][:3].all()
    moved = evoprot.recalibrate(model, X + 5, y).predict(X + 5)
    assert np.corrcoef(moved, model.predict(X))[0, 1] > 0.97
    X.iloc[0] = np.nan
    calls = evoprot.call(model, X)
    assert calls["call"].isna().tolist() == [True] + [False] * 89
    assert calls["call"][1:].to_numpy() == pytest.approx(model.predict(X[1:]))


def test_the_assay_sheet_gives_the_prediction(kind):
    X, y = cohort(kind)
    model = search(kind).fit(np.exp(X), y)
    items, new = dict(list(evoprot.assay_sheet(model).groupby("item"))), np.exp(X[:5] + 0.1)
    total = items["intercept"]["value"].item()
    for marker, rows in items["transformation"].groupby("marker"):
        weight = items["weight"].set_index("marker")["value"][marker]
        total += weight * np.interp(new[marker], rows["measured"], rows["value"].astype(float))
    assert total == pytest.approx(model.predict(new))
    assert ("cumulative hazard" in items) == (kind == "survival")


def test_permutations_break_what_repeated_measures_share():
    X, y = cohort("number", 30, 10)
    rows, rng = np.arange(90) % 30, np.random.default_rng(0)
    X, y = X.to_numpy()[rows] + rng.normal(0, 0.2, (90, 10)), y.to_numpy()[rows] + rng.random(90)
    result = evoprot.assess(search("number"), X, y, rows, cv=3, permutations=4)
    assert result.null_scores.max() < 0.3 < result.headline.estimate


def test_the_negative_control_takes_any_outcome(kind):
    X, y = cohort(kind)
    signal, noise = (
        evoprot.negative_control(X, y, region=region, cv=3)
        for region in (np.arange(40) < 10, np.arange(40) >= 10)
    )
    assert signal.summary.index.tolist() == ROWS[kind]
    assert signal.beats_chance and not noise.beats_chance
