"""The hypothesis tests of a study: which pairs are tested, at what level, and with what result.

The hypotheses are fixed before any trial runs.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations, count
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd

from ..utils.arrays import FloatArray
from ..utils.errors import InputError, unknown
from ..utils.wording import counted
from . import statistics
from .convergence import ALL_DATASETS
from .fronts import FRONT_MEASURES, HYPERVOLUME
from .statistics import PairedTest, corrected_t, holm, mean_rank_p, signed_rank
from .trials import Design
from .variants import PreparedVariants, names_by_fitness

SCORE = "search_score"
SPEED = "evaluations_to_target"
SEARCH_MEASURES = (SCORE, SPEED, *FRONT_MEASURES)
BOUNDED_ERRORS = ("balanced_error", "discordance")  # These errors cannot exceed 1.
DEFAULT_MARGIN = 0.01
# A study's family-wise error rate is 5%. Most of it goes to the held-out error, the search
# score and, if a strategy has several objectives, the hypervolume. The verdict is about those. The
# rest goes to all other tests.
MAIN_LEVEL, DETAIL_LEVEL = 0.04, 0.01
# With fewer paired results, a narrow interval is too often luck to show equivalence.
MIN_PAIRS_FOR_EQUIVALENCE = 5

FoldSizes = Mapping[str, tuple[float, float]]  # These are each data set's (n_train, n_test).
TEST_COLUMNS = [
    *("dataset", "question", "measure", "fitness", "first", "second", "test", "pairs"),
    *("wins", "losses", *PairedTest._fields[:-1], "equal", "better", "friedman_p"),
]
RANK_COLUMNS = [
    *("dataset", "measure", "fitness", "variant", "mean_rank", "friedman_p", "critical_difference")
]


@dataclass(frozen=True, eq=False)
class Hypotheses:
    """Which variants a study tests against which, and on what measures."""

    error: str  # The name of the held-out error.
    main: tuple[str, ...]  # The measures that the verdict is about.
    maximize: Mapping[str, bool]
    random_searches: Mapping[str, str]  # For each search, the random search that it meets.
    control: str | None  # With None, all pairs are tested.
    margins: Mapping[str, float]

    @classmethod
    def of(
        cls, design: Design, prepared: PreparedVariants, control: Any, pairs: Any, margin: Any
    ) -> Self:
        names = list(prepared.by_name)
        if pairs not in ("control", "all"):
            raise InputError(f'pairs is "control" or "all", not {pairs!r}.')
        if control is not None and str(control) not in names:
            raise unknown("variant for control:", str(control), names)
        if control is not None and pairs == "all":
            raise InputError('pairs="all" has no control: give one or the other.')
        margins = dict.fromkeys((design.error, SCORE, HYPERVOLUME), DEFAULT_MARGIN)
        given = margin if isinstance(margin, Mapping) else dict.fromkeys(margins, margin)
        for measure, value in given.items():
            if measure not in margins:
                raise unknown("measure for a margin:", measure, margins)
            if not (isinstance(value, Real) and 0 <= float(value) < 1):
                raise InputError(f"A margin is a share, such as 0.01, not {value!r}.")
        main = [] if design.problems else [design.error]
        groups = names_by_fitness(design.variants)
        shared = [fitness for fitness, group in groups.items() if len(group) > 1]
        main += [SCORE] if shared else []
        if any(design.objectives[fitness].are_declared for fitness in shared):
            main.append(HYPERVOLUME)
        control = None if pairs == "all" else str(names[0] if control is None else control)
        margins |= given
        return cls(
            design.error, tuple(main), prepared.maximize, prepared.random_searches, control, margins
        )

    @property
    def level(self) -> float:
        """The significance level of each main measure."""
        return MAIN_LEVEL / max(len(self.main), 1)

    def pairs(self, names: Sequence[str], fitness: str | None = None) -> list[tuple[str, str]]:
        """Return the pairs to test. Each search of a `fitness` also meets its random search."""
        floors = self.random_searches if fitness else {}
        rivals = [name for name in names if name not in floors.values()]
        if self.control is None:
            pairs = list(combinations(rivals, 2))
        else:
            control = self.control if self.control in rivals else rivals[0]
            pairs = [(control, name) for name in rivals if name != control]
        return pairs + [(name, floors[name]) for name in rivals if floors.get(name) in names]

    def margin_in_words(self, measure: str) -> str:
        size = 100 * self.margins[measure]
        unit = "%" if measure != self.error else " point" if size == 1 else " points"
        return f"{size:g}{unit}"

    def power_warnings(self, design: Design) -> Iterator[str]:
        """Describe the tests that no result could make significant, and what they need."""
        names, n_datasets = list(design.variants), len(design.folds)
        n_splits, cannot = sum(map(len, design.folds.values())), "This design cannot show"
        if self.error in self.main and (n_tests := len(self.pairs(names))):
            needed = self._min_sample_size(n_tests, len(names))
            if n_splits < 2:
                yield f"{cannot} a difference in prediction from 1 split. Use cv=5."
            elif 1 < n_datasets < needed:
                yield (
                    f"{cannot} a difference in prediction across {n_datasets} data sets: that "
                    f"takes {needed}. Each data set still has its own tests."
                )
        pairs = [
            pair
            for fitness, group in names_by_fitness(design.variants).items()
            for pair in self.pairs(group, fitness)
        ]
        n_against_random = sum(second in self.random_searches.values() for _, second in pairs)
        needed = self._min_sample_size(max(n_against_random, len(pairs) - n_against_random), 2)
        if pairs and (n_runs := n_splits * design.seeds) < needed:
            yield (
                f"{cannot} a difference in search from {counted(n_runs, 'run')} of each variant: "
                f"that takes {needed} runs. Each seed gives {counted(n_splits, 'run')}, one for "
                f"each split, so use seeds={math.ceil(needed / n_splits)} or more."
            )

    def _min_sample_size(self, n_tests: int, n_ranked: int) -> int:
        """Return how many paired results a pair needs if it always ranks first and last."""

        def smallest_p_value(size: int) -> float:
            if n_ranked > 2:
                return mean_rank_p(n_ranked - 1, size, n_ranked)
            return 2.0 ** (1 - size)

        return next(size for size in count(2) if n_tests * smallest_p_value(size) < self.level)


@dataclass(frozen=True, eq=False)
class PairedValues:
    """The values of one measure, with a column for each variant and a row for each pairing."""

    dataset: str
    measure: str
    fitness: str | None
    values: pd.DataFrame  # The first level of its index is the data set.
    sign: int  # This is 1 if higher is better, and -1 otherwise.

    @property
    def is_independent(self) -> bool:
        """Whether the rows are independent.

        Held-out errors of one data set are not, since training sets overlap. Different data sets
        are, and so are searches: given the training sets, each run draws its own seed.
        """
        return self.measure in SEARCH_MEASURES or self.dataset == ALL_DATASETS

    @cached_property
    def ranks(self) -> pd.DataFrame:
        return self.values.dropna().rank(axis=1, ascending=self.sign < 0)

    @cached_property
    def friedman_p(self) -> float:
        return statistics.friedman(self.ranks.to_numpy()) if self.is_independent else np.nan


def paired_tables(trials: pd.DataFrame, hypotheses: Hypotheses) -> list[PairedValues]:
    """Pair the variants' values for each data set and measure, and across data sets."""
    # A run that missed the target counts as slower than the longest run.
    trials = trials.replace({"evaluations_to_target": {np.inf: trials.evaluations.max() + 1}})
    tables, names = [], list(trials.dataset.unique())
    prediction = (hypotheses.error, "size") if hypotheses.error in hypotheses.main else ()
    for measure in (*prediction, *trials.filter(SEARCH_MEASURES)):
        unit = ["dataset", "split", "seed"] if measure in SEARCH_MEASURES else ["dataset", "split"]
        parts = (
            trials.groupby("fitness", sort=False)
            if measure in SEARCH_MEASURES
            else [(None, trials)]
        )
        for fitness, part in parts:
            is_rising_score = measure == SCORE and hypotheses.maximize[str(fitness)]
            sign = 1 if is_rising_score or measure == HYPERVOLUME else -1
            by_variant = part.groupby([*unit, "variant"])[measure].mean().unstack()
            by_variant = by_variant[part.variant.unique()]
            scopes = {name: by_variant.loc[[name]] for name in names}
            if len(names) > 1:
                scopes[ALL_DATASETS] = (
                    by_variant
                    if measure in SEARCH_MEASURES
                    else by_variant.groupby("dataset").mean()
                )
            for dataset, values in scopes.items():
                if (values := values.dropna(axis=1, how="all")).shape[1] > 1:
                    # Rounding makes equal means tie, whatever the order of their terms.
                    values = values if measure in SEARCH_MEASURES else values.round(12)
                    tables.append(PairedValues(dataset, measure, fitness, values, sign))
    return sorted(tables, key=lambda table: [*names, ALL_DATASETS].index(table.dataset))


