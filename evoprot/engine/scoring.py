"""Scoring a generation: in batches on threads, or one panel at a time in worker processes."""

import hashlib
import math
import time
from collections import OrderedDict
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import takewhile
from typing import Any

import numpy as np
from joblib import Parallel, delayed, parallel_config

from ..contracts.blame import failure
from ..contracts.fitness import Fitness, PanelContext, TrainingData
from ..contracts.panels import Panels
from ..core.arrays import IntArray, read_only
from ..core.errors import PluginError, listing
from ..core.process_state import seeded_globals

Scores = dict[str, Any]  # "score" and each metric: one value, or an array of them

CACHED_PANELS = 50_000
SECONDS_PER_BATCH = 0.1  # how soon a time limit or Ctrl-C takes effect
SECONDS_WORTH_A_THREAD = 2e-4


class Evaluator(ExitStack):
    """Scores panels in order. As a context manager it owns its threads or workers."""

    def __init__(self, fitness: Fitness, data: TrainingData, prepared: Any, n_jobs: int) -> None:
        super().__init__()
        self.fitness, self.data, self.prepared, self.n_jobs = fitness, data, prepared, n_jobs
        self.interrupted = False

    def __call__(self, panels: Panels, deadline: float = math.inf) -> Scores:
        """The scores of at least one panel: of all, unless the deadline or Ctrl-C comes first."""
        parts: list[Scores] = []
        try:
            for part in self.parts(panels, deadline):
                parts.append(part)
        except KeyboardInterrupt:
            if not parts:
                raise
            self.interrupted = True
        scores = _joined(parts)
        scores["score"] = np.where(np.isfinite(scores["score"]), scores["score"], np.nan)
        return scores

    def parts(self, panels: Panels, deadline: float) -> Iterator[Scores]:
        raise NotImplementedError


def evaluator(fitness: Fitness, data: TrainingData, prepared: Any, n_jobs: int) -> Evaluator:
    kind = _InBatches if fitness.overrides(Fitness, "score_all") else _OneByOne
    return kind(fitness, data, prepared, n_jobs)


class _InBatches(Evaluator):
    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self._threads = self.enter_context(ThreadPoolExecutor(max(self.n_jobs - 1, 1)))
        self._seconds_each = SECONDS_PER_BATCH / self.n_jobs

    def parts(self, panels: Panels, deadline: float) -> Iterator[Scores]:
        done = 0
        while done < len(panels) and (not done or time.perf_counter() < deadline):
            count = max(self.n_jobs, int(SECONDS_PER_BATCH / self._seconds_each))
            batch, start = panels.take(slice(done, done + count)), time.perf_counter()
            yield self._on_threads(batch)
            self._seconds_each = max(time.perf_counter() - start, 1e-6) / len(batch)
            done += len(batch)

    def _on_threads(self, panels: Panels) -> Scores:
        threads = min(self.n_jobs, len(panels))
        if threads == 1 or self._seconds_each * len(panels) < SECONDS_WORTH_A_THREAD:
            return self._score(panels)
        edges = [len(panels) * i // threads for i in range(threads + 1)]
        own, *shares = (panels.take(slice(*edges[i : i + 2])) for i in range(threads))
        futures = [self._threads.submit(self._score, share) for share in shares]
        return _joined([self._score(own), *(future.result() for future in futures)])

    def _score(self, panels: Panels) -> Scores:
        try:
            answer = self.fitness.score_all(panels, self.prepared)
            return _checked(self.fitness, answer, len(panels))
        except Exception as error:
            if len(panels) == 1:
                raise _failure_on(self.fitness, error, panels[0], self.data) from error
            for row in range(len(panels)):  # find the panel to name
                self._score(panels.take(slice(row, row + 1)))
            raise failure(self.fitness, error) from error


class _OneByOne(Evaluator):
    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self._cache: OrderedDict[bytes, Scores] = OrderedDict()
        self._workers: Parallel | None = None

    def parts(self, panels: Panels, deadline: float) -> Iterator[Scores]:
        keys = [hashlib.blake2b(panel.tobytes(), digest_size=16).digest() for panel in panels]
        known = {key: self._cache[key] for key in keys if key in self._cache}
        new = {key: panel for key, panel in zip(keys, panels, strict=True) if key not in known}
        fresh = self._score_each(list(new.values()), deadline)
        for key in keys:
            if key not in known:
                if (scores := next(fresh, None)) is None:
                    return
                known[key] = self._cache[key] = scores
                if len(self._cache) > CACHED_PANELS:
                    self._cache.popitem(last=False)
            yield known[key]
        next(fresh, None)  # lets joblib see that the round is over

    def _score_each(self, panels: list[IntArray], deadline: float) -> Iterator[Scores]:
        in_time = takewhile(lambda one: one is panels[0] or time.perf_counter() < deadline, panels)
        jobs = (delayed(score_one)(self.fitness, self.data, self.prepared, one) for one in in_time)
        if self.n_jobs == 1 or not panels:
            return (function(*args) for function, args, _ in jobs)
        if self._workers is None:
            # Under a time limit, hand out no work in advance.
            eager = {} if math.isinf(deadline) else {"batch_size": 1, "pre_dispatch": "n_jobs"}
            with parallel_config("loky", inner_max_num_threads=1):
                workers = Parallel(self.n_jobs, return_as="generator", **eager)
            self._workers = self.enter_context(workers)
        results: Iterator[Scores] = self._workers(jobs)
        return results


def score_one(fitness: Fitness, data: TrainingData, prepared: Any, panel: IntArray) -> Scores:
    """One panel's scores as arrays of length 1, the same in any process and order."""
    context = PanelContext(read_only(panel), data, prepared)
    try:
        with seeded_globals(context.seed):
            answer = fitness.score(data.X[:, panel], data.y, context)
        named = answer if isinstance(answer, Mapping) else {"score": answer}
        return _checked(fitness, {name: as_row(one) for name, one in named.items()}, 1)
    except Exception as error:
        raise _failure_on(fitness, error, panel, data) from error


def as_row(value: Any) -> Any:
    """One panel's number, or its array of them, as the values of a batch of one."""
    return np.ravel(value) if np.size(value) == 1 else np.asarray(value)[None]


def _checked(fitness: Fitness, answer: Mapping[str, Any], count: int) -> Scores:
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


def _failure_on(
    fitness: Fitness, error: Exception, panel: IntArray, data: TrainingData
) -> PluginError:
    where = f" on the panel {panel[:40].tolist()}" + ("..." if len(panel) > 40 else "")
    if data.names is not None:
        where += f" ({listing([data.names[column] for column in panel], most=20)})"
    return failure(fitness, error, where)
