"""Other ways to choose ten markers and predict from them, to compare `PanelSearch` with."""

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import AdaBoostClassifier, RandomForestClassifier
from sklearn.feature_selection import SelectFwe
from sklearn.linear_model import lars_path
from sklearn.pipeline import make_pipeline

SIZE = 10


def boosting():
    return make_pipeline(SelectFwe(), AdaBoostClassifier(n_estimators=150, random_state=0))


def standardised(train, X):
    return ((X - train.mean(0)) / (train.std(0) + 1e-9)).astype(float)


def ranks(train, X):
    """Normal scores of each value's rank among the training values."""
    from scipy.special import ndtri

    twice = [
        ordered.searchsorted(values, "left") + ordered.searchsorted(values, "right")
        for ordered, values in zip(np.sort(train.T.copy()), X.T.copy(), strict=True)
    ]
    return ndtri((np.transpose(twice) / 2 + 0.5) / (len(train) + 1))


def filled(train, test):
    medians = np.nan_to_num(np.nanmedian(train, 0))
    return np.where(np.isnan(train), medians, train), np.where(np.isnan(test), medians, test)


def lasso_on_ranks(train, y, test):
    """Probabilities by shrinkage LDA. Several classes take turns, each against the rest."""
    train, test = filled(train, test)
    train, test = ranks(train, train), ranks(train, test)
    centred, n_classes, orders = train - train.mean(0), y.max() + 1, []
    for label in range(n_classes if n_classes > 2 else 1):
        target = (y == label) - (y == label).mean()
        path = lars_path(centred, target, method="lasso", max_iter=4 * SIZE)[2]
        used = np.flatnonzero(path[:, np.flatnonzero((path != 0).sum(0) <= SIZE)[-1]])
        orders.append(used[np.argsort((path[used] != 0).argmax(1))])
    in_turn = (order[turn] for turn in range(SIZE) for order in orders if turn < len(order))
    panel = list(dict.fromkeys(in_turn))[:SIZE]
    model = LinearDiscriminantAnalysis("lsqr", "auto", [1 / n_classes] * n_classes)
    return model.fit(train[:, panel], y).predict_proba(test[:, panel])


def forest(train, y, test):
    """Probabilities by a random forest with elimination, for classes that are equally likely."""
    train, test = filled(train, test)

    def grown(columns, trees):
        model = RandomForestClassifier(trees, min_samples_leaf=2, random_state=0)
        return model.fit(train[:, columns], y)

    kept = np.arange(train.shape[1])
    for size, trees in [(80, 150), (40, 50), (20, 50), (14, 50), (SIZE, 50)]:
        if len(kept) > size:
            kept = kept[np.argsort(-grown(kept, trees).feature_importances_)[:size]]
    votes = grown(kept, 100).predict_proba(test[:, kept]) / np.bincount(y)
    return votes / votes.sum(1, keepdims=True)
