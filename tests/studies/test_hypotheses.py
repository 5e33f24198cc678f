"""Which pairs are tested, and what the tests may claim."""

import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression

import evoprot
from evoprot import compare, variants
from evoprot.studies.convergence import ALL_DATASETS
from evoprot.studies.hypotheses import Hypotheses, paired_tables, paired_tests
from evoprot.studies.summary import findings

MAIN = ("balanced_error", "search_score")
HYPOTHESES = Hypotheses(MAIN[0], MAIN, {"f": True}, {}, "a", dict.fromkeys(MAIN, 0.01))


def judged(scores, errors=0.2):
    """The tests of made-up results, which are data sets x splits x seeds x variants."""
    n_sets, n_splits, n_seeds, n_variants = scores.shape
    levels = [list("pqrstuv"[:n_sets]), range(n_splits), range(n_seeds), list("abcd"[:n_variants])]
    index = pd.MultiIndex.from_product(levels, names=["dataset", "split", "seed", "variant"])
    trials = pd.DataFrame({"search_score": scores.ravel()}, index).reset_index()
    trials["balanced_error"] = np.broadcast_to(errors, scores.shape).ravel()
    trials = trials.assign(size=np.nan, fitness="f", evaluations=1, evaluations_to_target=np.nan)
    sizes = dict.fromkeys(levels[0], (40, 10))
    return paired_tests(paired_tables(trials, HYPOTHESES), HYPOTHESES, sizes)


def noise(*shape):
    return np.random.default_rng(0).normal(size=shape)


def test_seeds_on_one_split_are_no_new_splits():
    single, many = (judged(noise(1, 5, seeds, 2), noise(1, 5, 1, 2)) for seeds in (1, 10))
    assert many.pairs.tolist() == [5, 50]
    assert many.p_value[0] == pytest.approx(single.p_value[0])


def test_runs_count_across_data_sets_of_any_scale():
    scales = np.array([1, 10, 100, 1e3, 1e4]).reshape(5, 1, 1, 1)
    tests = judged(scales * ([1, 0.98] + 0.01 * noise(5, 10, 1, 2)))
    row = tests.set_index(["dataset", "measure"]).loc[ALL_DATASETS, "search_score"]
    assert (row.pairs, row.better, row.equal) == (50, "a", False)
    assert row.difference / scales.mean() == pytest.approx(0.02, abs=0.005)


def test_the_levels_of_all_families_add_up_to_five_percent():
    tests = judged(noise(3, 5, 1, 3), noise(3, 5, 1, 3))
    levels = tests.groupby([tests.measure, tests.dataset == ALL_DATASETS])["level"].first()
    assert levels.sum() == pytest.approx(0.05)


@pytest.mark.parametrize(("spread", "is_equal"), [(0.002, True), (0.2, False)])
def test_no_winner_is_equal_only_within_the_margin(spread, is_equal):
    tests = judged(1 + spread * noise(1, 25, 1, 2)).query("measure == 'search_score'")
    ((_, text),) = findings(tests, HYPOTHESES, None)
    assert "no winner" in text
    assert ("'a' is practically equal to 'b' (within 1%)" in text) == is_equal


def test_a_gain_here_and_a_loss_there_is_no_equality():
    scores = np.array([[1, 1.03], [1.03, 1]]).reshape(2, 1, 1, 2) + 1e-4 * noise(2, 100, 1, 2)
    assert not judged(scores).query("measure == 'search_score'").equal.any()


def test_pairs_are_with_the_control_unless_all_are_asked_for(planted):
    models = {"a": DummyClassifier(), "b": DummyClassifier(), "c": LogisticRegression()}
    for options, pairs in [
        ({}, "ab ac"),
        ({"control": "b"}, "ba bc"),
        ({"pairs": "all"}, "ab ac bc"),
    ]:
        study = compare(models, *planted, cv=5, **options)
        assert " ".join(study.tests["first"] + study.tests["second"]) == pairs
        assert study.winner == "c"


def test_the_floor_is_the_same_in_any_order():
    search = evoprot.PanelSearch(population_size=20, max_features=5, mutation="replace_gene")
    grid = {"default": search} | variants(search, encoding=["binary_mask"], mutation=["bit_flip"])
    grid |= variants(search, population_size=[8], max_features=[2], random_state=[5])
    sets = {f"set {n}": evoprot.simulate(30, 300, random_state=n) for n in range(2)}
    orders = (grid, dict(reversed(grid.items())))
    studies = [compare(order, sets, cv=5, evaluations=400, floor=True) for order in orders]
    random_searches = [study.trials.query("variant == 'random search'").panel for study in studies]
    assert random_searches[0].equals(random_searches[1])
    for study in studies:
        assert "'default' beats random search" in study.verdict


def test_a_design_that_cannot_tell_says_so_first_and_its_advice_holds(grid, planted, recwarn):
    def stop(*counts):
        raise KeyboardInterrupt

    advice = "search from 5 runs of each variant: that takes 7 runs. Each seed gives 5 .* seeds=2"
    with pytest.warns(UserWarning, match=advice), pytest.raises(KeyboardInterrupt):
        compare(grid, *planted, cv=5, progress=stop)
    assert "cannot show" not in compare(grid, *planted, cv=5, seeds=2).verdict
    for runs, better in [(6, None), (7, "a")]:
        tests = judged([2, 1] + 0.01 * noise(1, runs, 1, 2))
        assert tests.better.iloc[-1] == better
