import numpy as np
import pandas as pd
import pytest

import evoprot
from evoprot.outcomes.numbers import Numbers
from evoprot.outcomes.survival import Survival


def sizes_of(kind, y):
    outcome = kind.of(y, len(y))
    counts = np.bincount(outcome.strata, minlength=len(outcome.stratum_names))
    return dict(zip(outcome.stratum_names, counts.tolist(), strict=True))


def follow_up(events, censored):
    times = np.repeat(np.arange(1.0, len(events) + 2), [*events, censored])
    return pd.DataFrame({"time": times, "event": times <= len(events)})


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("replicates", [1, 3])
def test_no_number_of_zeros_leaves_a_thin_stratum(sign, replicates):
    for n_zeros in range(46):
        y = np.repeat(sign * np.r_[np.zeros(n_zeros), 1 : 51 - n_zeros], replicates)
        assert min(sizes_of(Numbers, y).values()) >= 5 * replicates


def test_numbers_without_ties_are_cut_into_thirds_or_if_few_into_halves():
    assert list(sizes_of(Numbers, np.arange(15.0)).values()) == [5, 5, 5]
    assert list(sizes_of(Numbers, np.arange(13.0)).values()) == [7, 6]


def test_a_zero_inflated_number_is_assessed():
    y = np.r_[np.zeros(32), 1:19]
    X = np.random.default_rng(0).normal(size=(50, 5)) + y[:, None]
    search = evoprot.PanelRegressor(population_size=10, stop={"name": "generations", "limit": 2})
    result = evoprot.assess(search, X, y, groups=np.arange(50), cv=2, random_state=0)
    assert result.summary.loc["r2", "estimate"] > 0.5


@pytest.mark.parametrize(
    ("events", "censored", "expected"),
    [
        ([10, 10], 10, {"censored": 10, "early event": 10, "late event": 10}),
        ([20, 28, 2], 0, {"early event": 20, "late event": 30}),
        ([20, 30], 0, {"early event": 20, "late event": 30}),
        ([20, 29], 1, {"early event": 20, "late or no event": 30}),
        ([2, 43], 5, {"censored": 5, "event": 45}),
        ([2, 20], 28, {"censored": 28, "event": 22}),
        ([72, 72], 6, {"early event": 72, "late or no event": 78}),  # two subjects in triplicate
    ],
)
def test_tied_times_and_rare_censoring_leave_no_thin_stratum(events, censored, expected):
    assert sizes_of(Survival, follow_up(events, censored)) == expected
