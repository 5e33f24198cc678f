import json

import numpy as np
import pandas as pd
import pytest
from scipy.linalg import orth
from scipy.special import expit
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import log_loss

import evoprot
from evoprot import InputError, PanelRegressor, PanelSearch, PanelSurvival, SearchSpace
from evoprot_plugins.encodings.formula import Formula, FormulaFit
from evoprot_plugins.encodings.formula.evidence import evidence_for
from evoprot_plugins.encodings.formula.model import FormulaModel
from evoprot_plugins.encodings.formula.text import simplified, written
from evoprot_plugins.encodings.formula.trees import (
    ADD,
    DIVIDE,
    INVERSE,
    LOG,
    MULTIPLY,
    SQRT,
    SUBTRACT,
    find_terms,
    sum_of,
    term_values,
    terms_of,
)

NAMES = list("ABCDEFGHIJKL")
RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.lognormal(0, 0.5, (150, 12)), columns=NAMES)
SIGNAL = np.log(X.A / X.B) + 0.4 * X.C
QUICK = {"encoding": "formula", "stop": {"name": "generations", "limit": 25}}


def worked_out(text, table=X):
    with np.errstate(all="ignore"):
        return eval(text, {"log": np.log, "sqrt": np.sqrt}, dict(table.items()))


def repaired(genomes, space=None, **parameters):
    encoding = Formula(**parameters)
    context = evoprot.Context(space or SearchSpace(12, 1, 12), np.random.default_rng(0), encoding)
    return encoding.express_all(genomes, context)


def random_trees(count=300):
    tokens = np.r_[INVERSE:-1, INVERSE:-1, 0:4, 0:4, 0:4]
    return repaired(np.random.default_rng(1).choice(tokens, (count, 14)), max_depth=6)[0]


def test_a_term_is_worth_what_its_text_says_and_stays_so_when_simplified():
    shortened = 0
    for term in (term.tolist() for tree in random_trees() for term in terms_of(tree)):
        values = term_values(term, X.to_numpy())[:, 0]
        is_known = np.isfinite(values)
        for form in term, simplified(term):
            text = written(form, NAMES)
            assert np.allclose(worked_out(text)[is_known], values[is_known], 1e-6), text
        shortened += len(form) < len(term)
    assert shortened > 20


@pytest.mark.parametrize(
    ("term", "text"),
    [
        ([MULTIPLY, DIVIDE, 1, DIVIDE, 2, 0, 2], "A * B"),
        ([LOG, SUBTRACT, ADD, 0, 1, 1], "log(A)"),
        ([DIVIDE, 1, MULTIPLY, 0, 1], "1 / A"),
        ([DIVIDE, 0, 0], "A / A"),
    ],
)
def test_simplifying(term, text):
    assert written(simplified(term), NAMES) == text


def test_a_name_that_could_be_misread_is_quoted():
    assert (
        written([DIVIDE, 0, MULTIPLY, 1, 2], ["2760.5", "a-b", "log"])
        == "[2760.5] / ([a-b] * [log])"
    )


def test_zeros_give_infinities_and_what_does_not_exist_is_missing():
    values, inf, nan = np.array([[1.0, 0], [-1, 0], [0, 0], [np.nan, 1]]), np.inf, np.nan
    terms = term_values(sum_of([[DIVIDE, 0, 1], [LOG, 0], [SQRT, 0], [INVERSE, 1]]), values)
    expected = [[inf, 0, 1, inf], [-inf, nan, nan, inf], [nan, -inf, 0, inf], [nan, nan, nan, 1]]
    assert np.array_equal(terms, expected, equal_nan=True)
    zeros = X.assign(A=X.A.mask(X.A < 0.8, 0))
    floored = np.log(zeros.A.clip(zeros.A[zeros.A > 0].min()))
    search = PanelRegressor(**QUICK).fit(zeros, floored)
    assert search.formula_ == "log(A)"
    assert np.allclose(search.predict(zeros), floored)


