"""Paired tests and mean ranks, from the table of trials."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ...core.arrays import FloatArray
from . import statistics
from .convergence import ALL
from .questions import AT_MOST_ONE, DETAIL_LEVEL, SCORE, SEARCH, Questions
from .statistics import Paired, corrected_t, holm, signed_rank

FoldSizes = Mapping[str, tuple[float, float]]  # for each data set, (n_train, n_test)

TEST_COLUMNS = [
    *("dataset", "question", "measure", "fitness", "first", "second", "test", "pairs"),
    *("wins", "losses", *Paired._fields[:-1], "equal", "better", "friedman_p"),
]
RANK_COLUMNS = [
    *("dataset", "measure", "fitness", "variant", "mean_rank", "friedman_p", "critical_difference")
]
FEWEST_FOR_EQUAL = 5


@dataclass(frozen=True, eq=False)
class PairedValues:
    """One measure: a column for each variant, and a row for each paired result."""

    dataset: str
    measure: str
    fitness: str | None
    values: pd.DataFrame  # the first level of its index is the data set
    sign: int  # 1 where more is better

    @property
    def is_independent(self) -> bool:
        """Training sets overlap, so held-out errors are correlated. Data sets are not, and nor
        are searches: on the training sets as given, each run draws its own seed."""
        return self.measure in SEARCH or self.dataset == ALL

    @cached_property
    def ranks(self) -> pd.DataFrame:
        return self.values.dropna().rank(axis=1, ascending=self.sign < 0)

    @cached_property
    def friedman_p(self) -> float:
        return statistics.friedman(self.ranks.to_numpy()) if self.is_independent else np.nan


def tables_of(trials: pd.DataFrame, questions: Questions) -> list[PairedValues]:
    """For each data set and measure, the variants that may be compared; then across data sets."""
    # A run that missed the target counts as just over the longest.
    trials = trials.replace({"evaluations_to_target": {np.inf: trials.evaluations.max() + 1}})
    tables, names = [], list(trials.dataset.unique())
    prediction = (questions.error, "size") if questions.error in questions.main else ()
    for measure in (*prediction, *SEARCH):
        unit = ["dataset", "split", "seed"] if measure in SEARCH else ["dataset", "split"]
        parts = trials.groupby("fitness", sort=False) if measure in SEARCH else [(None, trials)]
        for fitness, part in parts:
            sign = 1 if measure == SCORE and questions.maximize[str(fitness)] else -1
            whole = part.groupby([*unit, "variant"])[measure].mean().unstack()
            whole = whole[part.variant.unique()]
            scopes = {name: whole.loc[[name]] for name in names}
            if len(names) > 1:
                scopes[ALL] = whole if measure in SEARCH else whole.groupby("dataset").mean()
            for dataset, values in scopes.items():
                if (values := values.dropna(axis=1, how="all")).shape[1] > 1:
                    # Rounded, so that equal means tie whatever the order of their terms.
                    values = values if measure in SEARCH else values.round(12)
                    tables.append(PairedValues(dataset, measure, fitness, values, sign))
    return sorted(tables, key=lambda table: [*names, ALL].index(table.dataset))


def paired_tests(
    tables: Sequence[PairedValues], questions: Questions, sizes: FoldSizes
) -> pd.DataFrame:
    """A row for each pair of variants and measure, with Holm's correction within each family."""
    rows = [row for table in tables for row in _tests(table, questions, sizes)]
    tests = pd.DataFrame(rows, columns=TEST_COLUMNS).astype({"p_value": float, "equal": bool})
    rates = tests.measure.isin(AT_MOST_ONE)
    tests.loc[rates, ["low", "high"]] = tests.loc[rates, ["low", "high"]].clip(-1, 1)

    is_decisive = (tests.dataset == ALL) | (len(sizes) == 1)
    is_floor = (tests.question == "search") & tests["second"].isin(questions.floors.values())
    families = tests.groupby([tests.measure, is_decisive, is_floor])
    tests["p_holm"] = families.p_value.transform(lambda p: holm(p.to_numpy()))
    is_main = is_decisive & tests.measure.isin(questions.main)
    n_details = len(set(zip(tests.measure[~is_main], is_decisive[~is_main], strict=True)))
    tests["level"] = np.where(is_main, questions.level, DETAIL_LEVEL / max(n_details, 1))
    is_shown = (tests.p_holm < tests.level) & ~(tests.pop("friedman_p") >= tests.level)
    tests["better"] = tests.pop("better").astype(object).where(is_shown, None)
    return tests


