"""What a run remembers, in bounded memory: its history and its best panels."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from deap import tools

from ..utils.arrays import Genomes, IntArray
from ..utils.compiling import kernel
from .breeding import Offspring
from .individuals import Individual
from .population import Finding, Population
from .space import Panels

History = tuple[Mapping[str, Any], ...]

HALL_OF_FAME_SIZE = 10
RECENT_ROWS = 500  # So many of the last generations always stay in the history.
LARGEST_SIZE_ALWAYS_KEPT = 200  # With a mask, the best of every size would grow without bound.
PANELS_FOR_DIVERSITY = 256  # Fewer than this are looked at, so a byte can count them.
COLUMNS = ["gen", "evaluations", "best", "top", "mean", "mean_size", "failed"]
UNLOGGED = ("seconds", "stats")


def hall_of_fame(findings: tuple[Finding, ...], maximize: bool) -> tools.HallOfFame:
    """DEAP's hall of fame with these findings. Of equal ones, the last ranks first."""
    hall = tools.HallOfFame(HALL_OF_FAME_SIZE, _are_same)
    for finding in findings:
        hall.insert(Individual.of(finding, maximize))
    return hall


def _are_same(first: Any, second: Any) -> bool:
    return bool(
        first == second and (not first.finding.parameters or first.finding.is_same(second.finding))
    )


def oldest_first(hall: tools.HallOfFame) -> tuple[Finding, ...]:
    """The findings, best first. DEAP ranks a newcomer above its equals, but a tie is no gain."""
    worst_first = hall[::-1]
    ranked = sorted(worst_first, key=lambda member: member.fitness.wvalues, reverse=True)
    return tuple(individual.finding for individual in ranked)


@dataclass
class Generation(list[Individual]):
    """A new generation, as arrays.

    As the list that DEAP walks, it holds just the individuals that may enter the hall of fame:
    an object for every one would be a large part of a generation's time.
    """

    genomes: Genomes
    panels: Panels
    number: int
    offspring: Offspring | None = None
    seconds: float = 0.0
    scored: Population = field(init=False)  # These are the ones that the budget had room for.

    def finding(self, row: int) -> Finding:
        return self.scored.finding(row, self.number, self.seconds)

    def individuals(self) -> list[Individual]:
        """Every scored panel, for DEAP's statistics."""
        return [
            Individual.of(self.finding(row), self.scored.maximize)
            for row in range(len(self.scored))
        ]

    def with_unscored(self) -> Population:
        """All that were generated. Those that the budget had no room for count as failed."""
        scored, lacking = self.scored, len(self.panels) - len(self.scored)
        if not lacking:
            return scored
        values = {
            name: np.concatenate([known, np.full((lacking, *known.shape[1:]), np.nan)])
            for name, known in {"score": scored.scores, **scored.metrics}.items()
        }
        return Population.of(self.genomes, self.panels, values, scored.maximize)

    def best_first(self, beating: Any, groups: IntArray) -> list[int]:
        """The rows with a merit above `beating`, and only the best of each of `groups`."""
        merit = self.scored.merit
        rows = np.flatnonzero(merit > beating)
        if len(rows) > 1:
            rows = rows[np.argsort(-merit[rows], kind="stable")]
            rows = rows[np.sort(np.unique(groups[rows], return_index=True)[1])]
        return list(rows.tolist())

    def offer_to(self, hall: tools.HallOfFame) -> list[tuple[float, ...]]:
        """Fill the list with the contenders for `hall`, and return their fitness values."""
        threshold = hall[-1].fitness.wvalues[0] if len(hall) == hall.maxsize else -np.inf
        rows = self.best_first(threshold, self.scored.keys)[: hall.maxsize]
        self.extend(Individual.of(self.finding(row), self.scored.maximize) for row in rows)
        return [individual.fitness.values for individual in self]


def history_row(generation: Generation, evaluations: int, best: Finding) -> dict[str, Any]:
    """A generation's row of the history, given the evaluations and the best panel so far."""
    scored = generation.scored
    valid = scored.scores[~np.isnan(scored.scores)]
    top = (valid.max() if scored.maximize else valid.min()) if len(valid) else np.nan
    return {
        "gen": generation.number,
        "evaluations": evaluations,
        "best": best.score,
        "top": float(top),
        "mean": float(valid.sum() / len(valid)) if len(valid) else np.nan,
        "mean_size": float(scored.sizes.sum() / len(scored)) if scored else np.nan,
        "failed": len(scored) - len(valid),
        "seconds": generation.seconds,
    }


