"""A study's results for other programs: LaTeX, and IOHanalyzer."""

import io
import json
import re
import zipfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from ...core.files import PathLike, require_writable, write_whole
from ...core.wording import printable

IOH_VERSION = "0.4.2"  # of IOHexperimenter, whose layout this is
LATEX = str.maketrans(
    {sign: f"\\{sign}" for sign in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "*": "{*}"}
    | {"`": r"\textasciigrave{}", "'": r"\textquotesingle{}", '"': r"\textquotedbl{}"}
)


def latex(table: pd.DataFrame, n_names: int) -> str:
    """A table of text for booktabs. Its first `n_names` columns are set flush left."""

    def escaped(text: Any) -> str:
        return re.sub("-(?=-)", "-{}", printable(text).translate(LATEX))  # two would be a dash

    layout = "l" * n_names + "r" * (table.shape[1] - n_names)
    return str(
        table.map(escaped).rename(columns=escaped).to_latex(index=False, column_format=layout)
    )


def write_iohanalyzer(path: PathLike, runs: pd.DataFrame, maximize: Mapping[str, bool]) -> None:
    """A zip file if `path` ends so, or else a folder."""
    path, files = Path(path).expanduser(), dict(_ioh_files(runs, maximize))
    is_zip = path.suffix.lower() == ".zip"
    require_writable(path.parent if is_zip else path, "The runs")
    if is_zip:
        with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
            for name, text in files.items():
                archive.writestr(name, text)
        contents = {path: buffer.getvalue()}
    else:
        contents = {path / name: text.encode() for name, text in files.items()}
    for file, content in contents.items():
        file.parent.mkdir(parents=True, exist_ok=True)
        write_whole(file, content)
    for stale in set(path.glob("variant_*/**/IOHprofiler_f*")) - contents.keys():
        stale.unlink()  # or an earlier, larger study would pass for part of this one


def _ioh_files(runs: pd.DataFrame, maximize: Mapping[str, bool]) -> Iterator[tuple[str, str]]:
    """A data set under a fitness is a function, and a split an instance. No name enters a path."""
    variants = runs.variant.unique().tolist()
    functions = runs.groupby(["dataset", "fitness"], sort=False)
    for number, ((dataset, fitness), of_function) in enumerate(functions, 1):
        dimension = int(of_function.n_features.max())
        for variant, part in of_function.groupby("variant", sort=False):
            folder = f"variant_{variants.index(variant) + 1}"
            data = f"data_f{number}/IOHprofiler_f{number}_DIM{dimension}.dat"
            lines, described = [], []
            for run in part.itertuples():
                points = [(int(at), best) for at, _, best in run.steps.tolist()]
                final, first_mean = points[-1][1], float(run.log["mean"][0])
                best = {"evals": next(at for at, y in points if y == final), "y": final, "x": []}
                described.append({"instance": run.split + 1, "evals": points[-1][0], "best": best})
                # Readers know a new run by evaluation 1, but a generation is scored as a whole.
                start = [(1, first_mean)] if points[0][0] > 1 else []
                lines += ["evaluations raw_y", *(f"{at} {y!r}" for at, y in start + points)]
            about = {
                "version": IOH_VERSION,
                "suite": "evoprot",
                "function_id": number,
                "function_name": dataset if len(maximize) == 1 else f"{dataset}, {fitness}",
                "maximization": maximize[fitness],
                "algorithm": {"name": variant, "info": fitness},
                "attributes": ["evaluations", "raw_y"],
                "scenarios": [{"dimension": dimension, "path": data, "runs": described}],
            }
            yield f"{folder}/IOHprofiler_f{number}.json", json.dumps(about)
            yield f"{folder}/{data}", "\n".join(lines) + "\n"
