from typing import ClassVar

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import evoprot


class Centre(evoprot.Step):
    """It learns, though it claims that all folds fit it alike."""

    is_fixed = True

    def learn(self, values):
        self.means_ = values.mean(axis=0)

    def apply(self, values, ids):
        return values - self.means_


class Counted(evoprot.Step):
    is_fixed = True
    rows: ClassVar[list] = []

    def apply(self, values, ids):
        self.rows.append(len(values))
        return np.sqrt(np.abs(values))


@pytest.mark.parametrize("own", [[], [Centre(), Counted()]])
def test_each_fold_predicts_as_a_pipeline_that_never_saw_its_test_rows(own):
    data = evoprot.simulate(24, 3000, effect=1)
    steps = [*own, *evoprot.preparation_steps(data.mz)]
    model = make_pipeline(*steps, LogisticRegression(C=0.01))
    result = evoprot.assess(model, data, cv=3)
    for fold in result.folds:
        alone = clone(model).fit(data.X.iloc[fold.train], data.y.iloc[fold.train])
        found = result.predictions[result.predictions["fold"] == fold.number]
        expected = alone.predict_proba(data.X.iloc[fold.test])
        assert np.allclose(found.filter(like="score_"), expected, rtol=0, atol=1e-9)


def test_a_step_that_learns_nothing_runs_once():
    Counted.rows.clear()
    model = make_pipeline(Counted(), LogisticRegression())
    evoprot.assess(model, evoprot.simulate(24, 100), cv=3, permutations=2)
    assert Counted.rows == [24]
