"""Iterated local search, which scores a batch of neighbours of one panel at a time."""

import numpy as np

from evoprot import Scored, StrategyContext, kernel
from evoprot.utils import BoolArray, FloatArray, Genomes, IntArray

# The table of gains has a row for each slot and a column for each candidate. These two limits keep
# it small enough to explore in a run, and to scan for every batch.
MAX_CANDIDATES = 1000
MAX_SLOTS = 24
# A perturbation replaces up to this many markers. More would discard most of a small panel.
MAX_PERTURBATION = 3
# A marker that was perturbed away is tabu for this many batches, or the next move would undo that.
TABU_BATCHES = 2
# A batch samples only some neighbours, so the best panel so far gets this many further batches
# before it counts as a local optimum.
PATIENCE = 1
# A column's promise decays by this factor whenever it is tried, so that old gains are forgotten.
PROMISE_DECAY = 0.7

# The next three bound the swaps that repeat earlier gains, which leaves room in a batch to explore.
RETRIES_PER_SLOT = 8  # After a move, each slot tries its best columns again.
RETRIES_IN_ALL_SLOTS = 3  # After a move, the most promising columns are tried in every slot again.
N_PROMISING = 20  # This many promising columns are tried in every slot at least once.
# Random swaps draw the first candidates about equally, and those beyond this rank in proportion to
# 1 / rank. So every candidate can be drawn, but the best ones soonest.
RANK_OFFSET = 30
# A move changes the gains a little, so an earlier swap may be drawn again with this probability.
RETRY_PROBABILITY = 0.3
# Checkpoints hold the merit of the best local optimum under this key of the state.
BEST_OPTIMUM = "summit"


