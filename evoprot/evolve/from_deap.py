"""DEAP's operators and strategies, unmodified, as components."""

import copy
import inspect
from collections.abc import Callable
from dataclasses import field
from functools import partial
from typing import Any, Literal, Self

import numpy as np
from deap import base, tools

from ..utils.arrays import FloatArray, Genomes, IntArray
from ..utils.errors import InputError, unknown
from ..utils.process_state import seeded_globals
from .breeding import StrategyContext
from .component import FunctionComponent
from .context import Context
from .encoding import Encoding
from .individuals import Maximized
from .operators import Crossover, Mutation, Operator, Selection
from .population import Population
from .strategy import Strategy

KINDS = ("selection", "crossover", "mutation")
REFUSED = {
    **dict.fromkeys(
        ["cxESBlend", "cxESTwoPoint", "cxESTwoPoints", "mutESLogNormal"],
        "it needs step sizes in `individual.strategy`, which genomes lack. Give from_deap a "
        "cma.Strategy instead",
    ),
    "migRing": 'it acts on several populations. Use strategy="islands"',
    "selWorst": "it picks the worst, and merit is already turned so that higher is better. Use "
    "selBest",
}
# What DEAP's own operators can do without corrupting a genome. Those not listed work on vectors.
STOCK_GENOMES = {
    "cxOnePoint": ("indices", "mask", "vector"),
    "cxTwoPoint": ("indices", "mask", "vector"),
    "cxTwoPoints": ("indices", "mask", "vector"),
    "cxUniform": ("indices", "mask", "vector"),
    "cxMessyOnePoint": ("indices",),
    "cxOrdered": ("permutation",),
    "cxPartialyMatched": ("permutation",),
    "cxUniformPartialyMatched": ("permutation",),
    "mutFlipBit": ("mask",),
    "mutInversion": ("indices", "mask", "vector"),
    "mutShuffleIndexes": ("indices", "mask", "vector"),
    "mutUniformInt": ("indices", "mask", "vector"),
}
# Given the scores as they are, these favour the worse of two costs and fail at zero or below.
WHEELS = (tools.selRoulette, tools.selStochasticUniversalSampling)
# Asked for as many parents as there are individuals, these would return them all.
TRUNCATIONS = (tools.selBest, tools.selNSGA2, tools.selNSGA3, tools.selSPEA2)
LEXICASES = (tools.selLexicase, tools.selEpsilonLexicase, tools.selAutomaticEpsilonLexicase)
CASES = "errors"


def from_deap(
    function: Any,
    /,
    *,
    kind: Literal["selection", "crossover", "mutation"] | None = None,
    genomes: tuple[str, ...] | None = None,
    **arguments: Any,
) -> Any:
    """A DEAP operator, stock or your own, as a component. Runs that use it stay repeatable.

    A selection sees fitness values that are to be maximised, whatever the fitness's direction.
    `selBest`, `selNSGA2`, `selNSGA3` and `selSPEA2` pick the survivors, and other selections the
    parents.

    Parameters
    ----------
    function : callable or object
        The operator, or an object with `generate` and `update`, such as `cma.Strategy`.
    kind : {"selection", "crossover", "mutation"}, optional
        Needed only if neither the name (sel..., cx..., mut...) nor the signature tells it.
    genomes : tuple of str, optional
        The kinds of genome that your own operator suits. By default it suits all.
    **arguments
        They go to the operator.

    Returns
    -------
    Selection, Crossover, Mutation or Strategy

    Examples
    --------
    >>> from_deap(tools.mutFlipBit, indpb=0.1)
    mutFlipBit(indpb=0.1)
    """
    if hasattr(function, "generate") and hasattr(function, "update"):
        if isinstance(function, type) or arguments:
            raise InputError("Give from_deap the strategy as an object, built with its arguments.")
        return DeapStrategy(function)
    if function is tools.selNSGA3WithMemory:
        function, arguments = function(**arguments), {}
    alias = getattr(function, "__name__", type(function).__name__)
    if isinstance(function, partial) and not function.args:  # A Toolbox holds its operators so.
        function, arguments = function.func, function.keywords | arguments
    name = getattr(function, "__name__", "")
    is_stock = getattr(tools, name, None) is function
    if is_stock and name in REFUSED:
        raise InputError(f"{name} cannot serve: {REFUSED[name]}.")
    chosen = kind or _kind_of(function, name if is_stock else alias, arguments)
    if chosen not in KINDS:
        raise unknown("kind of DEAP operator", chosen, KINDS)
    _check_arguments(function, chosen, arguments)
    if genomes is None and is_stock:
        genomes = STOCK_GENOMES.get(name, ("vector",))
    if chosen == "selection":
        return _selection_class(function, arguments)(function, arguments, genomes)
    return (DeapCrossover if chosen == "crossover" else DeapMutation)(function, arguments, genomes)


