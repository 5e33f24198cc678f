"""Parameters that evolve with the panel: from `param_distributions`, and from an encoding."""

import pickle

import numpy as np
import pytest
from scipy import stats
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline
from sklearn.svm import SVC

import evoprot
from evoprot import InputError, PanelSearch
from evoprot.evolve.tuning import Choices
from evoprot.plugin.registry import installed

X = np.random.default_rng(0).lognormal(size=(30, 12))
Y = (X[:, 0] > np.median(X[:, 0])).astype(int)
GRID = {"fitness__level": stats.uniform(0, 10), "fitness__shape": ["round", None, (1, 2)]}


def generations(limit):
    return {"name": "generations", "limit": limit}


class Peak(evoprot.Fitness):
    """It is best for column 0 alone, at the level 7 and the shape (1, 2)."""

    level: float = 0.0
    shape: object = "round"

    def prepare(self, data):
        return self.level

    def score(self, X, y, context):
        assert context.parameters["fitness__level"] == self.level == context.prepared
        return (0 in context.panel) - 0.1 * X.shape[1] + self.bonus()

    def bonus(self):
        return (self.shape == (1, 2)) - abs(self.level - 7)


class BatchPeak(Peak):
    def score_all(self, panels, prepared):
        assert prepared == self.level
        return {"score": (panels.columns == 0).any(axis=1) - 0.1 * panels.sizes + self.bonus()}


def search(**changes):
    settings = {"fitness": BatchPeak(), "param_distributions": GRID, "max_features": 4}
    settings |= {"population_size": 30, "stop": generations(12)}
    return PanelSearch(**settings | changes)


def records(fitted):
    found = [member.finding for member in fitted.hall_of_fame_]
    return [(one.panel.tolist(), one.score, one.parameters) for one in found]


@pytest.mark.parametrize(
    "changes",
    [{"strategy": entry.name} for entry in installed().entries("strategy")]
    + [{"encoding": name} for name in ("binary_mask", "ratios", "mz_windows")]
    + [{"fitness": Peak()}],
    ids=str,
)
def test_parameters_evolve_with_any_strategy_and_encoding(changes):
    fitted = search(**changes).fit(X, Y)
    best = fitted.best_params_
    assert best["fitness__shape"] == (1, 2)
    assert best["fitness__level"] == pytest.approx(7, abs=0.35)
    for finding in [*fitted.by_size_.values(), *fitted.alternatives_, *fitted.population_]:
        own = Peak(*(finding.parameters[f"fitness__{key}"] for key in ("level", "shape")))
        rest = 10 * (finding.score - own.bonus())  # Each score is that of its own parameters.
        assert rest == pytest.approx(round(rest))


def test_the_hall_of_fame_tells_equal_columns_apart_by_their_parameters():
    found = records(search(max_features=1).fit(X, Y))
    assert [panel for panel, *_ in found[:3]] == [[0]] * 3
    assert len(set(map(repr, found))) == 10


@pytest.mark.parametrize("fitness", [Peak(), BatchPeak()], ids=repr)
def test_workers_and_checkpoints_change_nothing(fitness, tmp_path):
    class Crash:
        @evoprot.hookimpl
        def evoprot_generation_end(self, context):
            if context.generation == 4:
                raise ZeroDivisionError

    whole = search(fitness=fitness).fit(X, Y)
    with pytest.raises(ZeroDivisionError):
        clone(whole).fit(X, Y, checkpoint=tmp_path / "run", observers=[Crash()])
    np.random.random()  # A frozen distribution holds the global generator.
    resumed = search(fitness=fitness, n_jobs=2).fit(X, Y, checkpoint=tmp_path / "run")
    assert records(resumed) == records(whole)
    other = GRID | {"fitness__level": stats.uniform(0, 9)}
    with pytest.raises(InputError, match="differs in param_distributions"):
        search(fitness=fitness, param_distributions=other).fit(X, Y, checkpoint=tmp_path / "run")


def test_the_model_has_the_parameters_and_keeps_them_in_files(tmp_path):
    steps = [SVC(), LogisticRegression()]
    grid = {"fitness__estimator__last": steps, "fitness__estimator__last__C": stats.expon(5)}
    fitness = {"name": "estimator", "estimator": Pipeline([("last", SVC())]), "cv": 2}
    unfitted = search(fitness=fitness, param_distributions=grid, population_size=6)
    fitted = clone(unfitted).set_params(stop=generations(1)).fit(X, Y)
    last, C = fitted.best_params_.values()
    assert (type(fitted.model_.estimator[-1]), fitted.model_.estimator[-1].C) == (type(last), C)
    assert [step.C for step in fitted.param_distributions["fitness__estimator__last"]] == [1, 1]
    assert f"estimator__last__C = {C:.4g}" in str(fitted)
    assert fitted.with_panel([3], X, Y).model_.estimator[-1].C == C
    evoprot.save(fitted, tmp_path / "model.json")
    for copy in evoprot.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(fitted)):
        assert repr(copy.best_params_) == repr(fitted.best_params_)
        assert np.array_equal(copy.predict_proba(X), fitted.predict_proba(X))
    evoprot.save_config(unfitted, tmp_path / "search.toml")
    again = evoprot.load_config(tmp_path / "search.toml")
    assert evoprot.to_config(again) == evoprot.to_config(unfitted)


