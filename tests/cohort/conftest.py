import numpy as np
import pandas as pd

import evoprot


def table(values, **columns):
    X = pd.DataFrame(values).add_prefix("P")
    return X.assign(**columns)


def analysed(data, **options):
    search = evoprot.PanelSearch(
        population_size=60, stop={"name": "generations", "limit": 12}, max_features=5
    )
    search.set_params(**options.pop("search", {}))
    return evoprot.analyse(data, search, **{"cv": 4, "repeats": 1, "baselines": False} | options)


def dataset(X, y, batches=None, **annotations):
    X = table(X) if isinstance(X, np.ndarray) else X
    known = pd.DataFrame(annotations, X.index).astype(str)
    return evoprot.Dataset(
        X, pd.Series(np.where(y, "case", "control"), X.index), batches=batches, annotations=known
    )