def _kind_of(function: Callable[..., Any], name: str, arguments: dict[str, Any]) -> str:
    for prefix, kind in (("sel", "selection"), ("cx", "crossover"), ("mut", "mutation")):
        if name.startswith(prefix):
            return kind
    parameters = inspect.signature(function).parameters.values()
    required = [parameter.name for parameter in parameters if parameter.default is parameter.empty]
    unbound = [key for key in required if key not in arguments]
    if len(unbound) == 1:
        return "mutation"
    if len(unbound) == 2 and unbound[1] in ("k", "n", "count"):
        return "selection"
    if len(unbound) == 2:
        return "crossover"
    raise InputError(f"from_deap cannot tell what {name}({', '.join(unbound)}) is: give kind=.")


class Genes(list[Any]):
    """A genome as a true list, which foreign code may rely on, with its `row` in the population.

    An array would not do: DEAP's swaps of slices would corrupt a child in silence.
    """

    def __init__(self, genes: Any = (), fitness: Any = None, row: int = -1) -> None:
        super().__init__(genes)
        self.fitness, self.row = Maximized() if fitness is None else fitness, row


class DeapComponent(FunctionComponent):
    """`arguments` go to the function, and can be set like parameters of the component."""

    arguments: dict[str, Any] = field(default_factory=dict)
    suited: tuple[str, ...] | None = None

    def replace(self, **params: Any) -> Self:
        own = {key: params.pop(key) for key in self.parameter_names() if key in params}
        changed = super().replace(**own)
        changed.arguments = changed.arguments | params
        _check_arguments(changed.function, changed.kind, changed.arguments)
        return changed

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return super().get_params(deep=False) | (self.arguments if deep else {})

    def seeded(self, context: Context) -> Any:
        return seeded_globals(int(context.rng.integers(2**32)))

    def __repr__(self) -> str:
        return f"{self.name}({', '.join(f'{k}={v!r}' for k, v in self.arguments.items())})"


class DeapOperator(DeapComponent, Operator):
    def suits(self, encoding: Encoding) -> bool:
        kind = encoding.genome if encoding.genome in ("indices", "mask") else "vector"
        return self.suited is None or kind in self.suited or encoding.genome in self.suited

    def vary(self, *genomes: Genomes) -> tuple[Any, ...]:
        lists = [Genes((row.astype(int) if row.dtype == bool else row).tolist()) for row in genomes]
        try:
            return tuple(self.function(*lists, **self.arguments))
        except ValueError:
            if min(map(len, genomes)) > 1:
                raise
            return genomes  # DEAP's operators find no place to cut a single gene.


class DeapCrossover(DeapOperator, Crossover):
    def cross_all(
        self, first: Genomes, second: Genomes, context: Context
    ) -> tuple[Genomes, Genomes]:
        encoding = context.encoding
        with self.seeded(context):
            children = map(self.vary, encoding.unstack(first), encoding.unstack(second))
            firsts, seconds = zip(*children, strict=True)
        return encoding.stack(firsts), encoding.stack(seconds)


class DeapMutation(DeapOperator, Mutation):
    def mutate_all(self, genomes: Genomes, context: Context) -> Genomes:
        encoding = context.encoding
        with self.seeded(context):
            return encoding.stack([self.vary(genome)[0] for genome in encoding.unstack(genomes)])


def _check_arguments(function: Callable[..., Any], kind: str, arguments: dict[str, Any]) -> None:
    try:
        inspect.signature(function).bind(*[None] * (1 if kind == "mutation" else 2), **arguments)
    except TypeError as error:
        name = getattr(function, "__name__", function)
        raise InputError(f"{name} cannot be called as a {kind}: {error}.") from None


