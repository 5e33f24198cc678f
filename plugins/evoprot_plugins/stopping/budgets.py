"""Rules that stop when a budget is spent."""

from typing import Annotated, ClassVar

from pydantic import Field

from evoprot import Context, Count, NonNegative, StopRule

USUAL_GENERATIONS = 100


class Generations(StopRule):
    """Stops after `limit` generations of offspring.

    Without a limit that is 100, or sooner if the strategy logs that it has `settled`.
    """

    earlier_defaults: ClassVar = {"limit": USUAL_GENERATIONS}

    limit: Annotated[int, Field(ge=0)] | None = None

    def check(self, context: Context) -> str | bool:
        if self.limit is None and context.history and context.history[-1].get("settled"):
            return "settled"
        return context.generation >= self._most

    def budget(self, population_size: int) -> float:
        return population_size * (self._most + 1)

    @property
    def _most(self) -> int:
        return USUAL_GENERATIONS if self.limit is None else self.limit


class Evaluations(StopRule):
    """Stops after exactly `limit` panels have been scored, repeats included."""

    limit: Count = 20_000

    def check(self, context: Context) -> bool:
        return self.evaluations_left(context) <= 0

    def budget(self, population_size: int) -> float:
        return self.limit

    def evaluations_left(self, context: Context) -> float:
        return self.limit - context.evaluations


class TimeLimit(StopRule):
    """Stops after `seconds`, between two evaluations. Such a run is not repeatable."""

    seconds: NonNegative = 60.0

    def check(self, context: Context) -> bool:
        return self.seconds_left(context) <= 0

    def seconds_left(self, context: Context) -> float:
        return self.seconds - context.seconds
