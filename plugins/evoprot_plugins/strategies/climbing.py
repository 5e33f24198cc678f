"""Iterated local search, a batch of neighbours at a time."""

import numpy as np

from evoprot import FloatArray, Genomes, IntArray, Scored, StrategyContext

from .swaps import PROMISING, highest, swaps_to_try

MOST_COLUMNS = 1000
MOST_SLOTS = 24
LARGEST_KICK = 3
BARRED_FOR = 2  # batches, after a kick took a marker out
PATIENCE = 1  # further batches without a gain, at a panel that is the best so far
FADING = 0.7  # of a column's promise, whenever it is tried again


class Climber:
    """Swaps one marker at a time, and on a summit starts again from the best panel, changed a bit.

    A panel has too many neighbours to score them all. But what a column adds in a marker's slot
    changes little when another marker does, so the climber remembers these `gains`, tries the best
    again after each move, and scouts with the rest of a batch.

    Its attributes are the strategy's state. `slots` holds places in `columns`, or -1 if empty.
    """

    record: float  # the best merit that it has taken note of
    summit: float  # the best merit at which a climb has ended
    without: FloatArray  # the merit without each slot's marker
    batch: int
    move: int
    idle: int  # batches since the last move

    def __init__(self, context: StrategyContext) -> None:
        self.__dict__ = context.state.setdefault("climber", {})

    def neighbours(self, count: int, context: StrategyContext) -> Genomes:
        """`count` genomes: the panel, the panel without each marker, and swaps."""
        best = context.best
        assert best is not None
        if not vars(self):
            self._begin(min(MOST_SLOTS, max(count // 6, 1)), context)
        if (merit := best.score if context.maximize else -best.score) > self.record:
            self.record = merit
            self._go_to(best.panel, context)
        n_slots = len(self.slots)
        barred = self.barred_until > self.batch
        barred[self.slots[self.slots >= 0]] = True
        known = self.gains, self.promise, self.tried, self.move, barred, np.argsort(-self.without)
        uniforms = context.rng.random((2 * count, 3))
        self.swaps = swaps_to_try(*known, uniforms, max(count - 1 - n_slots, 0))
        self.batch_rows = rows = np.repeat(self.slots[None], 1 + n_slots + len(self.swaps), 0)
        np.fill_diagonal(rows[1 : 1 + n_slots], -1)
        rows[np.arange(1 + n_slots, len(rows)), self.swaps[:, 0]] = self.swaps[:, 1]
        panels = np.empty((max(count, len(rows)), len(self.fixed) + n_slots), np.int32)
        panels[:, : len(self.fixed)] = self.fixed
        panels[: len(rows), len(self.fixed) :] = np.where(rows < 0, -1, self.columns[rows])
        if len(rows) < count:  # too few new neighbours: the rest is random
            panels[len(rows) :] = context.space.draw(context.rng, panels[len(rows) :].shape)
        return context.encode(panels)

    def learn(self, scored: Scored, context: StrategyContext) -> None:
        """From the scores of what `neighbours` gave."""
        merit, n_slots = scored.merit[: len(self.batch_rows)], len(self.slots)
        is_valid = merit > -np.inf
        levels = np.where(is_valid, merit, merit[is_valid].min(initial=0))
        self.without, (slots, columns) = levels[1 : 1 + n_slots], self.swaps.T
        self.gains[slots, columns] = gains = levels[1 + n_slots :] - self.without[slots]
        self.promise[columns] *= FADING
        np.maximum.at(self.promise, columns, gains)
        held = np.flatnonzero(self.slots >= 0)
        own = self.slots[held]
        self.gains[held, own] = self.promise[own] = levels[0] - self.without[held]
        self.batch, self.idle = self.batch + 1, self.idle + 1
        # A repair may have changed a panel that was too small, and then it is not this row's.
        is_own = scored.sizes[: len(merit)] == len(self.fixed) + (self.batch_rows >= 0).sum(axis=1)
        if merit[best := np.where(is_own, merit, -np.inf).argmax()] > merit[0]:
            self.record = max(self.record, float(merit[best]))
            self._move(self.batch_rows[best].copy())
        elif merit[0] <= self.summit or self.idle > PATIENCE:
            self.summit = max(self.summit, float(merit[0]))
            self._kick(context)

    def _begin(self, most_slots: int, context: StrategyContext) -> None:
        space = context.space
        free = context.rng.permutation(np.setdiff1d(space.candidates, space.include))
        self.columns = free[np.argsort(-space.chances[free], kind="stable")[:MOST_COLUMNS]]
        shape = min(most_slots, space.max_size - len(space.include)), len(self.columns)
        self.gains, self.promise = np.full(shape, -np.inf), np.full(shape[1], -np.inf)
        self.tried, self.barred_until = np.full(shape, -1, np.int32), np.zeros(shape[1], np.int32)
        self.slots, self.without = np.full(shape[0], -1), np.zeros(shape[0])
        self.record = self.summit = -np.inf
        self.batch = self.move = self.idle = 0

    def _go_to(self, panel: IntArray, context: StrategyContext) -> None:
        """Markers that stay keep their slots. Those that get none are fixed for now."""
        include, slots = context.space.include, self.slots.copy()
        free = [one for one in context.rng.permutation(panel).tolist() if one not in include]
        self.fixed = np.array([*include, *free[len(slots) :]], np.int32)
        wanted = free[: len(slots)]
        is_wanted = (self.columns[:, None] == np.array(wanted, int)).any(axis=1)
        if lacking := sorted(set(wanted) - set(self.columns[is_wanted].tolist())):
            spare = np.flatnonzero(~is_wanted)[-len(lacking) :]
            self.columns[spare], is_wanted[spare] = lacking, True
        slots[~is_wanted[slots]] = -1
        is_wanted[slots[slots >= 0]] = False
        newcomers = np.flatnonzero(is_wanted)
        slots[np.flatnonzero(slots < 0)[: len(newcomers)]] = newcomers
        self._move(slots)

    def _kick(self, context: StrategyContext) -> None:
        rng, best = context.rng, context.best
        assert best is not None
        self._go_to(best.panel, context)
        for slot in rng.permutation(len(self.slots))[: rng.integers(LARGEST_KICK) + 1]:
            good = highest(self.promise if rng.random() < 0.5 else self.gains[slot], PROMISING)
            if others := sorted({*good.tolist()} - {*self.slots.tolist()}):
                self.barred_until[self.slots[slot]] = self.batch + BARRED_FOR
                self.slots[slot] = others[rng.integers(len(others))]

    def _move(self, slots: IntArray) -> None:
        self.slots, self.move, self.idle = slots, self.move + 1, 0


def can_climb(context: StrategyContext) -> bool:
    """Whether there is any marker to swap."""
    return context.space.max_size > len(context.space.include)