def decides(dataset: Any, n_datasets: int) -> Any:
    """Tell whether the verdict rests on these tests: those across data sets, or of the only one."""
    return (dataset == ALL_DATASETS) | (n_datasets == 1)


def paired_tests(
    tables: Sequence[PairedValues], hypotheses: Hypotheses, sizes: FoldSizes
) -> pd.DataFrame:
    """Return a row for each pair and measure, with Holm's correction within each family."""
    rows = [row for table in tables for row in _tests(table, hypotheses, sizes)]
    tests = pd.DataFrame(rows, columns=TEST_COLUMNS).astype({"p_value": float, "equal": bool})
    is_bounded = tests.measure.isin(BOUNDED_ERRORS)
    tests.loc[is_bounded, ["low", "high"]] = tests.loc[is_bounded, ["low", "high"]].clip(-1, 1)

    is_decisive = decides(tests.dataset, len(sizes))
    is_against_random = (tests.question == "search") & tests["second"].isin(
        hypotheses.random_searches.values()
    )
    families = tests.groupby([tests.measure, is_decisive, is_against_random])
    tests["p_holm"] = families.p_value.transform(lambda p: holm(p.to_numpy()))
    is_main = is_decisive & tests.measure.isin(hypotheses.main)
    n_details = len(set(zip(tests.measure[~is_main], is_decisive[~is_main], strict=True)))
    tests["level"] = np.where(is_main, hypotheses.level, DETAIL_LEVEL / max(n_details, 1))
    is_significant = (tests.p_holm < tests.level) & ~(tests.pop("friedman_p") >= tests.level)
    tests["better"] = tests.pop("better").astype(object).where(is_significant, None)
    return tests


