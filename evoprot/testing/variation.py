"""The checks of crossovers and mutations."""

from typing import Any

import numpy as np

from ..contracts.context import Context
from ..contracts.variation import Crossover, Mutation, Operator
from ..core.arrays import FloatArray, Genomes
from .failures import BEYOND_CHANCE, require, trying
from .repeatability import check_repeatable
from .samples import LOOSE, TIGHT, contexts_of, reseeded, suited_encodings

METHODS = {"crossover": "cross", "mutation": "mutate"}
RETURNS = {"crossover": "two new genomes", "mutation": "one new genome"}
LIMITS = ({"max_features": 1}, TIGHT, LOOSE)
ROUNDS = 40


def check_crossover(crossover: Any, encoding: Any = None) -> None:
    """Check a crossover on `encoding`, by default on each built-in one that it claims to suit."""
    _check(Crossover.resolve(crossover), encoding)


def check_mutation(mutation: Any, encoding: Any = None) -> None:
    """Check a mutation on `encoding`, by default on each built-in one that it claims to suit."""
    _check(Mutation.resolve(mutation), encoding)


def _check(operator: Operator, encoding: Any) -> None:
    encodings = suited_encodings(operator, encoding)[::-1]  # lists first
    settings = [{"encoding": one, **limits} for one in encodings for limits in LIMITS]
    cases = [contexts_of(**one) for one in settings]
    check_repeatable(operator, _exercise, cases)
    base, method = _base(operator), METHODS[operator.kind]
    for contexts, setting in zip(cases, settings, strict=True):
        if operator.overrides(base, method) and operator.overrides(base, f"{method}_all"):
            _check_forms_agree(operator, contexts[-1])
        with trying(operator, "in a search", _advice(operator, contexts[0])):
            contexts_of(**setting, **{operator.kind: operator})


def _base(operator: Operator) -> type:
    return Crossover if isinstance(operator, Crossover) else Mutation


def _advice(operator: Operator, context: Context) -> str:
    return (
        f"It must return {RETURNS[operator.kind]} of the kind it is given, here "
        f"{context.encoding.genome!r}, and a list may have one gene. If that kind is not for it, "
        "list those that are in `genomes`, or give this check an `encoding`."
    )


def _exercise(operator: Operator, contexts: list[Context]) -> list[Any]:
    return [
        form(operator, reseeded(context, context.generation))
        for context in contexts
        for form in (_one_by_one, _at_once)
    ]


def _parents(operator: Operator, context: Context) -> list[Genomes]:
    """One population for a mutation, two for a crossover."""
    assert context.genomes is not None
    count = 2 if isinstance(operator, Crossover) else 1
    return [np.roll(context.genomes, shift, axis=0) for shift in range(count)]


def _one_by_one(operator: Operator, context: Context) -> list[list[Genomes]]:
    """For each parent or pair, its children."""
    families = zip(*map(context.encoding.unstack, _parents(operator, context)), strict=True)
    return [_call(operator, METHODS[operator.kind], list(family), context) for family in families]


def _at_once(operator: Operator, context: Context) -> list[list[Genomes]]:
    children = _call(
        operator, f"{METHODS[operator.kind]}_all", _parents(operator, context), context
    )
    return list(map(list, zip(*map(context.encoding.unstack, children), strict=True)))


def _call(
    operator: Operator, method: str, parents: list[Genomes], context: Context
) -> list[Genomes]:
    given, advice = [parent.copy() for parent in parents], _advice(operator, context)
    with trying(operator, f"in `{method}`", advice):
        answer = getattr(operator, method)(*given, context)
        children = [np.asarray(one) for one in (answer if len(parents) == 2 else [answer])]
    require(
        all(map(np.array_equal, given, parents)),
        operator,
        f"changes its parents in `{method}`",
        "Work on a copy: `child = genome.copy()`.",
    )
    fault = f"returns {answer!r:.60} from `{method}`"
    require(len(children) == len(parents), operator, fault, advice)
    for child, parent in zip(children, parents, strict=True):
        are_lists = context.encoding.genome == "indices"
        shared = slice(-1 if are_lists else None)  # a list may change its length
        has_shape = child.ndim == parent.ndim and child.shape[shared] == parent.shape[shared]
        require(has_shape, operator, fault, advice)
        if are_lists:
            require_columns(operator, child, context, padded=child.ndim == 2)
        elif context.encoding.genome == "mask":
            require(np.isin(child, (0, 1)).all(), operator, fault, advice)
    return children


def require_columns(component: Any, columns: Genomes, context: Context, padded: bool) -> None:
    count = context.space.n_features
    is_whole = columns.dtype.kind in "iu" or not columns.size
    wrong = columns[(columns < -padded) | (columns >= count)] if is_whole else columns.ravel()
    require(
        not wrong.size,
        component,
        f"makes an invalid panel: {wrong[:3].tolist()} are not among {count} columns",
        "Columns are integers from 0 to `space.n_features - 1`. Clip them, or use `space.draw`.",
    )


def _check_forms_agree(operator: Operator, context: Context) -> None:
    """The forms may draw random numbers in different orders, so compare what they do on average."""
    parents = context.encoding.unstack(_parents(operator, context)[0])
    gaps = np.array(
        [
            _averages(_one_by_one(operator, reseeded(context, seed)), parents)
            - _averages(_at_once(operator, reseeded(context, seed)), parents)
            for seed in range(ROUNDS)
        ]
    )
    by_chance = BEYOND_CHANCE * gaps.std(axis=0, ddof=1) / np.sqrt(ROUNDS)
    method = METHODS[operator.kind]
    require(
        (np.abs(gaps.mean(axis=0)) <= by_chance + 1e-9).all(),
        operator,
        f"makes other children in `{method}` than in `{method}_all`",
        "Make the two agree, or delete one: each is derived from the other.",
    )


def _averages(families: list[list[Genomes]], parents: list[Genomes]) -> FloatArray:
    """The first children's mean length, sum of genes, and number of changed places."""
    rows = []
    for (child, *_), parent in zip(families, parents, strict=True):
        shared = min(len(child), len(parent))
        rows.append([len(child), child.sum(), (child[:shared] != parent[:shared]).sum()])
    return np.asarray(np.mean(rows, axis=0))
