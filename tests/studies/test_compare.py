import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import GridSearchCV, LeaveOneOut
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import evoprot
from evoprot import PanelSearch, compare, component, variants


@pytest.fixture(scope="module")
def spectra():
    return evoprot.simulate(60, 600, effect=2.5)


def test_a_trial_is_the_fit_that_a_user_would_make(grid, planted):
    X, y = planted[0][5:], (np.arange(55) % 3 == 0).astype(int)
    study = compare(grid, X, y, cv=3)
    for trial in study.trials.itertuples():
        fold = study.folds["data"][trial.split]
        search = grid[trial.variant].set_params(random_state=trial.random_state)
        predicted = search.fit(X[fold.train], y[fold.train]).predict(X[fold.test])
        assert trial.panel == tuple(search.names_of(search.panel_))
        assert trial.search_score == search.record_.hall[0].score
        assert trial.error == pytest.approx(np.mean(predicted != y[fold.test]))
        accuracy = balanced_accuracy_score(y[fold.test], predicted)
        assert trial.balanced_error == pytest.approx(1 - accuracy)
    means = study.trials.groupby("variant").balanced_error.mean()
    assert study.summary.balanced_error.to_dict() == pytest.approx(means.to_dict())


def test_variants_share_seeds_and_runs_do_not(grid, planted):
    seeds = compare(grid, *planted, cv=2, seeds=2).trials.groupby(["split", "seed"]).random_state
    assert (seeds.nunique() == 1).all()
    assert seeds.first().nunique() == 4


def test_variants_with_seeds_of_their_own_stay_apart(small, planted):
    study = compare(variants(small, random_state=[0, 1]), *planted, cv=2)
    assert study.trials.random_state.nunique() == 4


def test_one_seed_fixes_everything(small, planted, assert_same):
    both = {"search": small.set_params(random_state=None), "trees": ExtraTreesClassifier(2)}
    first, again, other = (compare(both, *planted, cv=2, random_state=n) for n in (1, 1, 2))
    assert_same(first, again)
    assert not first.trials.search_score.equals(other.trials.search_score)


@pytest.mark.parametrize(
    ("evaluations", "expected"), [("equal", [40, 40, 40]), (25, [25] * 3), ("own", [40, 120, 40])]
)
def test_a_larger_population_is_no_free_win(small, planted, evaluations, expected):
    grid = variants(small, population_size=[10, 30]) | {"piped": make_pipeline(small)}
    study = compare(grid, *planted, cv=2, evaluations=evaluations)
    assert study.summary.evaluations.tolist() == expected
    assert ("'population_size=30'" in study.description) == (evaluations == "equal")
    assert small.stop.limit == 3


def test_other_stopping_rules_still_end_a_run(small, planted):
    easy = component("stop", "fitness_limit", limit=-1e9)
    study = compare(variants(small, stop=[small.stop, ["generations", easy]]), *planted, cv=2)
    assert study.summary.evaluations.tolist() == [40, 10]


def test_a_crippled_search_is_caught_and_a_twin_is_not(spectra):
    good = PanelSearch(population_size=20, max_features=4).set_params(stop__limit=15)
    twins = variants(good, random_state={"good": 0, "twin": 1})
    crippled = variants(good, exclude={"crippled": list(range(3, 600))})
    study = compare(twins | crippled, spectra, repeats=3)
    tests = study.tests.set_index(["measure", "first", "second"]).better
    assert tests["balanced_error", "good", "crippled"] == "good"
    assert tests["search_score", "good", "crippled"] == "good"
    assert tests[:, "good", "twin"].isna().all()
    assert study.winner is None
    assert "Prediction: The evidence names no winner." in study.verdict


class Cost(evoprot.Fitness):
    maximize = False

    def score(self, X, y, context):
        return float(abs(context.panel.sum() - 1500))


def test_a_cost_is_better_when_lower_and_random_search_is_the_floor(spectra):
    search = PanelSearch(fitness=Cost(), population_size=10, max_features=3)
    stuck = search.set_params(stop__limit=5, crossover_rate=0, mutation_rate=0)
    study = compare({"stuck": stuck}, spectra, repeats=3, floor=True, target=50)
    assert study.tests.set_index("measure").better["search_score"] == "random search"
    assert "Not shown to beat random search: 'stuck'" in study.verdict
    ranks = study.ranks.query("measure == 'search_score'").set_index("variant").mean_rank
    assert ranks["random search"] < ranks["stuck"]
    trials = study.trials
    assert (np.isfinite(trials.evaluations_to_target) == (trials.search_score <= 50)).all()
    assert 0 < study.summary.reached_target["random search"] < 1
    for _, curve in study.curves.groupby(["variant", "axis"]):
        assert curve["median"].is_monotonic_decreasing