def diversity(panels: Panels, n_features: int) -> float:
    """The share of a panel's markers that another one lacks, on average."""
    sample = panels.take(slice(None, None, 1 + len(panels) // PANELS_FOR_DIVERSITY))
    if len(sample) < 2:
        return 0.0
    columns = sample.columns.astype(np.int32).ravel()
    shared = _shared_by_pairs(columns, np.zeros(n_features, np.uint8))
    return float(1 - shared / (sample.sizes.sum() * (len(sample) - 1)))


@kernel()
def _shared_by_pairs(columns: IntArray, holders: IntArray) -> int:
    shared = 0
    for column in columns:
        if column >= 0:
            shared += 2 * holders[column]
            holders[column] += 1
    return shared


def with_row(history: History, row: Mapping[str, float]) -> History:
    """The history with one more row. Before the recent rows, 500 to 1,000 evenly spaced stay."""
    generation = int(row["gen"])
    if generation % RECENT_ROWS or not generation:
        return (*history, row)
    stride = 1 << max((generation // RECENT_ROWS).bit_length() - 1, 0)
    recent = generation - RECENT_ROWS
    return (*(old for old in history if old["gen"] >= recent or old["gen"] % stride == 0), row)


def logbook(history: History) -> tools.Logbook:
    """The history without the clock, so that equal runs have equal logbooks."""
    book = tools.Logbook()
    rows = [{**row, **row.get("stats", {})} for row in history]
    book.header = list(dict.fromkeys(key for row in rows for key in row if key not in UNLOGGED))
    for row in rows:
        book.record(**{key: row[key] for key in row if key not in UNLOGGED})
        for name in book.chapters.keys() & row.keys():
            book.chapters[name][-1].update(row[name])  # DEAP put our "mean" over the chapter's.
    return book


def best_by_size(known: Mapping[int, Finding], generation: Generation) -> Mapping[int, Finding]:
    """`known`, improved by a generation. A large panel stays only if it beats all smaller ones."""
    sizes, maximize = generation.scored.sizes, generation.scored.maximize
    thresholds = np.full(max(sizes.max(initial=0), *known, 0) + 1, -np.inf)
    thresholds[list(known)] = [old.score if maximize else -old.score for old in known.values()]
    large = slice(LARGEST_SIZE_ALWAYS_KEPT + 1, None)
    thresholds[large] = np.maximum.accumulate(thresholds)[large]
    if not (rows := generation.best_first(thresholds[sizes], groups=sizes)):
        return known
    better = {int(sizes[row]): generation.finding(row) for row in rows}
    merged = dict(sorted({**known, **better}.items()))
    front = pareto_front(merged, maximize)
    return {
        size: finding
        for size, finding in merged.items()
        if size <= LARGEST_SIZE_ALWAYS_KEPT or finding in front
    }


def of_finalists(
    ranked: Population,
    generation: Generation,
    hall: tuple[Finding, ...],
    by_size: Mapping[int, Finding],
) -> tuple[tuple[Finding, ...], Mapping[int, Finding]]:
    """The hall of fame and the best of each size, where the strategy says whose scores count.

    A size without a finalist keeps its panel, unless that seems to beat the winner.
    """

    def found(row: int) -> Finding:
        new = ranked.finding(row, generation.number, generation.seconds)
        first = next(filter(new.is_same, hall), new)
        return replace(new, generation=first.generation, seconds=first.seconds)

    sign = 1 if ranked.maximize else -1
    kept = {size: old for size, old in by_size.items() if sign * old.score < ranked.merit[0]}
    sizes, rows = np.unique(ranked.sizes, return_index=True)
    kept |= dict(zip(sizes.tolist(), map(found, rows), strict=True))
    return tuple(map(found, range(min(len(ranked), HALL_OF_FAME_SIZE)))), dict(sorted(kept.items()))


def pareto_front(by_size: Mapping[int, Finding], maximize: bool) -> list[Finding]:
    """The findings that score better than every smaller one, smallest first."""
    front: list[Finding] = []
    sign = 1 if maximize else -1
    for _, finding in sorted(by_size.items()):
        if not front or sign * finding.score > sign * front[-1].score:
            front.append(finding)
    return front


def alternatives(best: Finding, population: Population, n_features: int) -> tuple[Finding, ...]:
    """The best panel, then each next best that shares at most a third of itself with any before."""
    ranked, found = population.best(len(population)), [best]
    is_distinct = np.ones(len(ranked), bool)
    while len(found) < HALL_OF_FAME_SIZE:
        held = np.zeros(n_features + 1, bool)  # The last is for the padding.
        held[found[-1].panel] = True
        shared = held[ranked.panels.columns].sum(axis=1)
        is_distinct &= 3 * shared <= ranked.sizes
        if not is_distinct.any():
            break
        found.append(ranked[int(is_distinct.argmax())])
    return tuple(found)
