"""Each kind of broken encoding, crossover and mutation is caught, with advice."""

import os
import random
import threading
from itertools import count as counter

import numpy as np
import pytest

import evoprot
from evoprot.testing import (
    ContractError,
    check_crossover,
    check_encoding,
    check_mutation,
)

CALLS, FIRST_SEEN = counter(), {}


def global_numpy(genome, context):
    return np.random.permutation(genome)


def global_python(genome, context):
    return random.sample(list(genome), len(genome))


def seeds_numpy(genome, context):
    np.random.seed(context.rng.integers(1000))
    return np.random.permutation(genome)


def own_generator(genome, context):
    return np.random.default_rng().permutation(genome)


class CountsInModule(evoprot.Mutation):
    def mutate(self, genome, context):
        return np.append(genome, next(CALLS) % 23)


def remembers_first_run(genome, context):
    return np.append(genome, FIRST_SEEN.setdefault("size", context.space.max_size))


def in_place(genome, context):
    genome[0] = context.space.draw(context.rng, 1)[0]
    return genome


def forgets_return(genome, context):
    genome.copy()


class Counting(evoprot.Mutation):
    def mutate(self, genome, context):
        self.calls = getattr(self, "calls", 0) + 1
        return genome


class Locked(evoprot.Mutation):
    def __init__(self):
        self.lock = threading.Lock()

    def mutate(self, genome, context):
        return genome


class HomeBound(evoprot.Mutation):
    process: int

    def mutate(self, genome, context):
        return {self.process: genome}[os.getpid()]


class TwoForms(evoprot.Mutation):
    genomes = ("mask",)
    batch_rate: float = 0.1

    def mutate(self, genome, context):
        return genome ^ (context.rng.random(len(genome)) < 0.1)

    def mutate_all(self, genomes, context):
        return genomes ^ (context.rng.random(genomes.T.shape) < self.batch_rate).T


@pytest.mark.parametrize(
    ("mutation", "message"),
    [
        (global_numpy, "uses the global generator.*Draw from `context.rng`"),
        (global_python, "uses the global generator"),
        (seeds_numpy, "uses the global generator"),
        (own_generator, "a generator of its own"),
        (CountsInModule, "keeps state between runs in a class, module or closure"),
        (remembers_first_run, "differently in a fresh process"),
        (Counting, "keeps state between runs in its 'calls'"),
        (in_place, r"changes its parents.*genome\.copy"),
        (forgets_return, "returns None.*one new genome"),
        (lambda genome, context: genome + 1, r"invalid panel: \[24\].*Clip"),
        (lambda genome, context: genome - 1, r"invalid panel: \[-1\]"),
        (lambda genome, context: genome / 2, "invalid panel.*integers"),
        (Locked, "to be sent to a worker.*plain data"),
        (HomeBound(os.getpid()), "in a worker process"),
    ],
)
def test_broken_mutations(mutation, message):
    with pytest.raises(ContractError, match=message):
        check_mutation(mutation, "mz_list")


def test_two_forms_may_draw_in_other_orders_but_must_act_alike():
    check_mutation(TwoForms())
    with pytest.raises(ContractError, match="other children in `mutate` than in `mutate_all`"):
        check_mutation(TwoForms(batch_rate=0.12))


def test_an_operator_must_suit_what_it_claims():
    with pytest.raises(ContractError, match="list those that are in `genomes`"):
        check_mutation(lambda genome, context: genome[1:])
    with pytest.raises(evoprot.InputError, match="Give an `encoding`"):
        check_mutation("bit_flip", "mz_list")


def swaps_in_place(first, second, context):
    first[0], second[0] = second[0], first[0]
    return first, second


def needs_two_genes(first, second, context):
    cut = context.rng.integers(1, len(first))
    return np.append(first[:cut], second), second


@pytest.mark.parametrize(
    ("crossover", "message"),
    [
        (swaps_in_place, "changes its parents"),
        (needs_two_genes, "a list may have one gene"),
        (lambda first, second, context: first, "two new genomes"),
    ],
)
def test_broken_crossovers(crossover, message):
    with pytest.raises(ContractError, match=message):
        check_crossover(crossover, "mz_list")


class Listed(evoprot.Encoding):
    genome = "indices"

    def decode(self, genome, space):
        return genome


class Unrepaired(Listed):
    def express_all(self, genomes, context):
        return genomes, evoprot.Panels.of(self.unstack(genomes))


class Mirrored(Listed):
    def express_all(self, genomes, context):
        return genomes, context.space.repair(genomes // 2, context.rng).sorted()


class Lossy(Listed):
    def encode(self, panel, space):
        return panel[:1]


class Constant(Listed):
    def sample(self, context):
        return [1, 3]


class GivesAFunction(Listed):
    def parameters(self, genome):
        return {"how": max}


class TwoMinds(Listed):
    def parameters(self, genome):
        return {"first": genome[0]}

    def parameters_all(self, genomes):
        return {"first": genomes[:, 0] + 1}


def sorts_its_genome(genome, space):
    genome.sort()
    return genome


@pytest.mark.parametrize(
    ("encoding", "message"),
    [
        (lambda genome, space: genome + 1, "invalid panel"),
        (lambda genome, space: [genome, genome], "flat list"),
        (sorts_its_genome, "changes the genome"),
        (Unrepaired, r"invalid panel.*space\.repair"),
        (Mirrored, "in `decode` but .* in `express_all`"),
        (Lossy, "must undo `encode`"),
        (GivesAFunction, "a parameter is a number"),
        (TwoMinds, "other parameters"),
        (Constant, "the same genome every time"),
    ],
)
def test_broken_encodings(encoding, message):
    with pytest.raises(ContractError, match=message):
        check_encoding(encoding)


def test_encodings_and_operators_are_checked_on_spectra():
    def decode(genome, space):
        return genome[np.argsort(space.mz[genome])]

    def heavier(genome, context):
        mz = context.space.mz
        return np.minimum(np.searchsorted(mz, mz[genome] + 0.5), len(mz) - 1)

    check_encoding(decode)
    check_mutation(heavier, encoding="mz_list")
