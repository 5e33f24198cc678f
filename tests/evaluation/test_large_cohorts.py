from dataclasses import replace

import joblib
import numpy as np
import pytest

import evoprot
from evoprot.data.features import Features
from evoprot.evaluation.analysis import workers_for
from evoprot.evaluation.folds import outer_folds


def cohort(cases, controls):
    y = np.repeat([1, 0], [cases, controls])
    return evoprot.Cohort.of(np.random.default_rng(0).normal(size=(len(y), 2)), y)


@pytest.mark.parametrize(
    ("cases", "controls", "repeats"), [(249, 249, 5), (500, 600, 2), (1000, 1000, 1), (30, 5000, 5)]
)
def test_repeats_fall_with_the_smallest_class(cases, controls, repeats):
    assert len(outer_folds(cohort(cases, controls))) == 5 * repeats
    assert len(outer_folds(cohort(cases, controls), repeats=3)) == 15


def test_all_cores_are_those_that_have_room(monkeypatch):
    def workers(shape, n_jobs=-1, **known):
        values = np.broadcast_to(np.float32(0), shape)
        large = replace(cohort(3, 3), values=values, features=Features(shape[1]), **known)
        return workers_for(n_jobs, large, has_steps=False)

    monkeypatch.setattr(joblib._parallel_backends, "cpu_count", lambda: 8)
    assert [workers(one) for one in [(100, 1000), (25_000, 3000), (100, 850_000)]] == [8, 2, 1]
    assert workers((25_000, 3000), batches=np.arange(6) % 2) == 1
    assert workers((100, 850_000), n_jobs=4) == 4