def test_prepare_runs_again_only_for_parameters_that_it_may_read():
    levels = []

    class Thrifty(BatchPeak):
        prepare_reads = ("level",)

        def prepare(self, data):
            levels.append(self.level)
            return self.level

    class Heir(Thrifty):
        def prepare(self, data):
            return self.shape

    search(fitness=Thrifty(), param_distributions={"fitness__shape": list(range(20))}).fit(X, Y)
    assert levels == [0]
    assert Heir().parameters_prepared() == ("level", "shape")


@pytest.mark.parametrize(
    ("grid", "message"),
    [
        ({"C": [1]}, "begin with 'fitness__'"),
        ({"fitness__cvv": [2]}, "cvv"),
        ({"fitness__estimator__c": [1]}, "Invalid parameter 'c'"),
        ({"fitness__estimator__C": stats.uniform(-1, 5)}, "'C' parameter of SVC must be"),
        ({"fitness__estimator__kernel": ["rbf", "round"]}, "'kernel' parameter"),
        ({"fitness__estimator__C": stats.loguniform(5, 1)}, "gives no values"),
        ({"fitness__estimator__C": stats.loguniform}, "gives no values"),
        ({"fitness__estimator__C": []}, "needs a list"),
        ({"fitness__estimator__C": 1}, "needs a list"),
        ({"fitness__scoring": ["accuracy", "roc_auc"]}, "measures something else"),
        ([{"fitness__cv": [2]}], "is one dict"),
    ],
)
def test_bad_names_and_ranges_are_refused_before_the_run(grid, message):
    with pytest.raises(InputError, match=message):
        search(
            fitness={"name": "estimator", "estimator": SVC()}, param_distributions=grid
        ).settings()


def test_a_plain_function_has_its_optional_arguments_as_parameters():
    def closeness(X, y, level=0):
        return -abs(level - 7)

    fitted = search(fitness=closeness, param_distributions={"fitness__level": range(10)})
    assert fitted.fit(X, Y).best_params_ == {"fitness__level": 7}
    with pytest.raises(InputError, match="Did you mean 'level'"):
        fitted.set_params(param_distributions={"fitness__levle": [1]}).fit(X, Y)


def test_distributions_give_values_of_their_own_type():
    halves = stats.rv_discrete(values=([1.5, 2.5], [0.5, 0.5]))
    assert set(Choices("C", halves).values) == {1.5, 2.5}

    class Dice:
        def rvs(self, random_state):
            return random_state.randint(1, 4)

    for distribution in stats.randint(1, 4), Dice():
        values = Choices("n", distribution).values
        assert (set(values), set(map(type, values))) == ({1, 2, 3}, {int})


class Signed(evoprot.Encoding):
    """Each column is left out, added or subtracted."""

    def sample(self, context):
        return context.rng.choice([-1, 0, 0, 0, 1], context.space.n_features)

    def decode(self, genome, space):
        return np.flatnonzero(genome)

    def parameters(self, genome):
        return {"signs": genome[genome != 0]}


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_an_encoding_gives_parameters_to_the_score_and_the_model(n_jobs, tmp_path):
    seen = []

    class Sum(evoprot.Fitness):
        def score(self, X, y, context):
            signs = context.parameters["signs"]
            return np.corrcoef(X @ signs, y)[0, 1] if len(signs) == X.shape[1] else np.nan

        def model(self, X, y, context):
            seen.append(context.parameters["signs"].tolist())
            return super().model(X, y, context)

    values = np.random.default_rng(0).normal(size=(80, 5))
    fitted = search(encoding=Signed(), fitness=Sum(), mutation="resample", param_distributions=None)
    fitted.set_params(mutation_rate=0.3, n_jobs=n_jobs)
    for _ in range(2):  # The second run is read from the checkpoint.
        fitted.fit(values, values[:, 1] > values[:, 3], checkpoint=tmp_path / "run")
        assert fitted.panel_.tolist() == [1, 3]
        assert fitted.best_params_["signs"].tolist() == seen.pop() == [1, -1]
