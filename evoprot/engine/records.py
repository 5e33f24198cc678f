"""What a run remembers, in bounded memory: its history, and the best panel of each size."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from deap import tools

from ..contracts.panels import Panels
from ..contracts.population import Finding, Scored
from ..core.arrays import IntArray
from ..core.compiling import kernel
from .generation import HALL_OF_FAME_SIZE, Generation

History = tuple[Mapping[str, Any], ...]

RECENT_ROWS = 500
LARGEST_SIZE_ALWAYS_KEPT = 200
PANELS_FOR_DIVERSITY = 256  # fewer than this are looked at, so a byte can count them
COLUMNS = ["gen", "evaluations", "best", "top", "mean", "mean_size", "failed"]
UNLOGGED = ("seconds", "stats")


def history_row(generation: Generation, evaluations: int, best: Finding) -> dict[str, Any]:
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
    some = panels.take(slice(None, None, 1 + len(panels) // PANELS_FOR_DIVERSITY))
    if len(some) < 2:
        return 0.0
    columns = some.columns.astype(np.int32).ravel()
    return float(1 - _shared_by_pairs(columns, n_features) / (some.sizes.sum() * (len(some) - 1)))


@kernel()
def _shared_by_pairs(columns: IntArray, n_features: int) -> int:
    holders, shared = np.zeros(n_features, np.uint8), 0
    for column in columns:
        if column >= 0:
            shared += 2 * int(holders[column])
            holders[column] += 1
    return shared


def extended(history: History, row: Mapping[str, float]) -> History:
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
            book.chapters[name][-1].update(row[name])  # DEAP put our "mean" over a chapter's own
    return book


def best_by_size(known: Mapping[int, Finding], generation: Generation) -> Mapping[int, Finding]:
    """`known`, improved by a generation. A large panel stays only if it beats all smaller ones."""
    sizes, maximize = generation.scored.sizes, generation.scored.maximize
    bars = np.full(max(sizes.max(initial=0), *known, 0) + 1, -np.inf)
    bars[list(known)] = [one.score if maximize else -one.score for one in known.values()]
    large = slice(LARGEST_SIZE_ALWAYS_KEPT + 1, None)
    bars[large] = np.maximum.accumulate(bars)[large]
    if not (rows := generation.best_first(bars[sizes], one_per=sizes)):
        return known
    better = {int(sizes[row]): generation.finding(row) for row in rows}
    merged = dict(sorted({**known, **better}.items()))
    front = pareto_front(merged, maximize)
    return {n: one for n, one in merged.items() if n <= LARGEST_SIZE_ALWAYS_KEPT or one in front}


def pareto_front(by_size: Mapping[int, Finding], maximize: bool) -> list[Finding]:
    """The findings that score better than every smaller one, smallest first."""
    front: list[Finding] = []
    sign = 1 if maximize else -1
    for _, finding in sorted(by_size.items()):
        if not front or sign * finding.score > sign * front[-1].score:
            front.append(finding)
    return front


def alternatives(best: Finding, population: Scored, n_features: int) -> tuple[Finding, ...]:
    """The best panel, then each next best that shares at most a third of itself with any before."""
    ranked, found = population.best(len(population)), [best]
    is_distinct = np.ones(len(ranked), bool)
    while len(found) < HALL_OF_FAME_SIZE:
        held = np.zeros(n_features + 1, bool)  # the last is for the padding
        held[found[-1].panel] = True
        shared = held[ranked.panels.columns].sum(axis=1)
        is_distinct &= 3 * shared <= ranked.sizes
        if not is_distinct.any():
            break
        found.append(ranked[int(is_distinct.argmax())])
    return tuple(found)
