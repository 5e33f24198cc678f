"""What a run remembers, in bounded memory: its history, and the best panel of each size."""

from collections.abc import Mapping

import numpy as np
from deap import tools

from ..contracts.context import Finding
from .generation import Generation

History = tuple[Mapping[str, float], ...]

RECENT_ROWS = 500
LARGEST_SIZE_ALWAYS_KEPT = 200
COLUMNS = ["gen", "evaluations", "best", "top", "mean", "mean_size", "failed"]


def history_row(generation: Generation, evaluations: int, best: Finding) -> dict[str, float]:
    scores, maximize = generation.population.scores, generation.population.maximize
    valid = scores[~np.isnan(scores)]
    top = (valid.max() if maximize else valid.min()) if len(valid) else np.nan
    mean = valid.sum() / len(valid) if len(valid) else np.nan
    mean_size = generation.population.sizes.sum() / len(scores)
    return {
        "gen": generation.number,
        "evaluations": evaluations,
        "best": best.score,
        "top": float(top),
        "mean": float(mean),
        "mean_size": float(mean_size),
        "failed": len(scores) - len(valid),
        "seconds": generation.seconds,
    }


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
    book.header = list(COLUMNS)
    for row in history:
        book.record(**{column: row[column] for column in COLUMNS})
    return book


def best_by_size(known: Mapping[int, Finding], generation: Generation) -> Mapping[int, Finding]:
    """`known`, improved by a generation. A large panel stays only if it beats all smaller ones."""
    sizes, maximize = generation.population.sizes, generation.population.maximize
    bars = np.full(max(sizes.max(), *known, 0) + 1, -np.inf)
    bars[list(known)] = [one.score if maximize else -one.score for one in known.values()]
    large = slice(LARGEST_SIZE_ALWAYS_KEPT + 1, None)
    bars[large] = np.maximum.accumulate(bars)[large]
    if not (rows := generation.best_first(bars[sizes], one_per=sizes)):
        return known
    merged = dict(
        sorted({**known, **{int(sizes[row]): generation.finding(row) for row in rows}}.items())
    )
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
