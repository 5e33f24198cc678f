"""The checks of what a run scores: the columns it draws, and that it reports only what it met."""

from typing import Any

import numpy as np

from ..cohort.cohort import Cohort
from ..evolve.encoding import Encoding
from ..evolve.proposal import Proposal, weighted
from ..evolve.scoring import evaluator
from ..evolve.space import Panels, SearchSpace
from ..evolve.strategy import Strategy
from ..search.estimators import PanelSearch
from ..search.fitness import Fitness, TrainingData
from ..utils.arrays import FloatArray
from .harness import check_repeatable, must_succeed, require
from .samples import Gain, make_data, record_run

PROPOSAL_ADVICE = (
    "It returns None, or a weight of 0 or more for each column of `data.X`. `prepared` belongs to "
    "the fitness, and may be anything."
)
NEIGHBOURS_ADVICE = (
    "Return slots x columns: the score with that column in place of `panel[slot]`, or added to the "
    "panel if the slot is `len(panel)`."
)
BUDGETS = (1, 77)  # The second ends within a generation.


def check_proposal(proposal: Any) -> None:
    """Check a proposal's weights on two and three classes, and in a search.

    Parameters
    ----------
    proposal : Proposal, str or callable
        The component to check, in any form that a search accepts.

    Raises
    ------
    ContractError
        If the contract is broken. The message says how to fix it.
    """
    proposal = Proposal.resolve(proposal)
    cases = [TrainingData.of(Cohort.of(*make_data(n_classes=count))) for count in (3, 2)]
    check_repeatable(proposal, _exercise_proposal, cases)
    with must_succeed(proposal, "in a search", PROPOSAL_ADVICE):
        record_run(proposal=proposal)


def _exercise_proposal(proposal: Proposal, data: TrainingData) -> FloatArray:
    with must_succeed(proposal, "in `weights`", PROPOSAL_ADVICE):
        return weighted(SearchSpace(data.X.shape[1], 1, 1), proposal, data, None).chances


def check_neighbours(fitness: Fitness, data: TrainingData) -> None:
    """Check that the scores that a fitness offers for neighbours are those that it gives each."""
    prepared, columns = fitness.prepare(data), np.array([7, 1, 13, 4], np.int32)
    for markers, slots in (([], range(1)), ([9, 0], range(2, 3)), ([9, 0, 3], range(1, 3))):
        panel = np.array(markers, np.int32)
        panels = [
            np.sort([*markers[:slot], column, *markers[slot + 1 :]]).astype(np.int32)
            for slot in slots
            for column in columns
        ]
        alone = evaluator(fitness, data, prepared, 1)(Panels.of(panels))["score"]
        with must_succeed(fitness, "in `score_neighbours`", NEIGHBOURS_ADVICE):
            offered = fitness.score_neighbours(panel, slots, columns, prepared)
            expected = np.reshape(alone, (len(slots), -1))
            agrees = offered.shape == expected.shape and np.allclose(
                offered, expected, rtol=1e-3, atol=1e-2 * np.nanstd(alone), equal_nan=True
            )
        require(agrees, fitness, "scores neighbours differently at once", NEIGHBOURS_ADVICE)


def check_accounts(strategy: Strategy, settings: dict[str, Any], metrics: dict[str, Any]) -> None:
    """Check that a run counts each score, keeps its budget, and reports only scored panels."""
    seen: list[tuple[int, ...]] = []
    costs: list[float] = []

    class Counted(Gain):
        def score_all(self, panels: Panels, prepared: Any) -> dict[str, FloatArray]:
            seen.extend(tuple(panel.tolist()) for panel in panels)
            costs.extend([prepared.fidelity] * len(panels))
            values = super().score_all(panels, prepared)
            return values | {"score": np.nan_to_num(values["score"])}  # The only one must not fail.

    advice = "Score panels only by returning them from `generate`, or by `context.explorer`."
    for limit in BUDGETS:
        seen.clear()
        costs.clear()
        search = PanelSearch(population_size=20, strategy=strategy).set_params(**settings)
        fitness = Counted(**metrics)
        stop = [{"name": "evaluations", "limit": limit}, search.stop]
        with must_succeed(strategy, f"under a budget of {limit}", advice):
            search.set_params(fitness=fitness, stop=stop).fit(*make_data())
        fault = f"scores {len(seen)} panels, counts {search.n_evaluations_} and may score {limit}"
        # A score at a lower fidelity costs its share, but each call's cost is rounded up.
        is_counted = round(sum(costs), 6) <= search.n_evaluations_ <= min(len(seen), limit)
        require(is_counted, strategy, fault, advice)
        if not Encoding.resolve(search.encoding).overrides(Encoding, "sources"):
            reported = [*search.by_size_.values(), *search.pareto_front_, *search.alternatives_]
            were_scored = {tuple(found.panel.tolist()) for found in reported} <= set(seen)
            require(were_scored, strategy, "reports a panel that was never scored", advice)
