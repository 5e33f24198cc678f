"""Scoring a generation: in batches on threads, or one panel at a time in worker processes."""

import math
import time
from collections import OrderedDict
from collections.abc import Generator, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from itertools import chain, starmap, takewhile
from typing import Any

import numpy as np
from joblib import Parallel, delayed, parallel_config

from ..utils.arrays import IntArray, read_only
from ..utils.errors import PluginError, listing
from ..utils.process_state import borrowed_globals, claiming_workers, seed_globals
from .component import failure
from .fitness import BaseFitness, Data, PanelContext, panel_seed
from .parameter_table import digests, row_of
from .setups import USUAL, Draw, Setup, Setups
from .space import Panels
from .tuning import Tuning

Scores = dict[str, Any]  # The "score" and each metric, with a row for each panel.
PanelScores = dict[str, Any]  # The same for a single panel.
Job = tuple[Setup, int, IntArray, Mapping[str, Any]]  # The number is the key of the columns alone.

NUMBERS = (float, int, np.floating, np.integer)  # Such an answer needs no further check.
CACHED_PANELS = 50_000  # The scores of so many panels take a few tens of megabytes.
SECONDS_PER_BATCH = 0.1  # This is how soon a time limit or Ctrl-C takes effect.
SECONDS_WORTH_A_THREAD = 2e-4  # Handing over less work than this costs more than it saves.


class Evaluator(ExitStack):
    """Scores panels in order. Its threads or worker processes last until it is closed.

    Several threads may call it at once if each gives it a single panel, which needs no workers.
    """

    def __init__(self, setups: Setups, n_jobs: int) -> None:
        super().__init__()
        self.setups, self.n_jobs = setups, n_jobs
        self.fitness, self.data, self.prepared = setups.usual
        self.interrupted = False
        self._workers: Any = None

    def _keep(self, workers: Any) -> None:
        self._workers = self.enter_context(workers)
        self.callback(setattr, self, "_workers", None)

    def __call__(self, panels: Panels, deadline: float = math.inf, draw: Draw = USUAL) -> Scores:
        """The scores of at least one panel: of all, unless the deadline or Ctrl-C comes first."""
        parts: list[Scores] = []
        try:
            for part in self.parts(panels, deadline, draw):
                parts.append(part)
        except KeyboardInterrupt:
            if not parts:
                raise
            self.interrupted = True
        scores = _joined(parts)
        scores["score"] = np.where(np.isfinite(scores["score"]), scores["score"], np.nan)
        return scores

    def parts(self, panels: Panels, deadline: float, draw: Draw) -> Iterator[Scores]:
        """Yield the scores of consecutive panels, until all are scored or time is up."""
        raise NotImplementedError


def evaluator(
    fitness: BaseFitness, data: Data, prepared: Any, n_jobs: int, tuning: Tuning | None = None
) -> Evaluator:
    """The evaluator that suits a fitness: for whole batches if it has a `score_all`."""
    kind = _InBatches if fitness.overrides(BaseFitness, "score_all") else _OneByOne
    return kind(Setups(Setup(fitness, data, prepared), tuning or Tuning()), n_jobs)


