"""The report of a run."""

import warnings
from collections.abc import Callable, Collection
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup

from ..charts import performance as held_out
from ..charts.panel import close_up, clusters, convergence, has_clusters, marker_values, spectra
from ..charts.paper import blocks
from ..charts.shapes import marker_curve, pair_table, shaped_markers
from ..data.dataset import Dataset
from ..data.features import Features
from ..evaluation.analysis_result import Analysis, marker_annotations
from ..evaluation.assessment import Assessment
from ..evaluation.audit import audit
from ..evaluation.repeating import record_of
from ..search.base import BaseSearch
from ..search.saving import save
from ..utils.errors import InputError
from ..utils.files import PathLike
from ..utils.wording import printable
from .assay import assay_sheet
from .methods import methods
from .output import RUN_FILES, Destination, write_csv, write_estimates
from .page import HALF, THIRD, WIDE, outcome_pictures, picture, subgroup_rows, write_page
from .svg import svg

# These keep the page of a large panel short and quick to draw. panel.csv has every marker.
MOST_CARDS, MOST_ROWS, MOST_STAND_INS = 24, 50, 6


def write_results(folder: PathLike, analysis: Analysis, overwrite: bool = False) -> None:
    """Write the files of `evoprot run`: the report, the model, and their tables.

    Parameters
    ----------
    folder
        Where to write them. It is made if need be.
    analysis
        What `evoprot.analyse` returned.
    overwrite
        Whether to replace earlier results in the folder, which are otherwise an error.
    """
    with Destination(Path(folder), RUN_FILES, overwrite) as destination:
        publish(destination, analysis)


def publish(destination: Destination, analysis: Analysis) -> None:
    """Write all files of a run to a folder that is already claimed."""
    markers = analysis.search.markers_.drop(columns=["column", "mz"], errors="ignore")
    markers["selection_frequency"] = analysis.frequencies
    if analysis.qc_variation is not None:
        markers["qc_cv"] = analysis.qc_variation
    known = marker_annotations(analysis.search, analysis.data)
    table = pd.concat([markers, known], axis=1)
    writers: dict[str, Callable[[Path], None]] = {
        "run.json": lambda path: record_of(analysis).write(path),
        "model.json": partial(save, analysis.model),
    }
    with destination.writing() as folder:
        write_csv(table.reset_index(names="marker", allow_duplicates=True), folder / "panel.csv")
        write_estimates(analysis.assessment, folder)
        if len(analysis.by_block):
            write_csv(analysis.by_block.reset_index(), folder / "blocks.csv")
        write_csv(assay_sheet(analysis.model, known), folder / "assay.csv")
        for name, write in writers.items():
            try:
                write(folder / name)
            except InputError as error:
                analysis.notes.append(note := f"There is no {name}. {error}")
                warnings.warn(note, stacklevel=2)
        write_analysis(folder / "report.html", analysis, [file.name for file in folder.iterdir()])


def write_report(path: PathLike, model: Any, data: Dataset, assessment: Assessment) -> None:
    """Write the HTML report of a model that you fitted and assessed yourself.

    Parameters
    ----------
    path
        The file to write.
    model
        A fitted search, or a Pipeline that ends in one.
    data
        The `Dataset` on which it was fitted. The report includes an audit of it.
    assessment
        What `evoprot.assess` returned for the same model and data.
    """
    write_analysis(path, Analysis(model, data, assessment, audit(data)))


def write_analysis(path: PathLike, analysis: Analysis, files: Collection[str] = ()) -> None:
    """Write the report of a run, which may refer to the `files` that lie beside it."""
    result, shown = analysis.assessment, analysis.panel.iloc[:MOST_CARDS, 0].to_dict()
    pictures = model_pictures(analysis.search, *analysis.prepared, analysis.strata, shown)
    if len(analysis.by_block):
        pictures["blocks"] = picture(blocks, analysis, width=WIDE)
    write_page(
        path,
        "run.html",
        analysis=analysis,
        result=result,
        search=analysis.search,
        pictures=pictures | assessment_pictures(result),
        subgroup_rows=subgroup_rows(result),
        stand_ins=_stand_ins(analysis),
        methods=methods(analysis),
        files=files,
        most_rows=MOST_ROWS,
    )


def assessment_pictures(result: Assessment) -> dict[str, Markup]:
    pictures = {"baselines": picture(held_out.baselines, result), **outcome_pictures(result)}
    if len(result.by_size):
        pictures["size"] = picture(held_out.error_by_size, result)
    if result.stability is not None:
        pictures["frequency"] = picture(held_out.selection_frequency, result)
    return pictures


def model_pictures(
    search: BaseSearch, X: Any, values: pd.DataFrame, y: pd.Series, shown: dict[Any, str]
) -> dict[str, Any]:
    """Draw the fitted model. `shown` labels the markers that get a card, by their position."""
    pictures: dict[str, Any] = {"convergence": picture(convergence, search), "cards": []}
    if has_clusters(search):
        pictures["clusters"] = picture(clusters, search)
    pictures["shapes"] = [
        picture(marker_curve if len(markers) == 1 else pair_table, search, *markers, width=THIRD)
        for markers in shaped_markers(search)[-MOST_CARDS:]
    ]
    names = values.columns
    mz = np.full(len(names), np.nan) if search.mz_ is None else search.mz_[search.panel_]
    is_point = ~np.isnan(mz)
    if is_profile := search.mz_ is not None and (features := Features.of(X)).is_profile:
        X = features.label(X.copy(deep=False))  # so that no plot parses the m/z values again
        pictures["spectra"] = picture(spectra, X, y, names[is_point], width=WIDE)
    height = max(112, 36 + 22 * y.nunique())
    for position, label in shown.items():
        charts = [close_up(X, y, names[position])] if is_profile and is_point[position] else []
        charts.append(marker_values(values, y, names[position]))
        charts[-1].y.label = ""
        about = f"The values of {printable(names[position])}"
        card = svg(charts, HALF if is_profile else THIRD, height, about)
        pictures["cards"].append((f"m/z {label}" if is_point[position] else label, Markup(card)))
    return pictures


def _stand_ins(analysis: Analysis) -> pd.DataFrame:
    """List each marker's stand-ins: the fitness's, or else similar choices of the folds."""
    search, stability = analysis.search, analysis.assessment.stability
    features = analysis.predictor.features
    found = [features.readable(column for column, _ in offers) for offers in search.stand_ins_]
    if not any(found) and stability is not None:
        cluster, markers = stability.features["cluster"], search.markers_.index
        others = cluster.drop(markers, errors="ignore")
        alike = (Features.named(others.index[others == cluster.get(name)]) for name in markers)
        found = [similar.readable(range(similar.count)) for similar in alike]
    rows = [
        (label, found[row][:MOST_STAND_INS])
        for row, label in analysis.panel.iloc[:MOST_ROWS, 0].items()
        if found[row]
    ]
    return pd.DataFrame(rows, columns=[analysis.panel.columns[0], "stand-ins"])
