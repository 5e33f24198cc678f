import numpy as np
import pytest

import evoprot
from evoprot import PanelSearch

X, Y = np.random.default_rng(0).normal(size=(40, 40)), np.arange(40) % 2
BUDGET = {"name": "evaluations", "limit": 1500}


class Noisy(evoprot.Fitness):
    """A panel's true score is the number of the first three columns that it has."""

    metrics = ("twice",)

    def score(self, X, y, context):
        score = (context.panel < 3).sum() + context.rng.normal()
        return {"score": score, "twice": 2 * score}


def search(**changes):
    settings = {"strategy": "racing", "fitness": Noisy(), "max_features": 3, "population_size": 50}
    return PanelSearch(**settings | {"stop": BUDGET} | changes)


def test_racing_reports_the_truly_best_panel_and_not_the_luckiest_score():
    raced = [search(random_state=seed).fit(X, Y) for seed in range(5)]
    plain = [search(strategy="genetic", random_state=seed).fit(X, Y) for seed in range(5)]
    hits = [sum((one.panel_ < 3).sum() for one in runs) for runs in (raced, plain)]
    assert hits[0] >= 14 > hits[1]
    for fitted in raced:
        assert fitted.n_evaluations_ == 1500
        assert fitted.metrics_["times_scored"] > 5
        assert fitted.metrics_["twice"] == pytest.approx(2 * fitted.search_score_)
        assert fitted.search_score_ == pytest.approx((fitted.panel_ < 3).sum(), abs=0.6)
        assert fitted.hall_of_fame_[0].finding.is_same(fitted.pareto_front_[-1])
    assert min(fitted.search_score_ for fitted in plain) > 3.6


def test_workers_change_nothing():
    short = {"name": "evaluations", "limit": 200}
    one, two = (search(stop=short, n_jobs=n_jobs).fit(X, Y) for n_jobs in (1, 2))
    assert one.logbook_ == two.logbook_


def test_an_exact_fitness_is_soon_raced_no_more():
    fitted = search(fitness=lambda X, y: X.sum()).fit(X, Y)
    assert fitted.population_.metrics["times_scored"].max() <= 7


@pytest.mark.parametrize("own", [False, True])
def test_a_low_fidelity_has_fewer_whole_subjects_and_costs_its_share(own):
    seen = []

    class Costly(evoprot.Fitness):
        uses_fidelity = own

        def score(self, X, y, context):
            data = context.data
            seen.append((data.fidelity, np.bincount(y).tolist(), set(np.bincount(data.groups))))
            return X.sum()

    class Screen(evoprot.Strategy):
        def generate(self, context):
            context.explorer.score(np.arange(30)[:, None], fidelity=0.5)
            return context.sample(1)

    stop = {"name": "evaluations", "limit": 11}
    fitted = search(strategy=Screen(), fitness=Costly(), stop=stop)
    fitted.fit(X, Y, groups=np.arange(40) % 20)
    assert seen == [(0.5, [20, 20] if own else [10, 10], {2})] * 20 + [(1, [20, 20], {2})]
    assert fitted.n_evaluations_ == 11


def test_the_check_of_a_strategy_takes_low_fidelity_and_finds_forgotten_noise():
    class Screen(evoprot.Strategy):
        def generate(self, context):
            context.explorer.rescore(context.population, 1, fidelity=0.3)
            return context.sample(5)

    class Forgetful(type(evoprot.component("strategy", "racing"))):
        def generate(self, context):
            context.state["repeat"] = context.state.setdefault("_repeat", 0)
            context.state["_repeat"] += 3
            return super().generate(context)

    evoprot.testing.check_strategy(Screen(), encoding="mz_list")
    with pytest.raises(evoprot.testing.ContractError, match="resumes from a checkpoint"):
        evoprot.testing.check_strategy(Forgetful(), encoding="mz_list")


def test_a_strategy_names_the_winner():
    class Contrary(evoprot.Strategy):
        def generate(self, context):
            return [[0], [1], [2, 3]]

        def finalists(self, context):
            return context.population.take(np.array([1]))

    fitted = search(
        strategy=Contrary(), fitness=lambda X, y: X.shape[1], stop="stall_generations"
    ).fit(X, Y)
    assert (fitted.panel_.tolist(), list(fitted.by_size_), len(fitted.hall_of_fame_)) == (
        [1],
        [1],
        1,
    )
