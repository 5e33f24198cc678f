"""The engine as scikit-learn estimators, and the ways to configure, save and repeat them."""
