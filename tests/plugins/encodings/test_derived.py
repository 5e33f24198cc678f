import numpy as np
import pandas as pd
import pytest

import evoprot
from tests.toys import generations


@pytest.fixture
def spectra():
    """The class shows in the ratio of columns 4 and 11. Each sample has a level of its own."""
    rng, y = np.random.default_rng(0), np.arange(80) % 2
    logs = rng.normal(3, 0.1, (80, 30)) + rng.normal(0, 1, (80, 1))
    logs[:, [4, 11]] += np.outer(y, [0.3, -0.3])
    return pd.DataFrame(np.exp(logs), columns=2000.5 + np.arange(30)), y


def search(encoding, **changes):
    settings = {"stop": generations(8), "population_size": 40, "max_features": 6}
    return evoprot.PanelSearch(encoding=encoding, **settings | changes)


@pytest.mark.parametrize("fitness", ["linear", "knn", "leader_clustering", "mlp"])
@pytest.mark.parametrize("pairs", [20_000, 200])
def test_ratios_ignore_a_samples_level_also_once_saved(spectra, tmp_path, fitness, pairs):
    X, y = spectra
    fitted = search({"name": "ratios", "pairs": pairs}, fitness=fitness, stop=generations(2)).fit(
        X, y
    )
    evoprot.save(fitted, tmp_path / "model.json")
    gains = np.random.default_rng(1).uniform(0.5, 2, (80, 1))
    there = evoprot.load(tmp_path / "model.json").predict_proba((X * gains).iloc[:, fitted.panel_])
    np.testing.assert_allclose(there, fitted.predict_proba(X), atol=1e-4)
    assert hasattr(fitted, "predict_unknown") == (fitness == "leader_clustering")


@pytest.mark.filterwarnings("ignore:This cohort is")
def test_another_level_is_no_reason_to_refuse_a_call_from_ratios(spectra):
    X, y = spectra[0].div(spectra[0].mean(axis=1), axis=0), spectra[1]
    for encoding, share in (("ratios", 1), ("mz_list", 0)):
        calls = evoprot.call(search(encoding).fit(X, y), 3 * X)
        assert calls["call"].notna().mean() == share


def test_the_records_are_of_measured_columns(spectra):
    X, y = spectra
    fitted = search("ratios", max_features=2).fit(X, y)
    assert (
        fitted.panel_.tolist() == fitted.hall_of_fame_[0] == [4, 11] and fitted.score(X, y) > 0.95
    )
    assert fitted.markers_["feature"].tolist() == ["2004.5 / 2011.5"] * 2
    assert "fold_change" not in fitted.markers_
    assert fitted.population_.best(1)[0].panel.tolist() == fitted.by_size_[2].panel.tolist()
    logged = search({"name": "ratios", "logged": True}, max_features=2).fit(np.log(X) - 3, y)
    assert logged.panel_.tolist() == [4, 11]


def test_the_fitness_and_the_model_both_see_window_means(spectra):
    (X, y), seen = spectra, {}

    class Spy(evoprot.Model):
        def predict_proba(self, X):
            seen["predicted"] = X
            return np.full((len(X), 2), 0.5)

    class First(evoprot.Fitness):
        def score(self, X, y, context):
            seen[tuple(context.panel)] = X
            return -context.panel.sum()

        def model(self, X, y, context):
            seen["fitted"] = X
            return Spy()

    fitted = search("mz_windows", fitness=First(), max_features=3).fit(X, y)
    fitted.predict(X)
    assert fitted.panel_.tolist() == [0, 1, 2]
    for key in ((0,), "fitted", "predicted"):
        np.testing.assert_allclose(seen[key][:, 0], X.iloc[:, :3].mean(axis=1))


@pytest.mark.parametrize("encoding", ["ratios", "mz_windows"])
@pytest.mark.parametrize("limits", [(1, 7), (6, 6), (5, 9)])
def test_limits_hold_for_the_measured_columns(spectra, encoding, limits):
    fitted = search(encoding, min_features=limits[0], max_features=limits[1], fitness="knn")
    fitted.set_params(include=[20], exclude=[4, 22], stop=generations(2)).fit(*spectra)
    for finding in (*fitted.population_, *fitted.by_size_.values()):
        assert limits[0] <= len(finding.panel) <= limits[1] and 20 in finding.panel
        assert not {4, 22} & {*finding.panel}


def test_other_panels_and_assessments_derive_their_features_too(spectra):
    X, y = spectra
    fitted = search("ratios").fit(X, y)
    gained = X * np.random.default_rng(1).uniform(0.5, 2, (80, 1))
    for panel in (fitted.by_size_[2].panel, [4, 11, 20]):
        other = fitted.with_panel(panel, X, y)
        assert other.panel_.tolist() == list(panel) and other.score(gained, y) > 0.9
    result = evoprot.assess(fitted, X, y, cv=2, repeats=1, baselines=False)
    assert result.summary.loc["balanced_accuracy", "estimate"] > 0.9


def test_what_cannot_be_derived_is_refused(spectra):
    X, y = spectra
    for unfit, data, message in [
        (search("ratios"), -X, "logged=True"),
        (search("ratios", max_features=1), X, "needs 2 columns"),
        (search("mz_windows"), X.set_axis(100.5 * 1.2 ** np.arange(30), axis=1), "picked peaks"),
        (search("mz_windows", include=[1], exclude=[2]), X, "makes nothing"),
        (search("mz_windows", initial_panels=[[1, 9]]), X, "initial_panels"),
    ]:
        with pytest.raises(evoprot.InputError, match=message):
            unfit.fit(data, y)


class BestDifferences(evoprot.Encoding):
    """A plugin that offers only the differences that go with the outcome."""

    genome = "indices"

    def sources(self, space, data):
        order = np.argsort(data.X[data.y == 1].mean(axis=0) - data.X[data.y == 0].mean(axis=0))
        return np.c_[order[:5], order[-5:]]

    def derive(self, values):
        return values[..., 1] - values[..., 0]


@pytest.mark.parametrize("encoding", [{"name": "ratios", "pairs": 100}, BestDifferences()])
def test_features_that_were_picked_by_the_outcome_are_not_their_own_evidence(encoding):
    y, n_confirmed = np.arange(40) % 2, 0
    for seed in range(6):
        X = np.random.default_rng(seed).lognormal(size=(40, 300))
        fitted = search(encoding, stop=generations(1)).fit(X, y)
        n_confirmed += (fitted.markers_["evidence"] != "possible").any()
    assert n_confirmed <= 1
    X[y == 1, 7] *= 20
    assert search(encoding).fit(X, y).markers_.loc["x7", "evidence"] == "confirmed"
