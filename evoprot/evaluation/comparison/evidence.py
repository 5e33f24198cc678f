"""Paired tests and mean ranks, from the table of trials."""

from collections.abc import Iterator, Mapping
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from .statistics import ALPHA, Paired, corrected_t, friedman, holm, signed_rank

ALL = "all data sets"
PREDICTION = ("balanced_error", "size")
SEARCH = ("search_score", "evaluations_to_target")
ACROSS = ("balanced_error", "search_score")
TEST_COLUMNS = [
    *("dataset", "question", "measure", "fitness", "first", "second", "test", "pairs"),
    *Paired._fields[:-1],
]
RANK_COLUMNS = ["dataset", "measure", "fitness", "variant", "mean_rank", "friedman_p"]


def paired_tests(
    trials: pd.DataFrame,
    maximize: Mapping[str, bool],
    fold_sizes: Mapping[str, tuple[float, float]],
) -> pd.DataFrame:
    """A row for each pair of variants and measure. `fold_sizes` holds (n_train, n_test)."""
    rows, favoured = [], []
    for dataset, measure, fitness, table in _tables(trials):
        sign = 1 if measure == "search_score" and maximize[fitness] else -1
        question = "prediction" if measure in PREDICTION else "search"
        for first, second in combinations(table.columns, 2):
            differences = (table[first] - table[second]).dropna().to_numpy()
            # Training sets overlap, so held-out errors are correlated. Searches are not: on the
            # training sets as given, each run draws its own seed. Nor are data sets.
            if question == "prediction" and dataset != ALL:
                n_train, n_test = fold_sizes[dataset]
                step = 1 if measure == "size" else 1 / n_test
                test, result = "corrected t", corrected_t(differences, n_test / n_train, step)
            else:
                test, result = "signed rank", signed_rank(differences)
            head = (dataset, question, measure, fitness, first, second, test, len(differences))
            rows.append((*head, *result[:-1]))
            favoured.append({1: first, -1: second}.get(sign * result.direction))
    tests = pd.DataFrame(rows, columns=TEST_COLUMNS).astype({"p_value": float})
    errors = tests.measure == "balanced_error"  # two error rates differ by 1 at most
    tests.loc[errors, ["low", "high"]] = tests.loc[errors, ["low", "high"]].clip(-1, 1)
    # One family for all measures, or four chances at 5% each would add up.
    tests["p_holm"] = tests.groupby("dataset").p_value.transform(lambda p: holm(p.to_numpy()))
    tests["better"] = pd.Series(favoured, dtype=object).where(tests.p_holm < ALPHA, None)
    return tests


def mean_ranks(trials: pd.DataFrame, maximize: Mapping[str, bool]) -> pd.DataFrame:
    """Each variant's mean rank, 1 being the best: over splits or runs, and over data sets."""
    rows = []
    for dataset, measure, fitness, table in _tables(trials):
        if measure in ACROSS and len(whole := table.dropna()):
            is_ascending = measure != "search_score" or not maximize[fitness]
            ranks = whole.rank(axis=1, ascending=is_ascending).mean()
            p_value = friedman(whole.to_numpy()) if dataset == ALL else np.nan
            rows += [(dataset, measure, fitness, *one, p_value) for one in ranks.items()]
    return pd.DataFrame(rows, columns=RANK_COLUMNS)


def _tables(trials: pd.DataFrame) -> Iterator[tuple[str, str, Any, pd.DataFrame]]:
    """For each data set and measure, the variants that may be compared, side by side."""
    trials = trials.assign(evaluations_to_target=_never_as_last(trials))
    scopes = list(trials.groupby("dataset", sort=False))
    for dataset, scope in [*scopes, (ALL, trials)] if len(scopes) > 1 else scopes:
        for measure in ACROSS if dataset == ALL else (*PREDICTION, *SEARCH):
            unit = ["split"] if measure in PREDICTION else ["split", "seed"]
            parts = scope.groupby("fitness", sort=False) if measure in SEARCH else [(None, scope)]
            for fitness, part in parts:
                means = part.groupby([*(["dataset"] if dataset == ALL else unit), "variant"])
                table = means[measure].mean().unstack()[part.variant.unique()]
                if (table := table.dropna(axis=1, how="all")).shape[1] > 1:
                    # Rounded, so that equal means tie whatever the order of their terms.
                    yield dataset, measure, fitness, table if measure in SEARCH else table.round(12)


def _never_as_last(trials: pd.DataFrame) -> pd.Series:
    """Evaluations to the target, where a run that missed it counts as just over the longest."""
    return trials.evaluations_to_target.replace(np.inf, trials.evaluations.max() + 1)
