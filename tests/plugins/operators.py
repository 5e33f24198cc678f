"""Helpers for the tests of crossovers and mutations."""

import pytest

from evoprot import component


def suited(operators):
    return [
        pytest.param(operator, name, id=f"{operator.name}-{name}")
        for operator in operators
        for name in ("mz_list", "binary_mask")
        if operator.suits(component("encoding", name))
    ]


def population(run, count=200):
    genomes, panels = run.encoding.express_all(run.encoding.sample_all(count, run), run)
    return genomes, [set(panel) for panel in panels]
