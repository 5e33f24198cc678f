"""The default strategy: iterated local search, first among drawn columns and then among all."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from evoprot import Scored, Strategy, StrategyContext, kernel
from evoprot.utils import BoolArray, IntArray

from .climbing import MIN_GAIN, Climber, Rated, beats

# The constants of the first stage were chosen on seven cohorts, so that it is level with the plain
# genetic algorithm or ahead whenever a budget ends it.
REBUILDS = 7  # A generation rebuilds the best panel this many times.
# Each place is filled from this many drawn columns, and each rebuild draws GROWTH times as many.
FIRST_DRAWS, GROWTH = 30, 1.17
MOST_DRAWS = 2000  # From here on, it is cheaper to score all swaps with the same columns.
# Every place is then tried with these shares of as many columns, drawn and remembered.
DRAWN_SWAPS, REMEMBERED_SWAPS = 0.03, 0.06
RUNNERS_UP = 2  # This many columns that nearly got a place are tried again.
REMEMBERED = 12  # So are this many from earlier rebuilds, and more as the draws grow.
WEAKEST_DROPPED = 2  # After a gain, dropping only these is the cheapest way to another.

RESTARTS = 8  # A generation of the second stage has this many.
# Restarts use about POOL_VALUES values of X, which then stay in the processor's cache, within these
# limits on the number of columns.
POOL_VALUES, POOL_SIZES = 2**19, (300, 1500)
# A restart keeps each marker of its parent with this probability. With all of them, it would
# usually be at a local optimum already.
KEEP_PROBABILITY = 0.5
# The search has settled once this many restarts have ended at the best panel, or this many
# generations in a row have found no better one.
RESTARTS_TO_SETTLE, PATIENCE = 6, 2
LARGEST_REFINED = 20  # To save time, larger panels below the best size are only its subsets.


class LocalSearch(Strategy):
    """Iterated local search: drops markers of good panels, and climbs from what is left.

    At first it refills the best panel from a few drawn columns, and then from ever more, so it has
    a good answer whenever a budget ends. Then it restarts from other panels, and tries every
    column. It also finds a good panel of each smaller size. It uses no operator, and goes on to
    millions of evaluations, so it suits a fitness that offers `score_neighbours`.
    """

    def generate(self, context: StrategyContext) -> Any:
        context.explorer.reserve = min(context.space.max_size, LARGEST_REFINED) + RESTARTS
        if context.best is None or _is_spent(context):
            return context.sample(context.population_size)
        climber, state = Climber(context), context.state
        best = float(context.population.merit[0]), climber.ordered(context.population.panels[0])
        if state.setdefault("draws", FIRST_DRAWS) < min(MOST_DRAWS, context.space.n_features):
            return climber.genomes(_rebuild_several_times(climber, best))

        pool = _pool(best[1], context)
        ends = [climber.climb(start, pool, context.space.max_size) for start in _starts(climber)]
        best = _climb_among_all(climber, max([best, *ends], key=lambda end: end[0]))
        if not _is_spent(context):  # Restarts that were cut short show nothing.
            _count_restarts([merit for merit, _ in ends], best[0], state)
        if _has_settled(state) and _is_new(best[1], "refined", state):
            _refine_smaller(climber, best[1], pool)
        elif _is_new(best[1], "reduced", state):
            climber.eliminate(best[1])
        return climber.genomes(ends)

    def update(self, scored: Scored, context: StrategyContext) -> Scored:
        return (context.population + scored).best(context.population_size)

    def log(self, context: StrategyContext) -> Mapping[str, float]:
        return {"settled": _has_settled(context.state)}


def _is_spent(context: StrategyContext) -> bool:
    """Tell whether the budget is too short for another move."""
    return context.explorer.left < context.space.max_size


def _rebuild_several_times(climber: Climber, best: Rated) -> list[Rated]:
    """Make a generation of the first stage, and return the panels that its rebuilds ended at."""
    context, ends, fixed = climber.context, [], len(climber.space.include)
    state = context.state
    for _ in range(REBUILDS):
        free = context.rng.permutation(best[1][fixed:]).tolist()
        if "remembered" not in state:  # The first rebuild starts from nothing.
            dropped = free
        elif not (dropped := state.pop("weakest", [])):
            dropped = free[: 1 + context.rng.binomial(max(len(free) - 2, 0), 1 - KEEP_PROBABILITY)]
        ends.append(end := _rebuild(climber, best[1], dropped))
        if beats(end[0], best[0]):
            best, swaps = end, climber.last_merits
            if len(swaps) == len(best[1]) - fixed:  # No swap of a weak marker loses much.
                worst = swaps.min(axis=1, where=swaps > -np.inf, initial=np.inf)
                state["weakest"] = best[1][fixed:][np.argsort(-worst)[:WEAKEST_DROPPED]].tolist()
        state["draws"] *= GROWTH
    if _is_new(best[1], "reduced", state):
        climber.eliminate(best[1])
    return ends


def _rebuild(climber: Climber, parent: IntArray, dropped: list[int]) -> Rated:
    """Refill a panel from drawn and remembered columns, and climb among those that came close."""
    space, state = climber.space, climber.context.state
    draws, remembered = state["draws"], state.get("remembered", [])
    again = remembered[: int(REMEMBERED * (draws / FIRST_DRAWS) ** 0.5)]
    kept = [column for column in parent.tolist() if column not in dropped]
    panel = climber.startable(np.array(kept, np.int32))
    merit, close = -np.inf, list[int]()
    while len(panel) < space.max_size:
        columns = _candidates(close + again, draws, climber.context)
        columns = columns[columns != dropped[0]] if dropped else columns  # It must not undo it all.
        if not beats((move := climber.best_move(panel, columns, adding=True))[0], merit):
            break
        merit, panel = move
        close = columns[np.argsort(-climber.last_merits[0])[1 : 1 + RUNNERS_UP]].tolist() + close
    known = dropped + close[: 3 * RUNNERS_UP] + remembered[: int(draws * REMEMBERED_SWAPS)]
    columns = _candidates(known, draws * DRAWN_SWAPS, climber.context)
    merit, panel = climber.climb(panel, columns, len(panel), merit)
    ours, theirs = panel.tolist(), parent.tolist()
    changed = [column for column in ours + theirs if (column in ours) != (column in theirs)]
    newest = [*changed, *close[:RUNNERS_UP], *remembered]
    state["remembered"] = list(dict.fromkeys(newest))
    return merit, panel


def _candidates(known: list[int], count: float, context: StrategyContext) -> IntArray:
    """The known columns, followed by about so many drawn ones, each once."""
    drawn = context.space.draw(context.rng, int(count))
    return _distinct(np.concatenate([np.array(known, np.int32), drawn]), context.space.n_features)


def _distinct(columns: IntArray, n_features: int) -> IntArray:
    return columns[: _move_distinct_to_front(columns, np.zeros(n_features, bool))]


@kernel()
def _move_distinct_to_front(columns: IntArray, is_seen: BoolArray) -> int:
    count = 0
    for column in columns:
        if not is_seen[column]:
            is_seen[column], columns[count] = True, column
            count += 1
    return count


def _by_promise(context: StrategyContext) -> IntArray:
    """The columns that may be drawn, the likeliest first. Equal ones are in a random order."""
    chances, state = context.space.chances, context.state
    if "columns" not in state:
        shuffled = context.rng.permutation(np.flatnonzero(chances).astype(np.int32))
        state["columns"] = shuffled[np.argsort(-chances[shuffled], kind="stable")]
    return np.asarray(state["columns"])


def _pool(best: IntArray, context: StrategyContext) -> IntArray:
    """The columns of the restarts: those that nearly entered the best panel, and the likeliest.

    The first kind may be weak alone, so the likeliest columns would hold them only in a far larger
    and slower pool.
    """
    size = int(np.clip(POOL_VALUES // len(context.data.X), *POOL_SIZES))
    tried = context.state.get("runners_up", context.state.get("remembered", []))[: size // 2]
    columns = np.concatenate([best, np.array(tried, np.int32), _by_promise(context)[:size]])
    return _distinct(columns, context.space.n_features)[:size]


def _climb_among_all(climber: Climber, start: Rated) -> Rated:
    """A column that is weak alone may still cancel noise, or part two classes that are alike."""
    state, columns = climber.context.state, _by_promise(climber.context)
    if not _is_new(start[1], "climbed", state):
        return start
    end = climber.climb(start[1], columns, climber.space.max_size, start[0])
    state["climbed"] = sorted(end[1].tolist())
    if climber.last_merits.shape[1] == len(columns) > POOL_SIZES[0]:
        # Each place names its best columns, and the places take turns.
        ranked = np.argsort(-climber.last_merits)[:, : POOL_SIZES[1] // 2]
        state["runners_up"] = _distinct(columns[ranked.T.ravel()], climber.space.n_features)
    return end


def _is_new(panel: IntArray, task: str, state: dict[str, Any]) -> bool:
    """Tell whether a task was last done on another panel, and note that it is done on this one."""
    last, state[task] = state.get(task), sorted(panel.tolist())
    return bool(last != state[task])


def _starts(climber: Climber) -> list[IntArray]:
    """Parts of random members of the population, each the better of two."""
    population, rng = climber.context.population, climber.context.rng
    rows = rng.integers(len(population), size=(2, RESTARTS)).min(axis=0)
    parents = [climber.ordered(population.panels[row]) for row in rows]
    is_fixed = np.arange(climber.space.max_size) < len(climber.space.include)
    is_kept = is_fixed | (rng.random((RESTARTS, len(is_fixed))) < KEEP_PROBABILITY)
    pairs = zip(parents, is_kept, strict=True)
    return [climber.startable(parent[kept[: len(parent)]]) for parent, kept in pairs]


def _refine_smaller(climber: Climber, best: IntArray, columns: IntArray) -> None:
    """Climb at each smaller size: from a subset of the best panel, and from the size below."""
    below: IntArray = np.array(climber.space.include, np.int32)
    for merit, subset in climber.eliminate(best):
        if len(subset) <= LARGEST_REFINED:
            climber.climb(subset, columns, len(subset), merit)
            climber.climb(below, columns, len(subset))
            below = climber.by_size.get(len(subset), (merit, subset))[1]


def _count_restarts(ends: list[float], best: float, state: dict[str, Any]) -> None:
    """Count the restarts that reached the best merit, and the generations since it was found."""
    rounding = 10 * MIN_GAIN * abs(best)
    if "record" not in state or best > state["record"] + rounding:
        state.update(record=best, restarts=0, stalled=-1)
    state["restarts"] += sum(end >= best - rounding for end in ends)
    state["stalled"] += 1


def _has_settled(state: dict[str, Any]) -> bool:
    restarts, stalled = state.get("restarts", 0), state.get("stalled", 0)
    return bool(restarts >= RESTARTS_TO_SETTLE or stalled >= PATIENCE)