def error_tests_of_all_pairs(
    tables: Sequence[PairedValues], hypotheses: Hypotheses, sizes: FoldSizes
) -> pd.DataFrame:
    """Test the held-out errors of all pairs, since the best variant need not be the control."""
    errors = [table for table in tables if table.measure == hypotheses.error]
    deciding = [table for table in errors if decides(table.dataset, len(sizes))]
    return paired_tests(deciding, replace(hypotheses, control=None), sizes)


def mean_ranks(tables: Sequence[PairedValues], hypotheses: Hypotheses) -> pd.DataFrame:
    """Return each variant's mean rank over splits, runs or data sets. The best rank is 1."""
    rows = []
    for table in tables:
        if table.measure in (*hypotheses.main, *FRONT_MEASURES) and len(table.ranks):
            labels, shape = (table.dataset, table.measure, table.fitness), table.ranks.shape
            critical = statistics.critical_difference(*shape) if table.is_independent else np.nan
            means = table.ranks.mean().items()
            rows += [
                (*labels, variant, rank, table.friedman_p, critical) for variant, rank in means
            ]
    return pd.DataFrame(rows, columns=RANK_COLUMNS)


def _tests(
    table: PairedValues, hypotheses: Hypotheses, sizes: FoldSizes
) -> Iterator[tuple[Any, ...]]:
    """Yield a row of `TEST_COLUMNS` for each pair, by the test that suits the table."""
    question = "search" if table.measure in SEARCH_MEASURES else "prediction"
    columns = dict(zip(table.values.columns, table.values.to_numpy().T, strict=True))
    datasets = table.values.index.get_level_values(0).to_numpy()
    for first, second in hypotheses.pairs(list(columns), table.fitness):
        pair = np.array([columns[first], columns[second]])
        is_complete = ~np.isnan(pair).any(axis=0)
        dataset_codes = np.unique(datasets[is_complete], return_inverse=True)[1]
        differences, scale = _rescaled_differences(
            pair[:, is_complete], dataset_codes, table.measure
        )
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
                p_value=mean_rank_p(gap, *table.ranks.shape),
                direction=table.sign * int(np.sign(gap)),
            )
        margin = hypotheses.margins.get(table.measure, np.nan) * scale
        # Each data set's mean must be within the margin too. Otherwise a gain on one and a loss on
        # another would pass for equivalence.
        bounds = [
            result.low,
            result.high,
            *np.bincount(dataset_codes, differences) / np.bincount(dataset_codes),
        ]
        is_equal = len(differences) >= MIN_PAIRS_FOR_EQUIVALENCE and (np.abs(bounds) < margin).all()
        wins, losses = (int((side * table.sign * differences > 0).sum()) for side in (1, -1))
        favoured = {1: first, -1: second}.get(table.sign * result.direction)
        labels = (table.dataset, question, table.measure, table.fitness, first, second, test)
        yield *labels, len(differences), wins, losses, *result[:-1], is_equal, favoured, friedman_p


def _rescaled_differences(
    pair: FloatArray, dataset_codes: Any, measure: str
) -> tuple[FloatArray, float]:
    """Return the paired differences and their scale.

    Scores and speeds differ in scale between data sets, so each is brought to the mean scale.
    """
    differences = pair[0] - pair[1]
    if measure not in SEARCH_MEASURES or not pair.any():
        return differences, 1.0
    scales = np.bincount(dataset_codes, np.abs(pair).mean(axis=0)) / np.bincount(dataset_codes)
    factors = scales.mean() / np.where(scales, scales, 1)
    return differences * factors[dataset_codes], float(scales.mean())