def test_curves_and_targets_follow_the_logbooks(grid, planted):
    X, y = planted
    study = compare(grid, X, y, cv=3)
    books = {}
    for trial in study.trials.itertuples():
        rows = study.folds["data"][trial.split].train
        search = grid[trial.variant].set_params(random_state=trial.random_state)
        book = pd.DataFrame(search.fit(X[rows], y[rows]).logbook_).set_index("evaluations").best
        target = study.trials.search_score[study.trials.split == trial.split].min()
        assert trial.evaluations_to_target == book.index[book >= target][0]
        books.setdefault(trial.variant, []).append(book)
    for point in study.curves.query("axis == 'evaluations'").iloc[::11].itertuples():
        best = [book.asof(int(point.at)) for book in books[point.variant]]
        assert [point.low, point.median, point.high] == pytest.approx(
            np.percentile(best, [25, 50, 75])
        )


def test_scores_of_different_fitnesses_never_meet(small, planted):
    leader = evoprot.recipe("leader", population_size=10)
    grid = variants(leader, fitness__radius=[0.1, 0.2], selection=["rank", "roulette"])
    grid |= {"linear": small, "scaled": make_pipeline(StandardScaler(), small)}
    study = compare(grid, *planted, cv=2, evaluations=20, pairs="all")
    fitness = study.summary.fitness
    assert fitness.nunique() == 4
    searches = study.tests.query("question == 'search'")
    assert len(searches) == 8
    assert fitness[searches["first"]].tolist() == fitness[searches["second"]].tolist()
    assert study.ranks.query("measure == 'search_score'").mean_rank.max() <= 2
    assert len(study.tests.query("measure == 'balanced_error'")) == 15


def test_scores_with_and_without_covariates_never_meet(small, planted):
    X = pd.DataFrame(planted[0]).add_prefix("gene")
    study = compare(variants(small, covariates=[["gene0"], []]), X, planted[1], cv=2)
    assert study.summary.fitness.tolist() == ["flexible with [gene0]", "flexible"]


def test_any_classifier_can_join_and_win(small, planted):
    tuned = GridSearchCV(small, {"stop__limit": [0, 1]}, cv=2)
    study = compare({"tuned": tuned, "logistic": LogisticRegression()}, *planted, cv=2)
    assert study.summary["size"].notna().tolist() == [True, False]
    study = compare({"dummy": DummyClassifier(), "logistic": LogisticRegression()}, *planted, cv=5)
    assert study.winner == "logistic"
    assert study.verdict == "Prediction: 'logistic' predicts better than 'dummy'."
    assert study.curves.empty


def test_replicates_stay_together():
    rng, subjects = np.random.default_rng(0), np.arange(300) // 3
    X, y = rng.normal(size=(100, 9))[subjects] + rng.normal(0, 0.01, (300, 9)), subjects % 2
    nearest = {"nearest": KNeighborsClassifier(1)}
    assert compare(nearest, X, y, range(300), cv=5).summary.balanced_error.item() < 0.1
    assert compare(nearest, X, y, cv=5).summary.balanced_error.item() > 0.3
    assert compare(nearest, X, y, subjects, cv=5).summary.balanced_error.item() > 0.3


def test_splits_that_lack_a_class_give_the_pooled_error(planted):
    y = np.arange(12) < 4
    study = compare({"majority": DummyClassifier()}, planted[0][:12], y, cv=LeaveOneOut())
    assert study.summary.balanced_error.item() == pytest.approx(0.5)


@pytest.mark.parametrize(("count", "winner"), [(2, None), (8, "nearest")])
def test_several_data_sets_are_the_units_of_a_rank_test(count, winner):
    rng, y = np.random.default_rng(0), np.arange(20) % 2
    sets = {f"set {n}": (rng.normal(size=(20, 2)) + 2 * y[:, None], y) for n in range(count)}
    dummies = {"dummy": DummyClassifier(), "twin": DummyClassifier()}
    study = compare(dummies | {"nearest": KNeighborsClassifier(3)}, sets, cv=2)
    assert study.winner == winner
    assert ("across 2 data sets: that takes 3" in study.verdict) == (winner is None)
    across = study.tests.query("dataset == 'all data sets'")
    z = 1.5 / np.sqrt(3 * 4 / (6 * count))
    assert across.p_value.tolist() == pytest.approx([1, 2 * norm.sf(z)])
    ranks = study.ranks.query("dataset == 'all data sets'")
    assert ranks.mean_rank.tolist() == [2.5, 2.5, 1]
    assert ranks.friedman_p.max() == pytest.approx(3 / 3**count, abs=0.001)
    assert study.summary.index.names == ["dataset", "variant"]


def test_a_failing_trial_is_shown_and_the_others_go_on(small, planted):
    def fussy(X, y):
        if len(y) == 39:
            raise ArithmeticError("odd")
        return X.std()

    grid = variants(small, fitness=["linear", fussy]) | {"broken": LogisticRegression(C=-1)}
    study = compare(grid, planted[0][:59], planted[1][:59], cv=3)
    assert study.summary.failed.to_dict() == {"linear": 0, "fussy": 2, "broken": 3}
    assert study.failures.query("variant == 'fussy'").failure.str.contains("odd").all()
    assert "Failed: 2 of 3 trials of 'fussy'" in study.verdict
    assert study.tests.pairs.max() == 1


