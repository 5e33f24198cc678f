"""`assess`: nested cross-validation of a whole procedure."""
