"""The check of an encoding."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..contracts.context import Context
from ..contracts.derived import derived
from ..contracts.encoding import Encoding
from ..contracts.fitness import TrainingData
from ..contracts.space import SearchSpace
from ..core.arrays import Genomes, IntArray
from ..core.cohort import Cohort
from .failures import require, trying
from .repeatability import check_repeatable
from .samples import LOOSE, TIGHT, contexts_of, planted, reseeded
from .variation import require_columns

COUNT = 60
ADVICE = (
    "`sample` returns a genome as a one-dimensional array, of a fixed length unless `genome` is "
    '"indices", and `decode` returns a flat list of columns for any mix of two genomes.'
)
DERIVING = (
    "`sources` returns a row of columns for each feature, and `derive` turns samples x features x "
    "sources into samples x features."
)


def check_encoding(encoding: Any) -> None:
    """Check an encoding, under loose limits and under tight ones with `include` and `exclude`."""
    encoding = Encoding.resolve(encoding)
    limits = [LOOSE | {"max_features": None}, TIGHT, LOOSE]
    starts = [contexts_of(**one)[0].space for one in limits]
    if encoding.overrides(Encoding, "sources"):
        # A derived feature needs several columns, so the tight limits may leave no room for one.
        limits = [one | {"max_features": None} for one in limits]
        check_repeatable(encoding, _exercise_derived, starts[::2])
    check_repeatable(encoding, _exercise, starts)
    for one in limits:
        with trying(encoding, "in a search", ADVICE):
            contexts_of(encoding=encoding, mutation=_unchanged, **one)


def _exercise_derived(encoding: Encoding, space: SearchSpace) -> list[Any]:
    data = TrainingData.of(Cohort.of(*planted()))
    with trying(encoding, "to derive features", DERIVING):
        sources = np.asarray(encoding.sources(space, data))
        whole, part = (derived(encoding, rows, sources) for rows in (data.X, data.X[:3]))
    require(
        np.allclose(whole[:3], part),
        encoding,
        "derives a sample's features from other samples too",
        "A new sample is predicted alone, so `derive` may learn nothing across rows.",
    )
    return [sources, whole]


def _unchanged(genome: Genomes, context: Context) -> Genomes:
    return genome


def _exercise(encoding: Encoding, space: SearchSpace) -> list[Any]:
    context = Context(space, np.random.default_rng(0), encoding)
    with trying(encoding, "to sample genomes", ADVICE):
        genomes = np.asarray(encoding.sample_all(COUNT, context))
        singles = [np.asarray(encoding.sample(context)) for _ in range(COUNT)]
    fault = f"samples {COUNT} genomes as an array of shape {genomes.shape}"
    require(genomes.ndim == 2 and len(genomes) == COUNT, encoding, fault, ADVICE)
    require(
        (genomes != genomes[0]).any(),
        encoding,
        "samples the same genome every time",
        "Draw it from `context.rng`.",
    )
    decoded = [_decoded(encoding, one, context) for one in [*encoding.unstack(genomes), *singles]]
    with trying(encoding, "in `express_all`", "It returns the genomes to keep, and `Panels`."):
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
            continue  # the repair decides the panel
        require(
            np.array_equal(alone, panel),
            encoding,
            f"gives {alone.tolist()} in `decode` but {panel.tolist()} in `express_all`",
            "Make the two agree, or delete `express_all`. Neither may draw a genome's meaning.",
        )
        if encoding.overrides(Encoding, "encode"):
            with trying(encoding, "in `encode`", "It returns a genome for a panel."):
                back = _decoded(encoding, np.asarray(encoding.encode(panel, space)), context)
            require(
                np.array_equal(back, panel),
                encoding,
                f"encodes the panel {panel.tolist()} as a genome for {back.tolist()}",
                "`decode` must undo `encode`.",
            )
    return [genomes, singles, decoded, list(panels)]


def _decoded(encoding: Encoding, genome: Genomes, context: Context) -> IntArray:
    given = genome.copy()
    with trying(encoding, f"to decode {genome.tolist()}", ADVICE):
        columns = np.asarray(encoding.decode(given, context.space))
    require(
        np.array_equal(given, genome), encoding, "changes the genome in `decode`", "Work on a copy."
    )
    require(columns.ndim == 1, encoding, f"decodes a genome as {columns!r:.60}", ADVICE)
    require_columns(encoding, columns, context, padded=False)
    return np.unique(columns).astype(np.intp)


def _is_valid(panel: IntArray, space: SearchSpace) -> bool:
    return bool(
        space.min_size <= len(panel) <= space.max_size
        and (np.diff(panel) > 0).all()
        and np.isin(panel, space.candidates).all()
        and np.isin(space.include, panel).all()
    )