@pytest.mark.parametrize("nodes", [1, 9, 80])
def test_any_row_is_repaired_into_a_formula_of_just_its_valid_panel(nodes):
    space = SearchSpace(12, 3, 5, include=(7,), exclude=(0, 1))
    junk = np.random.default_rng(0).integers(-11, 12, (400, 30))
    trees, panels = repaired(junk, space, max_depth=2, max_nodes=nodes)
    for tree, panel in zip(trees, panels, strict=True):
        tree, spans = tree[tree != -1], np.empty((len(tree), 3), np.intp)
        assert np.array_equal(sum_of(terms_of(tree)), tree)
        assert spans[: find_terms(tree, spans), 2].max() <= 2
        assert set(tree[tree >= 0]) == set(panel) >= {7}
        assert 3 <= len(panel) <= 5
        assert panel.min() > 1
    assert np.array_equal(repaired(trees, space, max_depth=2, max_nodes=nodes)[0], trees)


def test_a_very_deep_formula_overflows_no_stack():
    deep = [SQRT] * 3000 + [0]
    trees, _ = repaired(np.array([deep]), max_depth=5000, max_nodes=5000)
    assert trees[0, :3001].tolist() == deep
    assert np.allclose(term_values(trees[0], X.to_numpy()), 1)
    assert written(simplified(deep), NAMES).count("sqrt") == 3000


def test_the_evidence_is_that_of_plain_regressions():
    y = (SIGNAL + RNG.normal(size=150)).to_numpy()
    is_case, trees, ones = 1.0 * (y > 0.8), random_trees(25), np.ones(150)
    features, target = X.to_numpy().T.copy(), (y - y.mean()) / y.std() / 150**0.5
    linear = evidence_for(trees, features, ones, target[None], False)[0]
    logistic = evidence_for(trees, features, ones, is_case[None], True)[0]
    for row, tree in enumerate(trees):
        terms = pd.DataFrame(term_values(tree, X.to_numpy())).round(10)
        finite = terms.where(np.isfinite(terms))
        terms = terms.clip(finite.min(), finite.max(), axis=1).replace([np.inf, -np.inf], np.nan)
        terms = ((terms - terms.mean()) / terms.std()).fillna(0)
        cost, left = (
            terms.shape[1] / 2 * np.log(151),
            1 - LinearRegression().fit(terms, y).score(terms, y),
        )
        assert linear[row] + cost == pytest.approx(
            149 / 2 * np.log(151 / (1 + 150 * left)), abs=1e-4
        )
        basis = orth(terms, 1e-5) * 150**0.5 if terms.any(axis=None) else terms
        fit = LogisticRegression(C=100).fit(basis, is_case)
        chances, cost = fit.predict_proba(basis), cost + (fit.coef_**2).sum() / 200
        gain = 150 * (log_loss(is_case, ones * is_case.mean()) - log_loss(is_case, chances))
        assert logistic[row] + cost == pytest.approx(gain, abs=0.3)


def test_an_exact_formula_is_found_in_any_units_and_kept_as_data(tmp_path):
    search = PanelRegressor(**QUICK).fit(X, SIGNAL)
    assert search.formula_ == "log(A / B) + 0.4 * C"
    assert search.formula_ in str(search)
    assert search.formula_ in evoprot.assay_sheet(search)["value"].tolist()
    scaled = PanelRegressor(**QUICK).fit(X.assign(C=1000 * X.C), SIGNAL + 2)
    assert scaled.formula_ == "log(A / B) + 0.0004 * C + 2"

    evoprot.save(search, path := tmp_path / "model.json")
    loaded = evoprot.load(path)
    assert (loaded.formula_, loaded.predict(X).tolist()) == (
        search.formula_,
        search.predict(X).tolist(),
    )
    content = json.loads(path.read_text())
    content["predictor"]["model"]["state"]["tree"]["$array"][0][-1] = 99
    path.write_text(json.dumps(content))
    with pytest.raises(InputError, match="formula"):
        evoprot.load(path)

    # A gap counts as the term's mean, and a division by zero as its largest value in training.
    odd, ratio = X[:2].assign(B=[np.nan, 0]), np.log(X.A / X.B)
    predicted = search.predictor_.apply(odd[["A", "B", "C"]].to_numpy())[:, 0]
    assert np.allclose(predicted, 0.4 * odd.C + [ratio.mean(), ratio.max()])
    assert search.with_panel(["D", "E"], X, SIGNAL).model_.names in (["D", "E"], ["E", "D"])


