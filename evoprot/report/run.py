"""The report of a run."""

import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup
from matplotlib.figure import Figure

from .. import plots
from ..core.dataset import Dataset
from ..core.errors import InputError
from ..core.features import Features
from ..core.files import PathLike
from ..core.wording import printable
from ..evaluation.analysis.repeating import record_of
from ..evaluation.analysis.result import Analysis, annotations
from ..evaluation.assessment.result import Assessment
from ..evaluation.auditing import audit
from ..plots.markers import CLASS_WIDTH
from ..plots.search import has_clusters
from ..plots.style import longest_line, wrapped
from ..search.saving import save
from .assay import assay_sheet
from .methods import methods
from .output import RUN_FILES, Destination, write_csv, write_estimates
from .page import drawing, outcome_pictures, picture, svg, write_page
from .reporting import reporting

MOST_CARDS = 24
MOST_ROWS = 50
MOST_STAND_INS = 6


def write_results(folder: PathLike, analysis: Analysis, overwrite: bool = False) -> None:
    """Write what `evoprot run` writes: the report, the model, and tables of all they hold."""
    with Destination(Path(folder), RUN_FILES, overwrite) as destination:
        publish(destination, analysis)


def publish(destination: Destination, analysis: Analysis) -> None:
    markers = analysis.search.markers_.drop(columns=["column", "mz"], errors="ignore")
    markers["selection_frequency"] = analysis.frequencies
    if analysis.qc_variation is not None:
        markers["qc_cv"] = analysis.qc_variation
    table = pd.concat([markers, annotations(analysis.search, analysis.data)], axis=1)
    writers: dict[str, Callable[[Path], None]] = {
        "run.json": lambda path: record_of(analysis).write(path),
        "model.json": partial(save, analysis.model),
    }
    with destination.writing() as folder:
        write_csv(table.reset_index(names="marker", allow_duplicates=True), folder / "panel.csv")
        write_estimates(analysis.assessment, folder)
        write_csv(
            assay_sheet(analysis.model, annotations(analysis.search, analysis.data)),
            folder / "assay.csv",
        )
        for name, write in writers.items():
            try:
                write(folder / name)
            except InputError as error:
                analysis.notes.append(note := f"There is no {name}. {error}")
                warnings.warn(note, stacklevel=2)
        write_analysis(folder / "report.html", analysis)


def write_report(path: PathLike, model: Any, data: Dataset, assessment: Assessment) -> None:
    """Write the HTML report of a search or Pipeline that was fitted and assessed on `data`."""
    findings = audit(data)
    write_analysis(path, Analysis(model, data, assessment, findings))


def write_analysis(path: PathLike, analysis: Analysis) -> None:
    result = analysis.assessment
    with drawing():
        pictures = _marker_pictures(analysis) | _result_pictures(analysis)
    write_page(
        path,
        "run.html",
        analysis=analysis,
        result=result,
        search=analysis.search,
        pictures=pictures,
        stand_ins=_stand_ins(analysis),
        methods=[*methods(analysis), *reporting(analysis)],
        most_rows=MOST_ROWS,
    )


def _result_pictures(analysis: Analysis) -> dict[str, Any]:
    result, search = analysis.assessment, analysis.search
    height = 0.75 + 0.3 * (len(result.baselines) + 1)
    pictures = {
        "baselines": picture(plots.baselines, result, size=(4.6, height), ylabel=""),
        **outcome_pictures(result),
        "convergence": picture(plots.convergence, search),
    }
    if len(result.by_size):
        pictures["size"] = picture(plots.error_by_size, result)
    if result.stability is not None:
        pictures["frequency"] = picture(plots.selection_frequency, result)
    if has_clusters(search):
        pictures["clusters"] = picture(plots.clusters, search)
    return pictures


def _marker_pictures(analysis: Analysis) -> dict[str, Any]:
    search, y = analysis.search, analysis.strata
    (spectra, values), names = analysis.prepared, search.markers_.index
    if search.mz_ is None or not Features.of(spectra).is_profile:
        spectra = None
    is_point = (
        np.zeros(len(names), bool)
        if spectra is None
        else ~np.isnan(search.markers_["mz"].to_numpy())
    )
    shown = analysis.panel.iloc[:MOST_CARDS, 0].items()
    cards = [
        (label, _card(spectra if is_point[row] else None, values, y, names[row]))
        for row, label in shown
    ]
    if spectra is None:
        return {"cards": cards}
    return {
        "cards": cards,
        "spectra": picture(plots.spectra, spectra, y, names[is_point], size=(9.5, 3.3)),
    }


def _card(spectra: pd.DataFrame | None, values: pd.DataFrame, y: pd.Series, name: str) -> Markup:
    """One marker. Its margins are set by hand, which takes half the time of a fitted layout."""
    labels = y.unique()
    width, height = 3.0 if spectra is None else 4.6, max(1.55, 0.5 + 0.3 * len(labels))
    figure = Figure((width, height))

    def between(left: float, right: float) -> Any:
        box = left / width, 0.42 / height, (right - left) / width, 1 - 0.48 / height
        return figure.add_axes(box)

    names_room = 0.12 + 0.068 * longest_line(wrapped(label, CLASS_WIDTH) for label in labels)
    start = 0.0
    if spectra is not None:
        start = 2.6 - names_room / 2
        plots.close_up(spectra, y, name, between(0.55, start - 0.1))
    plots.marker_values(values, y, name, between(start + names_room, width - 0.15)).set_ylabel("")
    return svg(figure, f"The values of {printable(name)} by class")


def _stand_ins(analysis: Analysis) -> pd.DataFrame:
    """Those that the fitness offers, or else the marker's likes among the folds' choices."""
    search, stability = analysis.search, analysis.assessment.stability
    features = analysis.predictor.features
    found = [features.readable(column for column, _ in offers) for offers in search.stand_ins_]
    if not any(found) and stability is not None:
        clusters, markers = stability.features["cluster"], search.markers_.index
        others = clusters.drop(markers, errors="ignore")
        alike = (Features.named(others.index[others == clusters.get(name)]) for name in markers)
        found = [one.readable(range(one.count)) for one in alike]
    rows = [
        (label, found[row][:MOST_STAND_INS])
        for row, label in analysis.panel.iloc[:MOST_ROWS, 0].items()
        if found[row]
    ]
    return pd.DataFrame(rows, columns=[analysis.panel.columns[0], "stand-ins"])
