"""From what a strategy generates to valid panels, and back to the operators that made it."""

from typing import Any

import numpy as np

from ..contracts.blame import blaming
from ..contracts.breeding import Offspring, StrategyContext, check_columns
from ..contracts.panels import Panels, masks_of
from ..contracts.population import Scored
from ..contracts.variation import Fate, Operator
from ..core.arrays import Genomes


def as_genomes(made: Any, context: StrategyContext) -> Genomes:
    """What `generate` returned, as an array that may be repaired in place."""
    encoding, width = context.encoding, context.space.n_features
    if isinstance(made, Offspring):
        made = made.genomes
    elif made is None:
        raise ValueError("`generate` must return genomes, one a row, not None")
    elif isinstance(made, np.ndarray):
        made = made.copy()  # it may be the strategy's own state
    elif len(made := list(made)):
        made = np.array(made) if np.asarray(made[0]).dtype == bool else encoding.stack(made)
    if not len(made):
        return context.population.genomes[:0]
    if made.ndim != 2:
        raise ValueError(f"`generate` must return genomes, one a row, not the shape {made.shape}")
    if encoding.genome == "mask" or (encoding.genome == "indices" and made.dtype == bool):
        if made.shape[1] != width or (made.dtype != bool and not np.isin(made, (0, 1)).all()):
            raise ValueError(f"a mask is a 0 or 1 for each of the {width} columns")
        return np.asarray(made, bool)
    if encoding.genome == "indices":
        check_columns(made, width)
    return np.asarray(made)


def expressed(genomes: Genomes, context: StrategyContext) -> tuple[Genomes, Panels]:
    """The repaired genomes, and their valid panels."""
    encoding, space = context.encoding, context.space
    with blaming(encoding):
        if encoding.genome == "indices" and genomes.dtype == bool:
            lists = space.repair(Panels.of_masks(genomes).columns, context.rng, ordered=False)
            kept, panels = encoding.express_all(lists.columns, context.given_to(encoding))
            return masks_of(kept, space.n_features), panels
        return encoding.express_all(genomes, context.given_to(encoding))


def tell_operators(
    offspring: Offspring, scored: Scored, survivors: Scored, context: StrategyContext
) -> dict[str, float]:
    """Let each operator learn, and return the share of its children that beat their parents."""
    merit, parents = context.population.merit, offspring.parents
    bar = np.maximum(merit[parents[:, 0]], merit[parents[:, 1]])
    improved, rates = scored.merit[: len(bar)] > bar, {}
    made = (context.crossover, offspring.crossed), (context.mutation, offspring.mutated)
    for operator, rows in made:
        if len(kept := rows[rows >= 0]):
            rates[f"{operator.kind}_success"] = np.count_nonzero(improved[kept]) / len(kept)
        if len(rows) and operator.overrides(Operator, "learn"):
            was_scored = (rows >= 0) & (scored.merit[rows] > -np.inf)
            fate = Fate(
                parents=np.where(rows[:, None] >= 0, parents[rows], -1),
                parent_merit=np.where(rows >= 0, bar[rows], np.inf),
                merit=np.where(was_scored, scored.merit[rows], -np.inf),
                survived=was_scored & np.isin(scored.keys[rows], survivors.keys),
            )
            with blaming(operator):
                operator.learn(fate, context.given_to(operator))
    return {name: float(rate) for name, rate in rates.items()}
