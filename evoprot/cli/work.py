"""Carrying out a run: search, assess, tell, and write."""

import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn import clone
from sklearn.pipeline import Pipeline

from ..assessment.assess import assess
from ..assessment.auditing import audit
from ..assessment.cohort import Cohort
from ..assessment.folds import outer_folds
from ..assessment.noise import negative_control, noise_region
from ..assessment.positive import positive_class
from ..assessment.result import Assessment
from ..contracts.context import Context
from ..contracts.stopping import StopRule
from ..engine.loop import INTERRUPTED
from ..errors import InputError
from ..hookspecs import hookimpl
from ..parallel import cluster
from ..report.analysis import Analysis, annotations, named_panel
from ..report.run import write_analysis
from ..storage import save
from ..wording import counted
from . import terminal
from .job import Job
from .output import Destination, write_csv

MOST_ROWS = 25


def carry_out(job: Job, destination: Destination, jobs: int, scheduler: str | None = None) -> None:
    terminal.dataset(job.data)
    for note in job.notes:
        terminal.say(note)
    try:
        with cluster(scheduler):
            analysis = _analyse(job, jobs)
        _tell(analysis)
        with terminal.progress("Writing the report"), destination.writing() as folder:
            _write(job, analysis, folder)
    except KeyboardInterrupt:
        raise KeyboardInterrupt("Nothing was written.") from None
    terminal.say()
    terminal.say(destination.receipt())


def _analyse(job: Job, jobs: int) -> Analysis:
    data, seed = job.data, job.search.random_state
    options: dict[str, Any] = job.estimate | {"random_state": seed, "n_jobs": jobs}
    options["batches"] = data.batches if options.pop("leave_one_batch_out") else None

    # What the assessment would refuse, before the search has taken its time.
    cohort = Cohort.of(data.X, data.y, data.groups)
    positive_class(cohort.classes, options.get("positive"))
    outer_folds(cohort, options.get("cv"), seed, options.get("repeats"), options["batches"])

    model = _fit(job, cohort.groups(np.arange(len(data.X))), jobs)
    search = model[-1]
    terminal.heading(f"Panel of {counted(len(search.panel_), 'marker')}")
    if (markers := named_panel(search, data)).shape[1] == 1 and len(markers) <= MOST_ROWS:
        terminal.pairs([(markers.columns[0], ", ".join(markers.iloc[:, 0]))])
    else:
        terminal.table(markers, MOST_ROWS)
    if len(parts := search.model_table_):
        terminal.heading(
            f"{'Clusters' if 'cluster' in parts else 'Model'}, on the training samples"
        )
        terminal.table(parts, MOST_ROWS)

    with terminal.progress("Testing on held-out samples") as tell:
        result = assess(job.pipeline(), data.X, data.y, data.groups, progress=tell, **options)
    with terminal.progress("Auditing the data") as tell:
        findings = audit(data.X, data.y, data.groups, data.batches)
        control = _control(job, options | {"progress": tell})
    source = "Simulated spectra" if job.path is None else Path(job.path).resolve().name
    return Analysis(model, data, result, findings, control, source, list(job.notes))


def _fit(job: Job, groups: Any, jobs: int) -> Pipeline:
    model = clone(job.pipeline()).set_params(search__n_jobs=jobs)
    with terminal.progress("Searching") as tell, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The search was interrupted")
        observer = _Watcher(job.search.settings()["stop"], tell)
        model.fit(job.data.X, job.data.y, search__groups=groups, search__observers=[observer])
    if model[-1].stop_reason_ == INTERRUPTED:  # the estimate would be of another procedure
        raise KeyboardInterrupt
    return model.set_params(search__n_jobs=1)


class _Watcher:
    """Tells a progress bar how much of its budget a search has spent."""

    def __init__(self, stop: StopRule, tell: Callable[[float, float], None]) -> None:
        self.stop, self.tell = stop, tell
        key = "limit" if stop.name == "generations" else "generations__limit"
        self.generations = stop.get_params().get(key) or np.inf

    @hookimpl
    def evoprot_generation_end(self, context: Context) -> None:
        spent = max(
            context.generation / self.generations,
            context.evaluations / (context.evaluations + self.stop.evaluations_left(context)),
            context.seconds / max(context.seconds + self.stop.seconds_left(context), 1e-9),
        )
        if spent:
            self.tell(min(spent, 1), 1)


def _control(job: Job, options: dict[str, Any]) -> Assessment | None:
    """The default search on the noise region, as far as the run's own search left that out."""
    data, low = job.data, getattr(job.steps[0], "low", None) if job.steps else None
    if low is None or data.mz is None:
        return None
    region = noise_region(data.X) & (data.mz < low)
    options = options | {"baselines": False, "permutations": 0}
    if options["batches"] is None:
        options["repeats"] = 1
    return negative_control(data.X, data.y, data.groups, region=region, **options)


def _tell(analysis: Analysis) -> None:
    terminal.heading("Held-out performance, with 95% intervals")
    terminal.pairs(analysis.assessment.describe())
    terminal.heading("Audit")
    terminal.pairs((severity.capitalize(), text) for severity, text in analysis.doubts)
    terminal.say()
    terminal.say(f"{analysis.answer} {analysis.against_baselines}".strip(), "bold")
    if analysis.planted:
        terminal.say(analysis.planted, "bold")


def _write(job: Job, analysis: Analysis, folder: Path) -> None:
    record = job.record(analysis.search)
    record.write(folder / "run.json")
    if job.earlier is not None and job.earlier.outcome != record.outcome:
        warnings.warn(
            "This repeat differs from its run. Other versions, or a rule that stops by the clock, "
            "can cause that.",
            stacklevel=2,
        )
    markers = analysis.search.markers_.drop(columns=["column", "mz"], errors="ignore")
    markers["selection_frequency"] = analysis.frequencies
    table = pd.concat([markers, annotations(analysis.search, analysis.data)], axis=1)
    write_csv(table.reset_index(names="marker", allow_duplicates=True), folder / "panel.csv")
    try:
        save(analysis.model, folder / "model.json")
    except InputError as error:
        note = f"There is no model.json. {error}"
        analysis.notes.append(note)
        warnings.warn(note, stacklevel=2)
    write_analysis(folder / "report.html", analysis)