def test_the_formula_is_what_the_model_predicts_for_each_kind_of_outcome():
    rng = np.random.default_rng(0)
    labels = np.where(rng.random(150) < expit(4 * SIGNAL - 2), "case", "control")
    for positive in "case", "control":
        search = PanelSearch(**QUICK, positive=positive).fit(X, labels)
        chances = search.predict_proba(X)[:, list(search.classes_).index(positive)]
        assert np.allclose(expit(worked_out(search.formula_)), chances, atol=1e-4)
        assert {0, 1} <= set(search.panel_)
    times = pd.DataFrame({"time": rng.exponential(np.exp(-2 * SIGNAL)), "event": True})
    search = PanelSurvival(**QUICK).fit(X, times)
    assert np.allclose(worked_out(search.formula_), search.predict(X), atol=1e-4)
    assert {0, 1} <= set(search.panel_)
    search = PanelSearch(**QUICK).fit(X, pd.qcut(SIGNAL, 3, labels=False))
    sums = [worked_out(part.partition(": ")[2]) for part in search.formula_.split("; ")]
    assert np.array_equal(np.argmax(sums, axis=0), search.predict(X))


def test_the_factors_of_a_product_are_drawn_most_though_neither_has_an_effect():
    for seed in range(5):
        rng = np.random.default_rng(seed)
        values = rng.normal(size=(200, 200))
        y = values[:, 17] * values[:, 80] - values[:, 150] + rng.normal(0, 1, 200)
        search = PanelRegressor(encoding="formula")
        data = evoprot.TrainingData.of(search._cohort(values, y, None, FormulaFit()))
        weights = search.settings()["proposal"].weights(data, None)
        assert (weights[[17, 80]] > 0.1 * weights.sum()).all()


def test_a_root_within_a_logarithm_goes_into_the_weight():
    data = evoprot.TrainingData(values := X.to_numpy(), (X.A > 1).to_numpy(int))
    assert FormulaModel.fit(np.array([LOG, SQRT, SQRT, 0]), values, NAMES, data).names == ["log(A)"]


def test_workers_and_checkpoints_change_nothing(tmp_path):
    class Crash:
        @evoprot.hookimpl
        def evoprot_generation_end(self, context):
            if context.generation == 4:
                raise ZeroDivisionError

    whole = PanelRegressor(**QUICK).fit(X, SIGNAL)
    with pytest.raises(ZeroDivisionError):
        PanelRegressor(**QUICK).fit(X, SIGNAL, checkpoint=tmp_path / "run", observers=[Crash()])
    resumed = PanelRegressor(**QUICK, n_jobs=2).fit(X, SIGNAL, checkpoint=tmp_path / "run")
    assert resumed.logbook_ == whole.logbook_


def test_the_encoding_brings_its_fitness_and_refuses_another():
    search = PanelSearch(encoding="formula").set_params(fitness__parsimony=2)
    assert search.settings()["fitness"] == FormulaFit(parsimony=2)
    with pytest.raises(InputError, match="cannot score a formula"):
        PanelSearch(encoding="formula", fitness="knn").fit(X, SIGNAL > 0)


def test_the_winners_parameters_give_the_formula_as_text(tmp_path):
    search = PanelRegressor(**QUICK, population_size=20).fit(X, SIGNAL)
    evoprot.save(search, tmp_path / "model.json")
    for each in search, evoprot.load(tmp_path / "model.json"):
        assert each.best_params_ == {"formula": search.formula_}
    variants = evoprot.variants(search, max_features=[1, 3])
    study = evoprot.compare(variants, X, SIGNAL, cv=2, repeats=1, evaluations=100)
    for parameters in study.trials.parameters:
        assert np.corrcoef(worked_out(parameters["formula"]), SIGNAL)[0, 1] > 0.3
