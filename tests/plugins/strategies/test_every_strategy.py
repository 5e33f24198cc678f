"""What every built-in strategy must do."""

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.naive_bayes import GaussianNB

import evoprot
from evoprot.plugin.registry import installed
from tests.toys import Overlap, generations, interrupt_after, outcome, small_search

pytestmark = pytest.mark.filterwarnings("ignore:The search was interrupted")


every_strategy = pytest.mark.parametrize(
    "strategy", [entry.name for entry in installed().entries("strategy")]
)


FITNESSES = ["linear", "leader_clustering", "knn", {"name": "mlp", "iterations": 3}]
FITNESSES.append({"name": "estimator", "estimator": GaussianNB(), "cv": 2})


@every_strategy
@pytest.mark.parametrize("encoding", ["mz_list", "binary_mask", "ratios"])
def test_it_resumes_and_gives_one_result_for_any_n_jobs(planted, tmp_path, strategy, encoding):
    data, path = (np.exp(planted[0]), planted[1]), tmp_path / "c"
    search = evoprot.PanelSearch(strategy=strategy, encoding=encoding, population_size=41)
    expected = outcome(search.set_params(stop=generations(24), max_features=4).fit(*data))
    assert {3, 17} <= set(search.hall_of_fame_[0])
    again = clone(search).set_params(n_jobs=2)
    for halt in (3, 19):
        again.fit(*data, checkpoint=path, observers=[interrupt_after(halt)])
    assert outcome(again.fit(*data, checkpoint=path)) == expected
    for name in ("alternatives_", "pareto_front_", "population_"):
        ours, theirs = (
            [finding.panel.tolist() for finding in getattr(s, name)] for s in (search, again)
        )
        assert ours == theirs


@every_strategy
@pytest.mark.parametrize("fitness", FITNESSES, ids=str)
def test_it_works_with_every_fitness_and_goes_to_toml(planted, tmp_path, strategy, fitness):
    X, y = planted[0][:24, :8], planted[1][:24]
    search = small_search(strategy=strategy, fitness=fitness, population_size=8, max_features=3)
    evoprot.save_config(search.set_params(stop=generations(2)), tmp_path / "search.toml")
    search = evoprot.load_config(tmp_path / "search.toml").fit(X, y)
    assert search.strategy.name == strategy and search.predict_proba(X).shape == (24, 2)


@every_strategy
@pytest.mark.parametrize("limits", [(1, 1), (3, 5), (1, None)])
def test_every_evaluation_is_valid_and_counts_against_the_budget(planted, strategy, limits):
    seen = []

    class Spy(Overlap):
        def score_all(self, panels, prepared):
            seen.extend(panel.tolist() for panel in panels)
            return super().score_all(panels, prepared)

    search = small_search(strategy=strategy, fitness=Spy(), include=[5], exclude=[0, 3])
    search.set_params(min_features=limits[0], max_features=limits[1], initial_panels=[[5]])
    search.set_params(stop={"name": "evaluations", "limit": 777}).fit(*planted)
    assert len(seen) == search.n_evaluations_ == 777
    assert all(5 in panel and not {0, 3} & {*panel} for panel in seen)
    assert all(limits[0] <= len(panel) <= (limits[1] or 28) for panel in seen)


@pytest.mark.parametrize(
    ("strategy", "message"),
    [
        ({"name": "pareto", "objectives": ["score", "-clusters"]}, "needs the metric 'clusters'"),
        ({"name": "pareto", "objectives": ["score", "price"]}, "needs both prices"),
        ({"name": "pareto", "objectives": ["score", "price"], "prices": [1]}, "1 prices for 30"),
        ({"name": "pareto", "objectives": ["score", "price"], "prices": {0: 1}}, "no price for"),
        ({"name": "pareto", "reference": [0]}, "one reference value"),
        ({"name": "islands", "count": 11}, "at least 22"),
        ({"name": "mu_comma_lambda", "offspring": 5}, "at least population_size=20"),
    ],
)
def test_settings_that_cannot_work_are_refused(planted, strategy, message):
    with pytest.raises(evoprot.InputError, match=message):
        small_search(strategy=strategy).fit(*planted)
