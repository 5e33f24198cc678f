"""Hill climbing: the moves that every strategy with a local search makes."""

import numpy as np

from evoprot import Panels, StrategyContext
from evoprot.utils import FloatArray, Genomes, IntArray

MIN_GAIN = 1e-6  # A move must raise the merit by this share, since less may be rounding.

Rated = tuple[float, IntArray]  # A merit, and its panel with the columns of `include` first.


def beats(merit: float, other: float) -> bool:
    """Tell whether a merit is higher than another by more than rounding."""
    return merit > (other + MIN_GAIN * abs(other) if other > -np.inf else other)


class Climber:
    """Climbs within one generation, and remembers the best panel that it meets of each size."""

    def __init__(self, context: StrategyContext) -> None:
        self.context, self.explorer, self.space = context, context.explorer, context.space
        self.by_size: dict[int, Rated] = {}
        self.last_merits: FloatArray = np.empty((0, 0))  # These are of the last neighbours.
        self._ends: dict[tuple[int, int, frozenset[int]], Rated] = {}

    def ordered(self, panel: IntArray) -> IntArray:
        """Return the panel in an order that X does not affect: `include`, then by the proposal."""
        include = self.space.include
        panel = panel[np.argsort(-self.space.chances[panel], kind="stable")]
        return np.array([*include, *(c for c in panel.tolist() if c not in include)], np.int32)

    def best_move(self, panel: IntArray, columns: IntArray, adding: bool) -> Rated:
        """Return the merit and the columns of the best addition, or of the best swap."""
        merit = self.last_merits = self.explorer.score_neighbours(panel, columns, adding)
        if not merit.size:
            return -np.inf, panel
        slot, place = divmod(int(merit.argmax()), len(columns))
        moved = np.empty(len(panel) + adding, np.int32)
        moved[: len(panel)] = panel
        moved[len(moved) - len(merit) + slot] = columns[place]
        return self._noted(float(merit[slot, place]), moved)

    def climb(self, panel: IntArray, columns: IntArray, size: int, merit: float = -np.inf) -> Rated:
        """Add the best column while that helps, up to `size`, and else make the best swap.

        It ends at a panel that neither improves. Additions alone (forward selection) gave a higher
        error on spectra. `merit` is that of `panel`, if it is known.
        """
        path, among = [], hash(columns.tobytes())
        while (key := (among, size, frozenset(panel.tolist()))) not in self._ends:
            path.append(key)
            for adding in (True, False) if len(panel) < size else (False,):
                if beats((move := self.best_move(panel, columns, adding))[0], merit):
                    merit, panel = move
                    break
            else:
                self._ends[key] = merit, panel
        self._ends |= dict.fromkeys(path, self._ends[key])
        return self._ends[key]

    def without_each(self, panel: IntArray) -> IntArray:
        """Return a row for each marker that may be dropped: the panel without it."""
        is_kept = ~np.eye(len(panel), dtype=bool)[len(self.space.include) :]
        return np.broadcast_to(panel, is_kept.shape)[is_kept].reshape(len(is_kept), len(panel) - 1)

    def startable(self, part: IntArray) -> IntArray:
        """Return part of a panel, filled at random if one addition would not make it valid."""
        if len(part) + 1 < self.space.min_size:
            return self.space.repair(part[None], self.context.rng)[0][:-1]
        return part

    def eliminate(self, panel: IntArray) -> list[Rated]:
        """Drop the least useful marker again and again. Return the subsets, smallest first."""
        subsets = []
        while len(panel) > self.space.min_size and self.explorer.left:
            merit = self.explorer.score(rows := self.without_each(panel))
            panel = rows[merit.argmax()]
            subsets.append(self._noted(float(merit.max()), panel))
        return subsets[::-1]

    def genomes(self, others: list[Rated]) -> Genomes:
        """Encode the best panel of each size and `others`, best first, in case time runs out."""
        found = sorted([*self.by_size.values(), *others], key=lambda pair: -pair[0])
        panels = {frozenset(panel.tolist()): panel for merit, panel in found if merit > -np.inf}
        if not panels:  # The run still has to spend its budget.
            return self.context.sample(1)
        return self.context.encode(Panels.of(list(panels.values())).columns)

    def _noted(self, merit: float, panel: IntArray) -> Rated:
        if merit > self.by_size.get(len(panel), (-np.inf,))[0]:
            self.by_size[len(panel)] = merit, panel
        return merit, panel


def better_neighbour(context: StrategyContext, evaluations: int) -> Genomes:
    """Spend about so many evaluations on neighbours of the best panel, and give the best of them.

    Drawn columns are added, or put in the place of a marker. That is mostly a weak one, where a
    gain is likeliest.
    """
    assert context.best is not None
    climber, space, rng = Climber(context), context.space, context.rng
    panel = climber.ordered(context.best.panel)
    is_adding = len(panel) < space.max_size and rng.random() < 0.5
    if not is_adding and len(panel) > len(space.include):
        rows = rng.permutation(climber.without_each(panel))[: max(evaluations // 2, 1)]
        weakest_first = np.argsort(-context.explorer.score(rows), kind="stable")
        panel = rows[weakest_first[min(rng.geometric(0.5), len(rows)) - 1]]
    drawn = space.draw(rng, max(evaluations - context.explorer.spent, 1))
    climber.best_move(panel, np.fromiter(dict.fromkeys(drawn.tolist()), np.int32), adding=True)
    return climber.genomes([])
