"""Honest estimates of a procedure, and checks on the data that no estimate can replace."""
