"""Genetic programming finds the formula behind a number, among 200 features."""

import numpy as np
import pandas as pd

import evoprot

rng = np.random.default_rng(0)
X = pd.DataFrame(rng.lognormal(0, 0.5, (300, 200))).add_prefix("protein_")
y = np.log(X.protein_3 / X.protein_70) + 0.4 * X.protein_11 + rng.normal(0, 0.1, 300)

search = evoprot.PanelRegressor(encoding="formula", max_features=5).fit(X[:200], y[:200])
held_out = search.score(X[200:], y[200:])
print(search.formula_, f"Held-out R²: {held_out:.2f}", sep="\n")