class ScoreAndSize(base.Fitness):
    weights = (1.0, -1.0)


def _on_two_objectives(population: Population) -> list[Genes]:
    """The individuals that did not fail, with their merit and size as a fitness."""
    merit, sizes = population.merit.tolist(), population.sizes.tolist()
    rows = np.flatnonzero(np.isfinite(population.merit)).tolist()
    return [Genes((), ScoreAndSize((merit[row], sizes[row])), row) for row in rows]


class DeapSelection(DeapComponent, Selection):
    def select(self, merit: FloatArray, count: int, context: Context) -> Any:
        # Some cannot return more than there are, which an odd population asks for.
        rows = np.resize(self.rows(self.individuals(merit, context), count, context), count)
        # Universal sampling returns them in order, which would pair each parent with itself.
        return context.rng.permutation(rows) if self.function in WHEELS else rows

    def individuals(self, merit: FloatArray, context: Context) -> list[Genes]:
        population, genomes = context.population, context.genomes
        assert population is not None and genomes is not None
        values = (population.shares if self.function in WHEELS else merit).tolist()
        genes: Any = (genome.tolist() for genome in context.encoding.unstack(genomes))
        if self.function is tools.selDoubleTournament:  # It takes the length for the size.
            genes = map(range, population.sizes.tolist())
        return [Genes(own, Maximized((values[row],)), row) for row, own in enumerate(genes)]

    def rows(self, individuals: list[Genes], count: int, context: Context) -> list[int]:
        with self.seeded(context):
            return [chosen.row for chosen in self.function(individuals, count, **self.arguments)]


class DeapLexicase(DeapSelection):
    """The cases are the fitness's metric `errors`."""

    def needs(self) -> set[str]:
        return {CASES}

    def individuals(self, merit: FloatArray, context: Context) -> list[Genes]:
        assert context.population is not None
        errors = context.population.metrics[CASES].astype(float)
        if errors.ndim != 2:
            raise InputError(f"{self.name} needs {CASES!r} to be an array, with one for each case.")
        is_sound = np.isfinite(merit) & np.isfinite(errors).all(axis=1)
        cases: Any = type("Cases", (base.Fitness,), {"weights": (-1.0,) * errors.shape[1]})
        rows = np.flatnonzero(is_sound if is_sound.any() else ~is_sound).tolist()
        return [Genes((), cases(np.nan_to_num(errors[row]).tolist()), row) for row in rows]


