"""A search among pathways of unequal size, whose genes are each too weak to be found alone."""

import numpy as np
import pandas as pd

import evoprot

rng = np.random.default_rng(0)
X, y = pd.DataFrame(rng.normal(size=(200, 600))).add_prefix("gene_"), np.arange(200) % 2
pathways = {f"pathway {i}": rng.choice(X.columns, 10 + i, replace=False) for i in range(40)}
X[pathways["pathway 25"]] += 0.5 * y[:, None]

search = evoprot.PanelSearch(encoding={"name": "groups", "members": pathways}, max_features=2)
search.fit(X[:100], y[:100])
held_out = search.score(X[100:], y[100:])
print(*search.markers_["feature"].unique(), f"Held-out accuracy: {held_out:.2f}", sep="\n")
