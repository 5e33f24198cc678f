"""Comparing variants of a search, and any other estimators, on equal terms."""