class LocalSearch:
    """Swaps one marker at a time. At a local optimum, it restarts from a perturbed best panel.

    A panel has too many neighbours to score them all. But what a column adds in one marker's slot
    changes little when another marker is swapped. So the search remembers these gains, tries the
    best ones again after each move, and spends the rest of each batch on random swaps.

    An instance is a view of the strategy's state: its attributes are stored in checkpoints under
    their names, so renaming one needs a migration.
    """

    columns: IntArray  # The candidate columns of X, the most promising first.
    slots: IntArray  # The current panel, as indices into `columns`. An empty slot holds -1.
    fixed: IntArray  # Further columns of X in the panel, which are not swapped.
    without: FloatArray  # The panel's merit without each slot's marker.
    gains: FloatArray  # What each candidate added to that merit in each slot, when last tried.
    promise: FloatArray  # Each candidate's best recent gain in any slot.
    tried: IntArray  # The move at which each candidate was last tried in each slot, or -1.
    barred_until: IntArray  # The batch until which each candidate is tabu.
    swaps: IntArray  # The slot and the candidate of each swap in the present batch.
    batch_rows: IntArray  # The panels of the present batch, in the form of `slots`.
    record: float  # The best merit that the local search has seen.
    batch: int  # The number of batches so far.
    move: int  # The number of moves so far.
    idle: int  # The number of batches since the last move.

    def __init__(self, context: StrategyContext) -> None:
        self.__dict__ = context.state.setdefault("climber", {})

    @property
    def best_optimum(self) -> float:
        """The merit of the best local optimum so far."""
        return float(vars(self).get(BEST_OPTIMUM, -np.inf))

    def neighbours(self, count: int, context: StrategyContext) -> Genomes:
        """Return `count` genomes: the current panel, the same without each marker, and swaps."""
        best = context.best
        assert best is not None
        if not vars(self):
            # Each slot costs an evaluation in every batch, so at most a sixth of a batch are slots.
            self._initialize(min(MAX_SLOTS, max(count // 6, 1)), context)
        if (merit := best.score if context.maximize else -best.score) > self.record:
            self.record = merit
            self._go_to(best.panel, context)
        n_slots = len(self.slots)
        is_tabu = self.barred_until > self.batch
        is_tabu[self.slots[self.slots >= 0]] = True
        memory = self.gains, self.promise, self.tried, self.move, is_tabu, np.argsort(-self.without)
        uniforms = context.rng.random((2 * count, 3))
        self.swaps = _choose_swaps(*memory, uniforms, max(count - 1 - n_slots, 0))
        self.batch_rows = rows = np.repeat(self.slots[None], 1 + n_slots + len(self.swaps), 0)
        np.fill_diagonal(rows[1 : 1 + n_slots], -1)
        rows[np.arange(1 + n_slots, len(rows)), self.swaps[:, 0]] = self.swaps[:, 1]
        panels = np.empty((max(count, len(rows)), len(self.fixed) + n_slots), np.int32)
        panels[:, : len(self.fixed)] = self.fixed
        panels[: len(rows), len(self.fixed) :] = np.where(rows < 0, -1, self.columns[rows])
        if len(rows) < count:  # Random panels make up for a lack of new neighbours.
            panels[len(rows) :] = context.space.draw(context.rng, panels[len(rows) :].shape)
        return context.encode(panels)

    def learn(self, scored: Scored, context: StrategyContext) -> None:
        """Update the gains from the scores of `neighbours`, and move to a better panel, if any."""
        merit, n_slots = scored.merit[: len(self.batch_rows)], len(self.slots)
        is_valid = merit > -np.inf
        # A failed score counts as the worst valid one, so that the gains stay finite.
        finite_merit = np.where(is_valid, merit, merit[is_valid].min(initial=0))
        self.without, (slots, columns) = finite_merit[1 : 1 + n_slots], self.swaps.T
        self.gains[slots, columns] = gains = finite_merit[1 + n_slots :] - self.without[slots]
        self.promise[columns] *= PROMISE_DECAY
        np.maximum.at(self.promise, columns, gains)
        filled = np.flatnonzero(self.slots >= 0)
        markers = self.slots[filled]
        self.gains[filled, markers] = self.promise[markers] = finite_merit[0] - self.without[filled]
        self.batch, self.idle = self.batch + 1, self.idle + 1
        # A repair may have filled up a panel that was too small. Its score is then not this row's.
        sizes = len(self.fixed) + (self.batch_rows >= 0).sum(axis=1)
        is_unchanged = scored.sizes[: len(merit)] == sizes
        if merit[best := np.where(is_unchanged, merit, -np.inf).argmax()] > merit[0]:
            self.record = max(self.record, float(merit[best]))
            self._move(self.batch_rows[best].copy())
        elif merit[0] <= self.best_optimum or self.idle > PATIENCE:
            vars(self)[BEST_OPTIMUM] = max(self.best_optimum, float(merit[0]))
            self._perturb(context)

    def _initialize(self, max_slots: int, context: StrategyContext) -> None:
        space = context.space
        free = context.rng.permutation(np.setdiff1d(space.candidates, space.include))
        self.columns = free[np.argsort(-space.chances[free], kind="stable")[:MAX_CANDIDATES]]
        shape = min(max_slots, space.max_size - len(space.include)), len(self.columns)
        self.gains, self.promise = np.full(shape, -np.inf), np.full(shape[1], -np.inf)
        self.tried, self.barred_until = np.full(shape, -1, np.int32), np.zeros(shape[1], np.int32)
        self.slots, self.without = np.full(shape[0], -1), np.zeros(shape[0])
        self.record = -np.inf
        self.batch = self.move = self.idle = 0

    def _go_to(self, panel: IntArray, context: StrategyContext) -> None:
        """Make `panel` current. Markers keep their slots, and those that get none are fixed."""
        include, slots = context.space.include, self.slots.copy()
        shuffled = context.rng.permutation(panel).tolist()
        free = [column for column in shuffled if column not in include]
        self.fixed = np.array([*include, *free[len(slots) :]], np.int32)
        wanted = free[: len(slots)]
        is_wanted = (self.columns[:, None] == np.array(wanted, int)).any(axis=1)
        if missing := sorted(set(wanted) - set(self.columns[is_wanted].tolist())):
            spare = np.flatnonzero(~is_wanted)[-len(missing) :]
            self.columns[spare], is_wanted[spare] = missing, True
        slots[~is_wanted[slots]] = -1
        is_wanted[slots[slots >= 0]] = False
        newcomers = np.flatnonzero(is_wanted)
        slots[np.flatnonzero(slots < 0)[: len(newcomers)]] = newcomers
        self._move(slots)

    def _perturb(self, context: StrategyContext) -> None:
        """Return to the best panel, and replace a few of its markers by promising columns."""
        rng, best = context.rng, context.best
        assert best is not None
        self._go_to(best.panel, context)
        for slot in rng.permutation(len(self.slots))[: rng.integers(MAX_PERTURBATION) + 1]:
            gains = self.promise if rng.random() < 0.5 else self.gains[slot]
            good = _top_indices(gains, N_PROMISING)
            if others := sorted({*good.tolist()} - {*self.slots.tolist()}):
                self.barred_until[self.slots[slot]] = self.batch + TABU_BATCHES
                self.slots[slot] = others[rng.integers(len(others))]

    def _move(self, slots: IntArray) -> None:
        self.slots, self.move, self.idle = slots, self.move + 1, 0


def has_free_slots(context: StrategyContext) -> bool:
    """Tell whether a panel has room for a marker beside those in `include`."""
    return context.space.max_size > len(context.space.include)


@kernel()
def _top_indices(values: FloatArray, count: int) -> IntArray:
    """Return the indices of up to `count` values above minus infinity, highest first."""
    indices, top_values = np.empty(count, np.intp), np.full(count, -np.inf)
    for index in range(len(values)):
        if values[index] > top_values[-1]:
            at = count - 1
            while at and top_values[at - 1] < values[index]:
                top_values[at], indices[at] = top_values[at - 1], indices[at - 1]
                at -= 1
            top_values[at], indices[at] = values[index], index
    return indices[: (top_values > -np.inf).sum()]


@kernel()
def _choose_swaps(
    gains: FloatArray,
    promise: FloatArray,
    tried: IntArray,
    move: int,
    is_tabu: BoolArray,
    weakest_first: IntArray,
    uniforms: FloatArray,
    count: int,
) -> IntArray:
    """Return up to `count` rows of a slot and a candidate, and mark them in `tried`.

    Swaps that did well before come first. Then come random ones, one for each row of `uniforms`.
    """
    n_slots, n_columns = gains.shape
    wanted = [
        (slot, column)
        for slot in range(n_slots)
        for column in _top_indices(gains[slot], RETRIES_PER_SLOT)
    ]
    promising = _top_indices(promise, n_slots + N_PROMISING)
    for index, column in enumerate(promising[~is_tabu[promising]]):
        for slot in range(n_slots):
            if index < RETRIES_IN_ALL_SLOTS or tried[slot, column] < 0:
                wanted.append((slot, column))
    for column_draw, slot_draw, retry_draw in uniforms:
        rank = int(RANK_OFFSET * (1 + n_columns / RANK_OFFSET) ** column_draw) - RANK_OFFSET
        column = min(rank, n_columns - 1)
        # The power of 1.5 favours the slots whose markers add least.
        slot = weakest_first[int(n_slots * slot_draw * np.sqrt(slot_draw))]
        if tried[slot, column] < 0 or retry_draw < RETRY_PROBABILITY:
            wanted.append((slot, column))
    swaps, found = np.empty((count, 2), np.intp), 0
    for slot, column in wanted:
        if found < count and not is_tabu[column] and tried[slot, column] != move:
            swaps[found, 0], swaps[found, 1], tried[slot, column] = slot, column, move
            found += 1
    return swaps[:found]
