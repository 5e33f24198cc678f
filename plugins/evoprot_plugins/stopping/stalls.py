"""Rules that stop when the search no longer improves."""

from bisect import bisect_right
from operator import itemgetter

from evoprot import Context, Count, NonNegative, StopRule


class StallGenerations(StopRule):
    """Stops when `limit` generations have brought no better panel."""

    limit: Count = 50

    def check(self, context: Context) -> bool:
        return (
            context.best is not None and context.generation - context.best.generation >= self.limit
        )


class StallTime(StopRule):
    """Stops when `seconds` have brought no better panel. Such a run is not repeatable."""

    seconds: NonNegative = 20.0

    def check(self, context: Context) -> bool:
        return self.seconds_left(context) <= 0

    def seconds_left(self, context: Context) -> float:
        return self.seconds - (context.seconds - context.best.seconds if context.best else 0)


class Tolerance(StopRule):
    """Stops when `window` generations change the best score by a share of `tolerance` or less."""

    tolerance: NonNegative = 1e-6
    window: Count = 50

    def check(self, context: Context) -> bool:
        history = context.history
        older = bisect_right(history, context.generation - self.window, key=itemgetter("gen"))
        if not older:
            return False
        then, now = history[older - 1]["best"], history[-1]["best"]
        return abs(now - then) <= self.tolerance * abs(then)