def test_a_study_in_which_all_fails_still_prints(planted):
    study = compare({"broken": LogisticRegression(C=-1)}, *planted, cv=2)
    assert "Failed: 2 of 2" in str(study)
    assert "Failed: 2 of 2" in study._repr_html_()


def test_names_stay_text(planted):
    names = ("<script>", "red\x1b[31m")
    study = compare(
        dict(zip(names, (LogisticRegression(), DummyClassifier()), strict=True)), *planted, cv=5
    )
    assert "<script>" not in study._repr_html_()
    assert study._repr_html_().count("&lt;script&gt;") == 2
    assert "\x1b" not in str(study)


def test_progress_counts_trials(grid, planted):
    seen = []
    compare(grid, *planted, cv=2, progress=lambda *counts: seen.append(counts))
    assert seen == [(done, 4) for done in range(5)]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"variants": {}}, "name: estimator"),
        ({"variants": [PanelSearch()]}, "name: estimator"),
        ({"variants": {"a": "rank"}}, "variant 'a'.*classifier"),
        ({"variants": {"a": PanelSearch(selection="rnak")}}, "variant 'a'.*'rank'"),
        ({"variants": {"a": PanelSearch(random_state=-1)}}, "variant 'a'.*random_state"),
        ({"variants": {1: PanelSearch(), "1": PanelSearch()}}, "read the same"),
        (
            {"variants": variants(PanelSearch(), fitness=["linear", "knn"]), "target": 1},
            "One target",
        ),
        ({"evaluations": 0}, "evaluations"),
        ({"evaluations": "same"}, "evaluations"),
        ({"control": "rnak"}, "control.*'rank'"),
        ({"pairs": "some"}, "pairs"),
        ({"margin": 2}, "margin"),
        ({"margin": {"score": 0.1}}, "search_score"),
        ({"seeds": 0}, "seeds"),
        ({"floor": "no"}, "floor"),
        ({"target": "high"}, "target"),
        ({"y": None}, "requires y"),
        ({"X": {"a": np.ones((3, 3))}}, "X alone"),
        ({"X": {"a": (np.ones((3, 3)), [0, 1])}, "y": None}, "data set 'a'.*lengths"),
        ({"store": "unused", "random_state": None}, "needs a random_state"),
    ],
)
def test_mistakes_are_named_before_anything_runs(grid, planted, changes, message):
    with pytest.raises(evoprot.InputError, match=message):
        compare(**{"variants": grid, "X": planted[0], "y": planted[1]} | changes)


def test_an_interval_of_error_rates_stays_within_what_is_possible():
    data = evoprot.simulate(16, 100, effect=0)
    search = evoprot.PanelSearch(population_size=4, max_features=1)  # the seeds must disagree
    grid = evoprot.variants(search, random_state=[0, 1, 2])
    tests = evoprot.compare(grid, data, cv=2, evaluations=4).tests
    assert tests[tests.measure == "balanced_error"][["low", "high"]].abs().max().max() == 1


def test_balanced_error_weighs_subjects_as_assess_does():
    donors = np.r_[[0] * 20, 1:24]
    X, y = np.random.default_rng(0).normal(size=(len(donors), 3)), donors % 2
    splits = [(np.flatnonzero(donors >= 12), np.flatnonzero(donors < 12))]
    model = LogisticRegression()
    (error,) = evoprot.compare({"a": model}, X, y, donors, cv=splits).trials.balanced_error
    assert error == pytest.approx(1 - evoprot.assess(model, X, y, donors, splits).headline.estimate)


@pytest.mark.parametrize("order", [1, -1])
def test_a_search_does_not_see_the_covariates_of_another(small, order):
    data = evoprot.simulate(24, 30)
    known = {"age": np.arange(24) + 30 * (data.y == "case"), "sex": list("ffm" * 8)}
    data.annotations = pd.DataFrame(known, data.X.index).astype(str)
    grid = evoprot.variants(small, covariates=[["age"], ["sex"], []][::order])
    trials = compare(grid, data, cv=2, evaluations=200).trials
    assert trials.failure.isna().all()
    assert not {"age", "sex"} & set(trials.panel.explode())


def test_one_line_runs_an_operator_against_the_built_in_ones():
    class Lazy(evoprot.Mutation):
        def mutate(self, genome, context):
            return genome

    study = evoprot.benchmark(
        Lazy(), PanelSearch(population_size=20), cv=2, repeats=1, evaluations=400
    )
    assert study.failures.empty
    assert "bit_flip" not in set(study.trials.variant) >= {"lazy", "resize", "random search"}
    tests = study.tests.query("dataset == 'all data sets' and measure == 'search_score'")
    assert tests.set_index(["first", "second"]).difference["lazy", "replace_gene"] < 0
    with pytest.raises(evoprot.InputError, match="as an object"):
        evoprot.benchmark("rank")
