"""The central types (`Cohort`, `Outcome`, `Predictor`), and what all other parts build on."""
