"""Rules that stop when the best panel is good enough. It may never be: add a budget."""

from evoprot import Context, StopRule


class Perfect(StopRule):
    """Stops when the fittest panel so far has a `metric` of 1. Other panels do not count."""

    metric: str = "accuracy"

    def needs(self) -> set[str]:
        return {self.metric}

    def check(self, context: Context) -> bool:
        return context.best is not None and context.best.metrics[self.metric] >= 1


class FitnessLimit(StopRule):
    """Stops when the best score reaches `limit`: by default 1, or 0 for a cost."""

    limit: float | None = None

    def check(self, context: Context) -> bool:
        if context.best is None:
            return False
        limit = float(context.maximize) if self.limit is None else self.limit
        return context.best.score >= limit if context.maximize else context.best.score <= limit
