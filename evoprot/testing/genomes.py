"""The checks of what makes and changes genomes: encodings, crossovers and mutations."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..cohort.cohort import Cohort
from ..evolve.context import Context
from ..evolve.encoding import Encoding
from ..evolve.operators import Crossover, Mutation, Operator
from ..evolve.parameter_table import as_bytes, row_of
from ..evolve.space import SearchSpace
from ..model.model import derive_features
from ..search.fitness import TrainingData
from ..search.problem import source_table
from ..utils.arrays import FloatArray, Genomes, IntArray
from .harness import MAX_STANDARD_ERRORS, check_repeatable, must_succeed, require
from .samples import (
    LOOSE_LIMITS,
    TIGHT_LIMITS,
    compatible_encodings,
    make_data,
    own_fitness,
    record_run,
    reseeded,
)

N_GENOMES = 60  # This many samples show most faults that only some genomes have.
N_SEEDS = 40  # This many seeds give a steady standard error for comparing two forms of an operator.
METHODS = {"crossover": "cross", "mutation": "mutate"}
RETURNS = {"crossover": "two new genomes", "mutation": "one new genome"}
ENCODING_ADVICE = (
    "`sample` returns a genome as a one-dimensional array, of a fixed length unless `genome` is "
    '"indices", and `decode` returns a flat list of columns for any mix of two genomes.'
)
PARAMETERS_ADVICE = (
    "`parameters` returns a dict of numbers, text or arrays, which has the same names for every "
    "genome and depends on nothing else. `parameters_all` must agree with it."
)
DERIVED_ADVICE = (
    "`sources` returns a row of columns for each feature, and `derive` turns samples x features x "
    "sources into samples x features."
)


def check_encoding(encoding: Any) -> None:
    """Check an encoding, under loose limits and under tight ones with `include` and `exclude`.

    Parameters
    ----------
    encoding : Encoding, str or callable
        The component to check, in any form that a search accepts.
    """
    encoding = Encoding.resolve(encoding)
    limits = [LOOSE_LIMITS | {"max_features": None}, TIGHT_LIMITS, LOOSE_LIMITS]
    spaces = [record_run(**limit)[0].space for limit in limits]
    if encoding.overrides(Encoding, "sources"):
        # A derived feature needs several columns, so the tight limits may leave no room for one.
        limits = [limit | {"max_features": None} for limit in limits]
        check_repeatable(encoding, _exercise_derived, spaces[::2])
    check_repeatable(encoding, _exercise_encoding, spaces)
    for limit in limits:
        with must_succeed(encoding, "in a search", ENCODING_ADVICE):
            record_run(encoding=encoding, mutation=_unchanged, **limit, **own_fitness(encoding))


def _exercise_derived(encoding: Encoding, space: SearchSpace) -> list[Any]:
    data = TrainingData.of(Cohort.of(*make_data()))
    with must_succeed(encoding, "to derive features", DERIVED_ADVICE):
        sources = source_table(encoding.sources(space, data))
        whole, part = (derive_features(encoding, rows, sources) for rows in (data.X, data.X[:3]))
    require(
        np.allclose(whole[:3], part),
        encoding,
        "derives a sample's features from other samples too",
        "A new sample is predicted alone, so `derive` may learn nothing across rows.",
    )
    return [sources, whole]


def _unchanged(genome: Genomes, context: Context) -> Genomes:
    return genome


def _exercise_encoding(encoding: Encoding, space: SearchSpace) -> list[Any]:
    context = Context(space, np.random.default_rng(0), encoding)
    with must_succeed(encoding, "to sample genomes", ENCODING_ADVICE):
        genomes = np.asarray(encoding.sample_all(N_GENOMES, context))
        singles = [np.asarray(encoding.sample(context)) for _ in range(N_GENOMES)]
    fault = f"samples {N_GENOMES} genomes as an array of shape {genomes.shape}"
    require(genomes.ndim == 2 and len(genomes) == N_GENOMES, encoding, fault, ENCODING_ADVICE)
    require(
        (genomes != genomes[0]).any(),
        encoding,
        "samples the same genome every time",
        "Draw it from `context.rng`.",
    )
    sampled = [*encoding.unstack(genomes), *singles]
    decoded = [_decoded(encoding, genome, context) for genome in sampled]
    with must_succeed(
        encoding, "in `express_all`", "It returns the genomes to keep, and `Panels`."
    ):
        kept, panels = encoding.express_all(genomes.copy(), reseeded(context))
        pairs = list(zip(encoding.unstack(kept), panels, strict=True))
    for genome, panel in pairs:
        require(
            _is_valid(panel, space),
            encoding,
            f"makes the invalid panel {panel.tolist()} in {replace(space, proposal=None)}",
            "In `express_all`, return `space.repair(columns, context.rng).sorted()`.",
        )
        alone = _decoded(encoding, genome, context)
        if not _is_valid(alone, space):
            continue  # The repair decides what the panel is.
        require(
            np.array_equal(alone, panel),
            encoding,
            f"gives {alone.tolist()} in `decode` but {panel.tolist()} in `express_all`",
            "Make the two agree, or delete `express_all`. Neither may draw a genome's meaning.",
        )
        if encoding.overrides(Encoding, "encode"):
            with must_succeed(encoding, "in `encode`", "It returns a genome for a panel."):
                back = _decoded(encoding, np.asarray(encoding.encode(panel, space)), context)
            require(
                np.array_equal(back, panel),
                encoding,
                f"encodes the panel {panel.tolist()} as a genome for {back.tolist()}",
                "`decode` must undo `encode`.",
            )
    return [genomes, singles, decoded, list(panels), _parameters(encoding, kept)]


def _parameters(encoding: Encoding, genomes: Genomes) -> list[bytes]:
    """Check that the parameters are data, and the same for one genome as for many."""
    given = genomes.copy()
    with must_succeed(encoding, "to give parameters", PARAMETERS_ADVICE):
        table = encoding.parameters_all(given)
        together = [as_bytes(row_of(table, row)) for row in range(len(given))]
        alone = [as_bytes(dict(encoding.parameters(own))) for own in encoding.unstack(given)]
    require(
        together == alone and np.array_equal(given, genomes),
        encoding,
        "gives a genome other parameters when it is asked again, or changes it",
        PARAMETERS_ADVICE,
    )
    return alone


def _decoded(encoding: Encoding, genome: Genomes, context: Context) -> IntArray:
    given = genome.copy()
    with must_succeed(encoding, f"to decode {genome.tolist()}", ENCODING_ADVICE):
        columns = np.asarray(encoding.decode(given, context.space))
    require(
        np.array_equal(given, genome), encoding, "changes the genome in `decode`", "Work on a copy."
    )
    require(columns.ndim == 1, encoding, f"decodes a genome as {columns!r:.60}", ENCODING_ADVICE)
    _require_columns(encoding, columns, context, padded=False)
    return np.unique(columns).astype(np.intp)


def _is_valid(panel: IntArray, space: SearchSpace) -> bool:
    return bool(
        space.min_size <= len(panel) <= space.max_size
        and (np.diff(panel) > 0).all()
        and np.isin(panel, space.candidates).all()
        and np.isin(space.include, panel).all()
    )


def check_crossover(crossover: Any, encoding: Any = None) -> None:
    """Check that a crossover is reproducible, makes valid children and spares their parents.

    Parameters
    ----------
    crossover : Crossover, str or callable
        The component to check, in any form that a search accepts.
    encoding : Encoding or str, optional
        The encoding to check it on. By default it is each built-in one that it claims to suit.
    """
    _check_operator(Crossover.resolve(crossover), encoding)


def check_mutation(mutation: Any, encoding: Any = None) -> None:
    """Check that a mutation is reproducible, makes a valid child and spares its parent.

    Parameters
    ----------
    mutation : Mutation, str or callable
        The component to check, in any form that a search accepts.
    encoding : Encoding or str, optional
        The encoding to check it on. By default it is each built-in one that it claims to suit.
    """
    _check_operator(Mutation.resolve(mutation), encoding)


def _check_operator(operator: Operator, encoding: Any) -> None:
    encodings = compatible_encodings(operator, encoding)[::-1]  # Lists come before masks.
    all_limits = {"max_features": 1}, TIGHT_LIMITS, LOOSE_LIMITS
    settings = [
        {"encoding": chosen, **limits, **own_fitness(chosen)}
        for chosen in encodings
        for limits in all_limits
    ]
    cases = [record_run(**setting) for setting in settings]
    check_repeatable(operator, _exercise_operator, cases)
    base = Crossover if isinstance(operator, Crossover) else Mutation
    method = METHODS[operator.kind]
    for contexts, setting in zip(cases, settings, strict=True):
        if operator.overrides(base, method) and operator.overrides(base, f"{method}_all"):
            _check_forms_agree(operator, contexts[-1])
        with must_succeed(operator, "in a search", _operator_advice(operator, contexts[0])):
            record_run(**setting, **{operator.kind: operator})


def _operator_advice(operator: Operator, context: Context) -> str:
    return (
        f"It must return {RETURNS[operator.kind]} of the kind it is given, here "
        f"{context.encoding.genome!r}, and a list may have one gene. If that kind is not for it, "
        "list those that are in `genomes`, or give this check an `encoding`."
    )


def _exercise_operator(operator: Operator, contexts: list[Context]) -> list[Any]:
    return [
        form(operator, reseeded(context, context.generation))
        for context in contexts
        for form in (_one_by_one, _all_at_once)
    ]


def _parents(operator: Operator, context: Context) -> list[Genomes]:
    """Return one population for a mutation, and two for a crossover."""
    assert context.genomes is not None
    count = 2 if isinstance(operator, Crossover) else 1
    return [np.roll(context.genomes, shift, axis=0) for shift in range(count)]


def _one_by_one(operator: Operator, context: Context) -> list[list[Genomes]]:
    """Return the children of each parent or pair, from the method for single genomes."""
    families = zip(*map(context.encoding.unstack, _parents(operator, context)), strict=True)
    return [_call(operator, METHODS[operator.kind], list(family), context) for family in families]


def _all_at_once(operator: Operator, context: Context) -> list[list[Genomes]]:
    children = _call(
        operator, f"{METHODS[operator.kind]}_all", _parents(operator, context), context
    )
    return list(map(list, zip(*map(context.encoding.unstack, children), strict=True)))


def _call(
    operator: Operator, method: str, parents: list[Genomes], context: Context
) -> list[Genomes]:
    given, advice = [parent.copy() for parent in parents], _operator_advice(operator, context)
    with must_succeed(operator, f"in `{method}`", advice):
        answer = getattr(operator, method)(*given, context)
        children = list(map(np.asarray, answer if len(parents) == 2 else [answer]))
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
        shared = slice(-1 if are_lists else None)  # A list may change its length.
        has_shape = child.ndim == parent.ndim and child.shape[shared] == parent.shape[shared]
        require(has_shape, operator, fault, advice)
        if are_lists:
            _require_columns(operator, child, context, padded=child.ndim == 2)
        elif context.encoding.genome == "mask":
            require(np.isin(child, (0, 1)).all(), operator, fault, advice)
    return children


def _require_columns(component: Any, columns: Genomes, context: Context, padded: bool) -> None:
    count = context.space.n_features
    is_integer = columns.dtype.kind in "iu" or not columns.size
    wrong = columns[(columns < -padded) | (columns >= count)] if is_integer else columns.ravel()
    require(
        not wrong.size,
        component,
        f"makes an invalid panel: {wrong[:3].tolist()} are not among {count} columns",
        "Columns are integers from 0 to `space.n_features - 1`. Clip them, or use `space.draw`.",
    )


def _check_forms_agree(operator: Operator, context: Context) -> None:
    """Check that the methods for one genome and for all of them do the same on average.

    They cannot be compared exactly, since they may draw random numbers in different orders.
    """
    parents = context.encoding.unstack(_parents(operator, context)[0])
    gaps = np.array(
        [
            _averages(_one_by_one(operator, reseeded(context, seed)), parents)
            - _averages(_all_at_once(operator, reseeded(context, seed)), parents)
            for seed in range(N_SEEDS)
        ]
    )
    tolerance = MAX_STANDARD_ERRORS * gaps.std(axis=0, ddof=1) / np.sqrt(N_SEEDS)
    method = METHODS[operator.kind]
    require(
        (np.abs(gaps.mean(axis=0)) <= tolerance + 1e-9).all(),
        operator,
        f"makes other children in `{method}` than in `{method}_all`",
        "Make the two agree, or delete one: each is derived from the other.",
    )


def _averages(families: list[list[Genomes]], parents: list[Genomes]) -> FloatArray:
    """Return the first children's mean length, sum of genes, and number of changed positions."""
    rows = []
    for (child, *_), parent in zip(families, parents, strict=True):
        shared = min(len(child), len(parent))
        rows.append([len(child), child.sum(), (child[:shared] != parent[:shared]).sum()])
    return np.asarray(np.mean(rows, axis=0))