def all_errors(
    tables: Sequence[PairedValues], questions: Questions, sizes: FoldSizes
) -> pd.DataFrame:
    """The deciding tests of prediction for all pairs: the best variant need not be the control."""
    errors = [one for one in tables if one.measure == questions.error]
    deciding = [one for one in errors if one.dataset == ALL or len(sizes) == 1]
    return paired_tests(deciding, replace(questions, control=None), sizes)


def mean_ranks(tables: Sequence[PairedValues], questions: Questions) -> pd.DataFrame:
    """Each variant's mean rank, 1 being the best: over splits, runs or data sets."""
    rows = []
    for table in tables:
        if table.measure in questions.main and len(table.ranks):
            head, shape = (table.dataset, table.measure, table.fitness), table.ranks.shape
            critical = statistics.critical_difference(*shape) if table.is_independent else np.nan
            means = table.ranks.mean().items()
            rows += [(*head, *one, table.friedman_p, critical) for one in means]
    return pd.DataFrame(rows, columns=RANK_COLUMNS)


def _tests(
    table: PairedValues, questions: Questions, sizes: FoldSizes
) -> Iterator[tuple[Any, ...]]:
    question = "search" if table.measure in SEARCH else "prediction"
    columns = dict(zip(table.values.columns, table.values.to_numpy().T, strict=True))
    datasets = table.values.index.get_level_values(0).to_numpy()
    for first, second in questions.pairs(list(columns), table.fitness):
        pair = np.array([columns[first], columns[second]])
        is_whole = ~np.isnan(pair).any(axis=0)
        sets = np.unique(datasets[is_whole], return_inverse=True)[1]
        differences, scale = _on_one_scale(pair[:, is_whole], sets, table.measure)
        friedman_p = np.nan
        if not table.is_independent:
            n_train, n_test = sizes[table.dataset]
            step = 1 if table.measure == "size" else 1 / n_test
            test, result = "corrected t", corrected_t(differences, n_test / n_train, step)
        elif question == "search" or len(columns) == 2 or len(table.ranks) < 2:
            test, result = "signed rank", signed_rank(differences)
        else:
            gap = (table.ranks[second] - table.ranks[first]).mean()
            test, friedman_p = "mean rank", table.friedman_p
            result = corrected_t(differences, 0.0)._replace(
                p_value=statistics.mean_rank_p(gap, *table.ranks.shape),
                direction=table.sign * int(np.sign(gap)),
            )
        margin = questions.margins.get(table.measure, np.nan) * scale
        # Also on each data set, or gains on one would pass for equality with losses on another.
        bounds = [result.low, result.high, *np.bincount(sets, differences) / np.bincount(sets)]
        is_equal = len(differences) >= FEWEST_FOR_EQUAL and (np.abs(bounds) < margin).all()
        wins, losses = (int((side * table.sign * differences > 0).sum()) for side in (1, -1))
        favoured = {1: first, -1: second}.get(table.sign * result.direction)
        head = (table.dataset, question, table.measure, table.fitness, first, second, test)
        yield *head, len(differences), wins, losses, *result[:-1], is_equal, favoured, friedman_p


def _on_one_scale(pair: FloatArray, sets: Any, measure: str) -> tuple[FloatArray, float]:
    """Differences in search as if each data set had the mean scale of all, and that scale."""
    differences = pair[0] - pair[1]
    if measure not in SEARCH or not pair.any():
        return differences, 1.0
    scales = np.bincount(sets, np.abs(pair).mean(axis=0)) / np.bincount(sets)
    return differences * (scales.mean() / np.where(scales, scales, 1))[sets], float(scales.mean())
