"""The built-in stopping rules: a budget is spent, a goal is reached, or the search stalls."""

from bisect import bisect_right
from operator import itemgetter
from typing import Annotated

from pydantic import Field

from evoprot import Context, Count, NonNegative, StopRule

# With the default population this is about 20,000 evaluations, the default budget of a study.
DEFAULT_GENERATIONS = 100


class Generations(StopRule):
    """Stops after a number of generations.

    Parameters
    ----------
    limit : int or None
        The number of generations of offspring. With None it is 100, or fewer if the strategy
        logs that the search has `settled`.
    """

    limit: Annotated[int, Field(ge=0)] | None = None

    def check(self, context: Context) -> str | bool:
        if self.limit is None and context.history and context.history[-1].get("settled"):
            return "settled"
        return context.generation >= self._last_generation

    def budget(self, population_size: int) -> float:
        return population_size * (self._last_generation + 1)

    def generations_left(self, context: Context) -> float:
        return self._last_generation - context.generation + (not context.history)

    @property
    def _last_generation(self) -> int:
        return DEFAULT_GENERATIONS if self.limit is None else self.limit


class Evaluations(StopRule):
    """Stops when a number of panels have been scored.

    Parameters
    ----------
    limit : int
        The exact number of evaluations. A panel that comes up again counts again.
    """

    limit: Count = 20_000

    def check(self, context: Context) -> bool:
        return self.evaluations_left(context) <= 0

    def budget(self, population_size: int) -> float:
        return self.limit

    def evaluations_left(self, context: Context) -> float:
        return self.limit - context.evaluations


class TimeLimit(StopRule):
    """Stops when the time is up. A seed cannot repeat such a run.

    Parameters
    ----------
    seconds : float
        How long the search may run. An evaluation that has begun is finished.
    """

    seconds: NonNegative = 60.0

    def check(self, context: Context) -> bool:
        return self.seconds_left(context) <= 0

    def seconds_left(self, context: Context) -> float:
        return self.seconds - context.seconds


class Perfect(StopRule):
    """Stops when a metric of the best panel so far reaches 1. It may never do so: add a budget.

    Parameters
    ----------
    metric : str
        The name of a metric that the fitness reports.
    """

    metric: str = "accuracy"

    def needs(self) -> set[str]:
        return {self.metric}

    def check(self, context: Context) -> bool:
        return context.best is not None and context.best.metrics[self.metric] >= 1


class FitnessLimit(StopRule):
    """Stops when the best score is good enough. It may never be: add a budget.

    Parameters
    ----------
    limit : float or None
        The score to reach. With None it is 1, or 0 if the fitness is minimised.
    """

    limit: float | None = None

    def check(self, context: Context) -> bool:
        if context.best is None:
            return False
        limit = float(context.maximize) if self.limit is None else self.limit
        return context.best.score >= limit if context.maximize else context.best.score <= limit


class StallGenerations(StopRule):
    """Stops early when some generations in a row have brought no better panel.

    Parameters
    ----------
    limit : int
        The number of generations without improvement.
    """

    limit: Count = 50

    def check(self, context: Context) -> bool:
        best = context.best
        return best is not None and context.generation - best.generation >= self.limit


class StallTime(StopRule):
    """Stops early when some time has brought no better panel. A seed cannot repeat such a run.

    Parameters
    ----------
    seconds : float
        The time without improvement.
    """

    seconds: NonNegative = 20.0

    def check(self, context: Context) -> bool:
        return self.seconds_left(context) <= 0

    def seconds_left(self, context: Context) -> float:
        return self.seconds - (context.seconds - context.best.seconds if context.best else 0)


class Tolerance(StopRule):
    """Stops early when the best score has almost stopped changing.

    Parameters
    ----------
    tolerance : float
        The largest change that counts as none, relative to the earlier score.
    window : int
        The number of generations over which the change is measured.
    """

    tolerance: NonNegative = 1e-6
    window: Count = 50

    def check(self, context: Context) -> bool:
        history = context.history
        n_older = bisect_right(history, context.generation - self.window, key=itemgetter("gen"))
        if not n_older:
            return False
        earlier, latest = history[n_older - 1]["best"], history[-1]["best"]
        return abs(latest - earlier) <= self.tolerance * abs(earlier)