class _InBatches(Evaluator):
    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self._seconds_each = SECONDS_PER_BATCH / self.n_jobs

    def parts(self, panels: Panels, deadline: float, draw: Draw) -> Iterator[Scores]:
        done = 0
        while done < len(panels) and (not done or time.perf_counter() < deadline):
            count = max(self.n_jobs, int(SECONDS_PER_BATCH / self._seconds_each))
            batch, start = panels.take(slice(done, done + count)), time.perf_counter()
            yield self._on_threads(batch, draw)
            self._seconds_each = max(time.perf_counter() - start, 1e-6) / len(batch)
            done += len(batch)

    def _on_threads(self, panels: Panels, draw: Draw) -> Scores:
        threads = min(self.n_jobs, len(panels))
        if threads == 1 or self._seconds_each * len(panels) < SECONDS_WORTH_A_THREAD:
            return self._by_setup(panels, draw)
        edges = [len(panels) * i // threads for i in range(threads + 1)]
        own, *shares = (panels.take(slice(*edges[i : i + 2])) for i in range(threads))
        if self._workers is None:
            self._keep(ThreadPoolExecutor(self.n_jobs - 1))
        futures = [self._workers.submit(self._by_setup, share, draw) for share in shares]
        return _joined([self._by_setup(own, draw), *(future.result() for future in futures)])

    def _by_setup(self, panels: Panels, draw: Draw) -> Scores:
        """Score together the panels that have the same values from `param_distributions`."""
        if not (tuned := {name: panels.parameters[name] for name in self.setups.tuning.choices}):
            return self._score(panels, self.setups({}, draw))
        order = np.argsort(keys := digests(tuned), kind="stable")
        groups = np.split(order, np.unique(keys[order], return_index=True)[1][1:])
        scores = _joined(
            [
                self._score(panels.take(rows), self.setups(row_of(tuned, rows[0]), draw))
                for rows in groups
            ]
        )
        return {name: values[np.argsort(order)] for name, values in scores.items()}

    def _score(self, panels: Panels, setup: Setup) -> Scores:
        try:
            answer = setup.fitness.score_all(panels, setup.prepared)
            return _checked(self.fitness, answer, len(panels))
        except Exception as error:
            if len(panels) == 1:
                raise _failure_on(self.fitness, error, panels[0], self.data) from error
            for row in range(len(panels)):  # Find the panel that the error should name.
                self._score(panels.take(slice(row, row + 1)), setup)
            raise failure(self.fitness, error) from error


class _OneByOne(Evaluator):
    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self._cache: OrderedDict[int, PanelScores] = OrderedDict()

    def parts(self, panels: Panels, deadline: float, draw: Draw) -> Iterator[Scores]:
        keys = panels.keys().tolist()
        if draw != USUAL:
            keys = [key ^ hash(draw) for key in keys]
        known = {key: cached for key in keys if (cached := self._cache.get(key))}
        new = {key: row for row, key in enumerate(keys) if key not in known}
        jobs = self._jobs(panels, new.values(), draw)
        try:
            with closing(self._score_each(jobs, len(new), deadline)) as fresh:
                # With `fresh` first, it is run to its end, so joblib sees that the round is over.
                for scores, key in zip(fresh, new, strict=False):
                    known[key] = self._cache[key] = scores
                    if len(self._cache) > CACHED_PANELS:
                        self._cache.popitem(last=False)
        except KeyboardInterrupt:
            if keys[0] not in known:
                raise
            self.interrupted = True
        done = [known[key] for key in takewhile(known.__contains__, keys)]
        yield {name: np.array([scores[name] for scores in done]) for name in done[0]}

    def _jobs(self, panels: Panels, rows: Iterable[int], draw: Draw) -> Iterator[Job]:
        """All parameters of a panel get the same seed, so that they compare under equal luck."""
        columns, sizes, table = read_only(panels.columns), panels.sizes.tolist(), panels.parameters
        keys = panels.column_keys().tolist()
        setup, parameters = None if table else self.setups({}, draw), dict[str, Any]()
        for row in rows:
            if setup is None or table:
                labels = row_of(table, row)
                setup, parameters = self.setups(labels, draw), self.setups.tuning.resolved(labels)
            yield setup, keys[row], columns[row, : sizes[row]], parameters

    def _score_each(
        self, jobs: Iterator[Job], count: int, deadline: float
    ) -> Generator[PanelScores]:
        """Score the first panel, and the others while there is time."""
        if self.n_jobs > 1 and count > 1 and self._has_workers(deadline):
            later = takewhile(lambda _: time.perf_counter() < deadline, jobs)
            yield from self._workers(starmap(delayed(_score_in_worker), chain([next(jobs)], later)))
            return
        for first in jobs:
            # Borrowing takes longer than a quick fitness does, so one loan serves a whole batch.
            with borrowed_globals():
                batch_end = min(time.perf_counter() + SECONDS_PER_BATCH, deadline)
                for job in chain([first], jobs):
                    yield _score_seeded(*job)
                    if time.perf_counter() >= batch_end:
                        break
            if time.perf_counter() >= deadline:
                return

    def _has_workers(self, deadline: float) -> bool:
        """Start the worker processes, unless they run already or another thread has them."""
        with ExitStack() as claim:
            if self._workers is None and claim.enter_context(claiming_workers()):
                self.push(claim.pop_all())
                # Under a time limit, no work is handed out in advance.
                lazy = {} if math.isinf(deadline) else {"batch_size": 1, "pre_dispatch": "n_jobs"}
                with parallel_config("loky", inner_max_num_threads=1):
                    self._keep(Parallel(self.n_jobs, return_as="generator", **lazy))
        return self._workers is not None


def _score_in_worker(
    setup: Setup, key: int, panel: IntArray, parameters: Mapping[str, Any]
) -> PanelScores:
    with borrowed_globals():
        return _score_seeded(setup, key, read_only(panel), parameters)


def _score_seeded(
    setup: Setup, key: int, panel: IntArray, parameters: Mapping[str, Any]
) -> PanelScores:
    """One panel's scores, the same in any process and order. It seeds the global generators."""
    fitness, data, prepared = setup
    context = PanelContext(panel, data, prepared, parameters)
    seed_globals(panel_seed(data.seed, key))
    try:
        answer = fitness.score(data.X[:, panel], data.y, context)
        if isinstance(answer, NUMBERS) and not fitness.metrics:
            return {"score": float(answer)}
        named = answer if isinstance(answer, Mapping) else {"score": answer}
        scores = _checked(fitness, {name: as_row(value) for name, value in named.items()}, 1)
        return {name: values[0] for name, values in scores.items()}
    except Exception as error:
        raise _failure_on(fitness, error, panel, data) from error


def as_row(value: Any) -> Any:
    """One panel's number, or its array of them, as the values of a batch of one."""
    return np.ravel(value) if np.size(value) == 1 else np.asarray(value)[None]


def _checked(fitness: BaseFitness, answer: Mapping[str, Any], count: int) -> Scores:
    expected = ("score", *fitness.metrics)
    if not isinstance(answer, Mapping) or answer.keys() != set(expected):
        given = list(answer) if isinstance(answer, Mapping) else type(answer).__name__
        raise ValueError(f"by its `metrics` it must return {list(expected)}, not {given}")
    scores = {name: np.asarray(answer[name]) for name in expected}
    for name, values in scores.items():
        shape = values.shape if name == "score" else values.shape[:1]
        if shape != (count,) or values.dtype.kind not in "biuf":
            what = "one number" if name == "score" else "one number or array"
            raise ValueError(f"{name!r} must be {what} for each panel, not {values!r:.80}")
    scores["score"] = scores["score"].astype(float, copy=False)
    return scores


def _joined(parts: list[Scores]) -> Scores:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def _failure_on(fitness: BaseFitness, error: Exception, panel: IntArray, data: Data) -> PluginError:
    where = f" on the panel {panel[:40].tolist()}" + ("..." if len(panel) > 40 else "")
    if data.names is not None:
        where += f" ({listing([data.names[column] for column in panel], most=20)})"
    return failure(fitness, error, where)
