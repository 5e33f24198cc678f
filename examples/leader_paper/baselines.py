"""The last two rows of Tables 2 to 4: boosting and PAM, on the splits of accuracy.py."""

import numpy as np
import pandas as pd
from protocol import arguments, half_split, load

import evoprot


def main():
    options = arguments(__doc__).parse_args()
    X, y = load(options)
    X = X.to_numpy()
    models = {"Boosting": evoprot.Boosting(normalise=True), "PAM": evoprot.PAM(normalise=True)}
    rows = []
    for seed in range(options.splits):
        train, test = half_split(y, np.random.default_rng(seed))
        rows.append(
            {
                name: model.fit(X[train], y[train]).score(X[test], y[test])
                for name, model in models.items()
            }
        )
    print(pd.DataFrame(rows).quantile([0.25, 0.75]).T.round(3).to_string())


if __name__ == "__main__":
    main()
