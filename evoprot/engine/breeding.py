"""Making the genomes of the next generation."""

from typing import Any

import numpy as np

from ..contracts.context import Context
from ..contracts.panels import join_genomes
from ..core.arrays import Genomes, IntArray
from .blame import blaming
from .plan import Plan

# Long genomes are bred in blocks, so that the operators' temporary arrays stay in the cache.
BYTES_PER_BLOCK = 2**19


def first_genomes(plan: Plan, starts: list[IntArray], context: Context) -> Genomes:
    """The given panels, then random genomes."""
    encoding = plan.encoding
    with blaming(encoding):
        parts = []
        if starts:
            parts.append(encoding.stack([encoding.encode(one, context.space) for one in starts]))
        if lacking := plan.population_size - len(starts):
            parts.append(encoding.sample_all(lacking, context))
        return join_genomes(parts)


def offspring(plan: Plan, context: Context) -> Genomes:
    """As many new genomes as the population has."""
    assert context.genomes is not None
    parents = _parents(plan, plan.population_size + plan.population_size % 2, context)
    breed = _cross_then_mutate if plan.variation == "sequential" else _cross_or_mutate
    step = 2 * max(1, BYTES_PER_BLOCK // (2 * context.genomes[0].nbytes))
    if step >= len(parents) or context.encoding.genome == "indices":
        return breed(plan, parents, context)[: plan.population_size]
    children = np.empty((len(parents), context.genomes.shape[1]), context.genomes.dtype)
    for start in range(0, len(parents), step):
        children[start : start + step] = breed(plan, parents[start : start + step], context)
    return children[: plan.population_size]


def gather(old: Genomes, young: Genomes, rows: IntArray) -> tuple[IntArray, Genomes]:
    """Ascending `rows` of the two populations taken as one: their new order, and their genomes.

    A large population is not held a third time: elders move into the rows of children that die.
    """
    elders, children = rows[rows < len(old)], rows[rows >= len(old)] - len(old)
    if young.nbytes < BYTES_PER_BLOCK or young.shape != old.shape or (np.diff(children) == 0).any():
        return rows, join_genomes([old[elders], young[children]])
    vacant, order = np.setdiff1d(np.arange(len(young)), children), len(old) + np.arange(len(young))
    for row, elder in zip(vacant, elders, strict=True):
        young[row], order[row] = old[elder], elder
    return order, young


def _cross_then_mutate(plan: Plan, parents: IntArray, context: Context) -> Genomes:
    crossed = 2 * context.rng.binomial(len(parents) // 2, plan.crossover_rate)
    copies = _copies(parents[crossed:], context)
    children = join_genomes([*_cross(plan, parents[:crossed], context), copies])
    if plan.mutation_rate == 1:
        return _mutate(plan, children, context)
    chosen = context.rng.random(len(children)) < plan.mutation_rate
    return join_genomes([_mutate(plan, children[chosen], context), children[~chosen]])


def _cross_or_mutate(plan: Plan, parents: IntArray, context: Context) -> Genomes:
    """What the two rates leave of 1 is copied. Rates that add up to more are taken as shares."""
    rates = np.array([plan.crossover_rate, plan.mutation_rate])
    pairs = context.rng.multinomial(len(parents) // 2, [*rates / max(rates.sum(), 1), 0])
    to_cross, to_mutate, to_copy = np.split(parents, 2 * pairs.cumsum()[:2])
    mutants = _mutate(plan, _copies(to_mutate, context), context)
    return join_genomes([*_cross(plan, to_cross, context), mutants, _copies(to_copy, context)])


def _parents(plan: Plan, count: int, context: Context) -> IntArray:
    assert context.population is not None
    with blaming(plan.selection):
        chosen = plan.selection.select(context.population.merit, count, context)
        return checked_indices(chosen, count, len(context.population))


def checked_indices(chosen: Any, count: int, among: int) -> IntArray:
    indices = np.asarray(chosen)
    if indices.shape != (count,) or indices.dtype.kind not in "iu":
        given = f"{indices.dtype} of shape {indices.shape}"
        raise ValueError(f"it must return {count} whole numbers, not {given}")
    if indices.min() < 0 or indices.max() >= among:
        raise ValueError(f"it must return indices from 0 to {among - 1}")
    return indices


def _copies(rows: IntArray, context: Context) -> Genomes:
    """Operators get copies, so that a careless one cannot harm the population."""
    assert context.genomes is not None
    return context.genomes.take(rows, axis=0)


def _cross(plan: Plan, parents: IntArray, context: Context) -> tuple[Genomes, Genomes]:
    first, second = _copies(parents[0::2], context), _copies(parents[1::2], context)
    if not len(parents):
        return first, second
    with blaming(plan.crossover):
        ones, others = plan.crossover.cross_all(first, second, context)
        return _like(ones, first, context), _like(others, second, context)


def _mutate(plan: Plan, genomes: Genomes, context: Context) -> Genomes:
    if not len(genomes):
        return genomes
    with blaming(plan.mutation):
        return _like(plan.mutation.mutate_all(genomes, context), genomes, context)


def _like(made: Genomes, given: Genomes, context: Context) -> Genomes:
    """`made`, if it is a population of the same kind as `given`."""
    made, are_lists = np.asarray(made), context.encoding.genome == "indices"
    if made.ndim != 2 or len(made) != len(given) or not (are_lists or made.shape == given.shape):
        raise ValueError(f"it made genomes of shape {made.shape} from ones of shape {given.shape}")
    if are_lists and made.dtype.kind not in "iu":
        raise ValueError(f"column indices are whole numbers, not {made.dtype}")
    if are_lists and made.max(initial=0) >= context.space.n_features:
        raise ValueError(f"column {made.max()} does not exist: X has {context.space.n_features}")
    # A mask of 0 and 1 is a mask, but fractions in a genome of whole numbers would be lost.
    casting: Any = "unsafe" if given.dtype == bool else "same_kind"
    return made.astype(given.dtype, casting=casting, copy=False)
