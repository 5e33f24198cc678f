"""What a study asks, settled before it runs: which pairs, at what level, and if it can tell."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, count
from numbers import Real
from typing import Any, Self

from ...core.errors import InputError, unknown
from ...core.wording import counted
from .statistics import mean_rank_p
from .trials import Design
from .variants import Variants

SCORE = "search_score"
SPEED = "evaluations_to_target"
SEARCH = (SCORE, SPEED)
AT_MOST_ONE = ("balanced_error", "discordance")  # every error is a share, but these are bounded
MARGIN = 0.01
# A study's 5% of false alarms: for the error and the score, and for all its other tests.
MAIN_LEVEL, DETAIL_LEVEL = 0.04, 0.01


@dataclass(frozen=True, eq=False)
class Questions:
    error: str
    main: tuple[str, ...]  # the measures that the verdict is about
    maximize: Mapping[str, bool]
    floors: Mapping[str, str]
    control: str | None  # None for all pairs
    margins: Mapping[str, float]

    @classmethod
    def of(cls, design: Design, prepared: Variants, control: Any, pairs: Any, margin: Any) -> Self:
        names = list(prepared.by_name)
        if pairs not in ("control", "all"):
            raise InputError(f'pairs is "control" or "all", not {pairs!r}.')
        if control is not None and str(control) not in names:
            raise unknown("variant for control:", str(control), names)
        if control is not None and pairs == "all":
            raise InputError('pairs="all" has no control: give one or the other.')
        margins = dict.fromkeys((design.error, SCORE), MARGIN)
        given = margin if isinstance(margin, Mapping) else dict.fromkeys(margins, margin)
        for measure, value in given.items():
            if measure not in margins:
                raise unknown("measure for a margin:", measure, margins)
            if not (isinstance(value, Real) and 0 <= float(value) < 1):
                raise InputError(f"A margin is a share, such as 0.01, not {value!r}.")
        main = [] if design.problems else [design.error]
        main += [SCORE] if any(len(group) > 1 for group in _rivals(design)) else []
        control = None if pairs == "all" else str(names[0] if control is None else control)
        margins |= given
        return cls(design.error, tuple(main), prepared.maximize, prepared.floors, control, margins)

    @property
    def level(self) -> float:
        return MAIN_LEVEL / max(len(self.main), 1)

    def pairs(self, names: Sequence[str], fitness: str | None = None) -> list[tuple[str, str]]:
        """The pairs to test. Under a fitness, every search also meets its random search."""
        floor = self.floors.get(fitness or "")
        rivals = [name for name in names if name != floor]
        if self.control is None:
            pairs = list(combinations(rivals, 2))
        else:
            control = self.control if self.control in rivals else rivals[0]
            pairs = [(control, name) for name in rivals if name != control]
        return pairs + [(name, floor) for name in rivals if floor and floor in names]

    def margin_in_words(self, measure: str) -> str:
        size = 100 * self.margins[measure]
        return f"{size:g}%" if measure == SCORE else f"{size:g} point{'' if size == 1 else 's'}"

    def out_of_reach(self, design: Design) -> Iterator[str]:
        """The questions that not even the clearest results could answer, and what would."""
        names, n_sets = list(design.variants), len(design.folds)
        n_splits, cannot = sum(map(len, design.folds.values())), "This design cannot show"
        if self.error in self.main and (n_tests := len(self.pairs(names))):
            needed = self._units_needed(n_tests, len(names))
            if n_splits < 2:
                yield f"{cannot} a difference in prediction from 1 split. Use cv=5."
            elif 1 < n_sets < needed:
                yield (
                    f"{cannot} a difference in prediction across {n_sets} data sets: that takes "
                    f"{needed}. Each data set still has its own tests."
                )
        pairs = [
            pair
            for group in _rivals(design)
            for pair in self.pairs(group, design.variants[group[0]].fitness)
        ]
        n_floor = sum(second in self.floors.values() for _, second in pairs)
        needed = self._units_needed(max(n_floor, len(pairs) - n_floor), 2)
        if pairs and (n_runs := n_splits * design.seeds) < needed:
            yield (
                f"{cannot} a difference in search from {counted(n_runs, 'run')} of each variant: "
                f"that takes {needed}. Use seeds={math.ceil(needed / n_splits)} or more."
            )

    def _units_needed(self, n_tests: int, n_ranked: int) -> int:
        """For one pair to pass, if one of them always comes first and the other last."""

        def least_p(units: int) -> float:
            if n_ranked > 2:
                return mean_rank_p(n_ranked - 1, units, n_ranked)
            return 2.0 ** (1 - units)

        return next(units for units in count(2) if n_tests * least_p(units) < self.level)


def _rivals(design: Design) -> list[list[str]]:
    """The searches under each fitness."""
    groups: dict[str, list[str]] = {}
    for name, variant in design.variants.items():
        if variant.fitness:
            groups.setdefault(variant.fitness, []).append(name)
    return list(groups.values())
