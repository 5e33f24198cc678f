import json

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import evoprot
from evoprot import PanelSearch
from evoprot.testing import check_fitness
from evoprot_plugins.fitness.linear import Linear
from tests.plugins.fitness.linear.helpers import (
    SHORT,
    SHORTER,
    cohort,
    fit,
    shifted,
)


def test_it_keeps_the_contract():
    check_fitness(Linear())


@pytest.mark.parametrize("n_classes", [2, 4])
def test_it_finds_the_markers_among_gaps_constants_and_copies(n_classes):
    (X, y), (new, truth) = cohort(160, 300, n_classes), cohort(400, 300, n_classes, seed=1)
    X[np.random.default_rng(2).random(X.shape) < 0.25] = np.nan
    X[:, 10], X[:, 11], X[:, 12] = 7.0, np.nan, X[:, 13]
    search = PanelSearch().fit(X, y)
    assert set(range(n_classes)) <= set(search.panel_)
    assert not {10, 11} & set(search.panel_)
    assert search.score(new, truth) > 0.85


def test_a_rare_class_is_not_outvoted():
    (X, y), (new, truth) = cohort(200), cohort(400, seed=1)
    keep = (y == 0) | (np.arange(200) < 20)
    assert PanelSearch().fit(X[keep], y[keep]).predict(new[truth == 1]).mean() > 0.8


def test_threads_change_nothing():
    X, y = cohort()
    serial, threaded = (PanelSearch(stop=SHORT, n_jobs=n_jobs).fit(X, y) for n_jobs in (1, 2))
    assert np.array_equal(serial.predict_proba(X), threaded.predict_proba(X))


@pytest.mark.parametrize(("size", "n_features"), [(4, 300), (25, 300), (6, 6)])
def test_an_exact_size_holds(size, n_features):
    X, y = cohort(n_features=n_features)
    search = PanelSearch(min_features=size, max_features=size, stop=SHORT).fit(X, y)
    assert list(search.by_size_) == [len(search.panel_)] == [size]


def test_evolution_beats_random_search_with_as_many_evaluations():
    (X, y), budget = cohort(n_features=2000), {"name": "evaluations", "limit": 6000}
    evolved, blind = (evoprot.recipe(name, stop=budget).fit(X, y) for name in ("linear", "random"))
    assert evolved.n_evaluations_ == blind.n_evaluations_
    assert evolved.record_.hall[0].score > blind.record_.hall[0].score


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


def test_noise_is_called_unconfirmed_before_all_else():
    assert len(fit(*shifted([]), fitness="linear").panel_) <= 3
    search = fit(*shifted([]))
    assert set(search.markers_["evidence"]) == {"possible"}
    assert str(search).startswith("No marker is confirmed")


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


def test_the_terminal_and_the_report_open_with_the_lack_of_evidence(tmp_path, capsys):
    from evoprot.cli.analysis import run_and_show
    from evoprot.report.output import RUN_FILES, Destination

    data = evoprot.simulate(30, 300, n_markers=0)
    options = {"search": PanelSearch(stop=SHORTER), "cv": 2, "repeats": 1, "baselines": False}
    with Destination(tmp_path / "out", RUN_FILES, False) as destination:
        run_and_show(data, options, destination, False)
    said, page = capsys.readouterr().out, (tmp_path / "out/report.html").read_text()
    assert said.index("No marker is confirmed") < said.index("Panel of")
    assert page.index("No marker is confirmed") < page.index('class="answer"')


def test_given_limits_hold_exactly():
    X, y = cohort()
    assert PanelSearch().set_params(stop__limit=25).fit(X, y).n_generations_ == 25
    spent = PanelSearch(stop=["generations", {"name": "evaluations", "limit": 3333}]).fit(X, y)
    assert spent.n_evaluations_ == 3333


def test_a_subclass_with_its_own_score_does_not_climb_another():
    class Smallest(Linear):
        def score_all(self, panels, prepared):
            return {"score": -panels.sizes.astype(float)}

    assert PanelSearch(fitness=Smallest()).settings()["strategy"].name == "genetic"


def test_a_checkpoint_of_a_hundred_generations_resumes_under_the_default(tmp_path):
    X, y = cohort()
    hundred = evoprot.component("stop", "generations", limit=100)
    first = PanelSearch(stop=hundred).fit(X, y, checkpoint=tmp_path / "c")
    # A hundred generations were the default once, and such files have an older format.
    content = json.loads((tmp_path / "c").read_text())
    old = {key: content[key] for key in ("format", "identity", "state")}
    (tmp_path / "c").write_text(json.dumps(old | {"version": 2}))
    again = PanelSearch().fit(X, y, checkpoint=tmp_path / "c")
    assert again.n_generations_ == 100 and again.panel_.tolist() == first.panel_.tolist()