class DeapCrowdedTournament(DeapSelection):
    """`selTournamentDCD` takes crowding distances, and individuals in fours."""

    def select(self, merit: FloatArray, count: int, context: Context) -> Any:
        assert context.population is not None
        if not (individuals := _on_two_objectives(context.population)):
            return context.rng.integers(len(merit), size=count)
        for front in tools.sortLogNondominated(individuals, len(individuals)):
            tools.emo.assignCrowdingDist(front)
        fours = count + -count % 4
        return self.rows(individuals * -(-fours // len(individuals)), fours, context)[:count]


class DeapTruncation(DeapSelection):
    """As in DEAP's `eaMuPlusLambda`: anyone may be a parent, and the function picks survivors."""

    def select(self, merit: FloatArray, count: int, context: Context) -> Any:
        return np.resize(context.rng.permutation(len(merit)), count)

    def survive(self, candidates: Population, count: int, context: Context) -> IntArray:
        individuals = _on_two_objectives(candidates)
        if self.function is tools.selBest:
            for member in individuals:
                member.fitness = Maximized(member.fitness.values[:1])
        if len(individuals) <= count:
            return np.resize(np.argsort(np.isinf(candidates.merit), kind="stable"), count)
        # NSGA-III divides by zero if all sizes are alike.
        with np.errstate(invalid="ignore", divide="ignore"):
            return np.array(self.rows(individuals, count, context))


class DeapRememberingTruncation(DeapTruncation):
    """`selNSGA3WithMemory`, whose memory belongs to the run."""

    def rows(self, individuals: list[Genes], count: int, context: Context) -> list[int]:
        select = copy.copy(self.function)
        vars(select).update(context.state)
        with self.seeded(context):
            rows = [chosen.row for chosen in select(individuals, count)]
        context.state.update(vars(select))
        return rows


def _selection_class(function: Any, arguments: dict[str, Any]) -> type[DeapSelection]:
    remembers = isinstance(function, tools.selNSGA3WithMemory)
    points: Any = function.ref_points if remembers else arguments.get("ref_points")
    if (remembers or function is tools.selNSGA3) and np.shape(points)[1:] != (2,):
        raise InputError(
            "selNSGA3 sees two objectives, the score and the size, so its ref_points need two "
            "columns, as from tools.uniform_reference_points(2, 12)."
        )
    if remembers:
        return DeapRememberingTruncation
    if function is tools.selTournamentDCD:
        return DeapCrowdedTournament
    if function in LEXICASES:
        return DeapLexicase
    return DeapTruncation if function in TRUNCATIONS else DeapSelection


class DeapStrategy(Strategy):
    """Each run works on a copy of `algorithm`.

    A checkpoint holds no foreign object. It keeps each generation's seed and merits, from which
    the copy is brought up to date.
    """

    algorithm: Any

    @property
    def name(self) -> str:  # type: ignore[override]
        cls = type(self.algorithm)
        return f"{cls.__module__.rpartition('.')[2]}.{cls.__name__}"

    def __repr__(self) -> str:
        return self.name

    def generate(self, context: StrategyContext) -> Any:
        state, space = context.state, context.space
        if "_algorithm" not in state:
            state["_algorithm"] = self._fresh_copy()
            for seed, values in state.setdefault("past", []):
                _tell(state["_algorithm"], _ask(state["_algorithm"], seed), seed, values)
        state["seed"] = int(context.rng.integers(2**31))
        asked = state["_asked"] = _ask(state["_algorithm"], state["seed"])
        genomes = np.array(asked) if len(set(map(len, asked))) == 1 else asked
        takes_columns = context.encoding.genome in ("indices", "mask")
        if not takes_columns or np.asarray(genomes[0]).dtype != float:
            return genomes
        if np.shape(genomes)[1] != space.n_features:
            raise InputError(
                f"The {self.label} makes vectors of {np.shape(genomes)[1]} numbers. Give it one "
                f"for each of the {space.n_features:,} features, or an encoding that reads them."
            )
        # A panel is the columns with the highest positive numbers.
        genomes = np.where(space.allowed, genomes, -np.inf)
        best = np.argsort(-genomes, axis=1)[:, : space.max_size]
        is_in = np.take_along_axis(genomes, best, axis=1) > 0
        is_in[:, : space.min_size] = True
        panels = space.repair(np.where(is_in, best, -1), context.rng)
        return context.encode(panels.columns)

    def update(self, scored: Population, context: StrategyContext) -> None:
        state, merit = context.state, scored.merit
        # Its arithmetic needs finite numbers.
        floor = np.nextafter(merit[np.isfinite(merit)].min(initial=0), -np.inf)
        values = np.column_stack([np.fmax(merit, floor), scored.sizes])
        _tell(state["_algorithm"], state["_asked"], state["seed"], values)
        state["past"].append([state["seed"], values])

    def _fresh_copy(self) -> Any:
        """Parents that it was given have no score on this run's scale, so any child beats them."""
        algorithm = copy.deepcopy(self.algorithm)
        if hasattr(algorithm, "parent"):
            algorithm.parent = Genes(algorithm.parent, Maximized((-np.inf,)))
        if hasattr(algorithm, "parents"):
            algorithm.parents = [
                Genes(genes, ScoreAndSize((-1e9, 1e9))) for genes in algorithm.parents
            ]
        return algorithm


def _ask(algorithm: Any, seed: int) -> list[Any]:
    with seeded_globals(seed):
        return list(algorithm.generate(Genes))


def _tell(algorithm: Any, individuals: list[Any], seed: int, values: Any) -> None:
    has_objectives = hasattr(algorithm, "indicator")  # That is `cma.StrategyMultiObjective`.
    for member, pair in zip(individuals, values.tolist(), strict=True):
        member.fitness = ScoreAndSize(pair) if has_objectives else Maximized(pair[:1])
    with seeded_globals(seed + 1):
        algorithm.update(individuals)
