from dataclasses import replace
from typing import ClassVar

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import evoprot
from evoprot.evaluation.folds import outer_folds
from evoprot.evaluation.preparing import Preparation


class Centre(evoprot.Step):
    """It learns, though it claims that all folds fit it alike."""

    is_fixed = True

    def learn(self, values):
        self.means_ = values.mean(axis=0)

    def apply(self, values, ids):
        return values - self.means_


class CentreByMean(Centre):
    """It claims all that would let a fold skip its work."""

    on_spectra = is_linear = True
    learns_from = "mean"


class Counted(evoprot.Step):
    is_fixed = True
    rows: ClassVar[list] = []

    def apply(self, values, ids):
        self.rows.append(len(values))
        return np.sqrt(np.abs(values))


@pytest.mark.parametrize("place", [0, 2, 3])
@pytest.mark.parametrize("own", [[], [Centre(), Counted()], [CentreByMean(), Counted()]])
def test_each_fold_predicts_as_a_pipeline_that_never_saw_its_test_rows(own, place):
    data = evoprot.simulate(24, 3000, effect=1)
    steps = evoprot.preparation_steps(data.mz, peaks=not own, align=not own or place == 3)
    steps[place:place] = own
    model = make_pipeline(*steps, LogisticRegression(C=0.01))
    result = evoprot.assess(model, data, cv=3)
    for fold in result.folds:
        alone = clone(model).fit(data.X.iloc[fold.train], data.y.iloc[fold.train])
        found = result.predictions[result.predictions["fold"] == fold.number]
        expected = alone.predict_proba(data.X.iloc[fold.test])
        assert np.allclose(found.filter(like="score_"), expected, rtol=0, atol=1e-9)


@pytest.mark.parametrize("kind", [np.float64, np.float32])
def test_no_test_row_moves_a_prepared_training_row(kind):
    data = evoprot.simulate(24, 3000)
    cohort = evoprot.Cohort.of(data.X.astype(kind), data.y)
    model = make_pipeline(*evoprot.preparation_steps(data.mz), LogisticRegression())
    fold, values = outer_folds(cohort, 3, 0)[0], cohort.values.copy()
    values[fold.test] = 50 * np.roll(values[fold.test], 9, axis=1)
    found = []
    for one in (cohort, replace(cohort, values=values)):
        preparation = Preparation.of(model, one)
        prepared, within = preparation.for_fold(one, fold)
        found.append(prepared.values[within.train])
    assert np.array_equal(*found)
    assert found[0].dtype == kind
    assert [one.output is None for one in preparation.shared] == [True, True, False]


def test_a_step_that_learns_nothing_runs_once():
    Counted.rows.clear()
    model = make_pipeline(Counted(), LogisticRegression())
    evoprot.assess(model, evoprot.simulate(24, 100), cv=3, permutations=2)
    assert Counted.rows == [24]
