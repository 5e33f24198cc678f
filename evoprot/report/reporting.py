"""What TRIPOD+AI asks to be told of an analysis, beyond its data, search and estimate."""

import numpy as np
import pandas as pd

from ..core.wording import counted
from ..evaluation.analysis.result import Analysis


def reporting(analysis: Analysis) -> list[str]:
    result, predictor = analysis.assessment, analysis.predictor
    missing = np.isnan(analysis.prepared[1].to_numpy()).mean()
    gaps = "No value of a marker was missing."
    if missing:
        gaps = (
            f"Of the markers' values {missing:.1%} were missing. No sample was dropped for that: "
            f"the model {predictor.model.name} scores a gap by a rule that it learns in training."
        )
    left_out = [part for part in analysis.data.set_aside if part.what == "sample"]
    samples = (
        f"Set aside: {'; '.join(map(str, left_out))}." if left_out else "Every sample was used."
    )
    sizes = pd.crosstab(
        result.predictions["subject"], analysis.strata.to_numpy()[result.predictions["row"]]
    )
    fewest = counted(int((sizes > 0).sum().min()), "subject")
    rule = " ".join(f"{heading}: {text}." for heading, text in predictor.outcome.rule())
    return [
        f"{samples} The size of the study was not planned by this analysis: its smallest group "
        f"had {fewest}, for {counted(analysis.n_candidates, 'candidate')}. {gaps} "
        "Nothing was resampled to balance the groups.",
        f"The full model is in model.json, and assay.csv gives what a laboratory needs of it. "
        f"{rule} A sample unlike the training data gets no call, as did "
        f"{len(result.no_calls) / len(result.predictions):.1%} of the held-out ones; the estimates "
        "count the model's answer for those too. Calibration was judged on the held-out "
        "predictions, and the model was not updated afterwards. Performance in subgroups, and so "
        "fairness, was not assessed. Still to be reported by the authors: the setting, dates and "
        "eligibility of the subjects, how the outcome was established, and any blinding.",
    ]
