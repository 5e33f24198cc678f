"""`PanelSearch`: the engine as a scikit-learn estimator."""
