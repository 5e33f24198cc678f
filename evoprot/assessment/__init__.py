"""Honest estimates of a whole procedure, and checks on the data that no estimate can replace."""
