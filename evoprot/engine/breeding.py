"""Making the genomes of the next generation."""

from typing import Any

import numpy as np

from ..arrays import Genomes, IntArray
from ..contracts.context import Context
from ..contracts.panels import join_genomes
from .blame import blaming
from .plan import Plan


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
    breed = _cross_then_mutate if plan.variation == "sequential" else _cross_or_mutate
    return breed(plan, context)[: plan.population_size]


def _cross_then_mutate(plan: Plan, context: Context) -> Genomes:
    pairs = (plan.population_size + 1) // 2
    crossed = 2 * context.rng.binomial(pairs, plan.crossover_rate)
    parents = _parents(plan, 2 * pairs, context)
    children = join_genomes(
        [*_cross(plan, parents[:crossed], context), _copies(parents[crossed:], context)]
    )
    if plan.mutation_rate == 1:
        return _mutate(plan, children, context)
    chosen = context.rng.random(len(children)) < plan.mutation_rate
    return join_genomes([_mutate(plan, children[chosen], context), children[~chosen]])


def _cross_or_mutate(plan: Plan, context: Context) -> Genomes:
    """What the two rates leave of 1 is copied. Rates that add up to more are taken as shares."""
    rates = np.array([plan.crossover_rate, plan.mutation_rate])
    shares = rates / max(rates.sum(), 1)
    crossed, mutated, _ = context.rng.multinomial(plan.population_size, [*shares, 0])
    spare = crossed % 2
    parents = _parents(plan, plan.population_size + spare, context)
    to_cross, to_mutate, to_copy = np.split(parents, [crossed + spare, crossed + spare + mutated])
    ones, others = _cross(plan, to_cross, context)
    mutants = _mutate(plan, _copies(to_mutate, context), context)
    return join_genomes([ones, others[spare:], mutants, _copies(to_copy, context)])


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
    return made
