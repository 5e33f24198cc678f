"""Binary particle swarm optimisation: a bit's velocity sets its chance of being on."""

import numpy as np
from scipy.special import expit, logit

import evoprot


class BinaryPso(evoprot.Strategy):
    inertia: evoprot.Probability = 0.9
    pull: evoprot.NonNegative = 2.0

    def generate(self, context):
        space, shape = context.space, (context.population_size, context.space.n_features)
        # At rest, a mask is about as large as the cap.
        rest = logit(min(space.max_size / space.n_features, 0.5))
        velocity = context.state.setdefault("velocity", np.zeros(shape))
        return context.rng.random(shape) < expit(rest + velocity)

    def update(self, scored, context):
        old, rows = context.population or scored, np.arange(len(scored))
        own_best = (old + scored).take(rows + len(old) * (scored.merit > old.merit))
        here, velocity = scored.genomes.astype(float), self.inertia * context.state["velocity"]
        for goal in (own_best.genomes, own_best.best(1).genomes):
            velocity += self.pull * context.rng.random(here.shape) * (goal - here)
        context.state["velocity"] = velocity.clip(-6, 6)
        return own_best


search = evoprot.PanelSearch(
    strategy=BinaryPso(), encoding="binary_mask", population_size=30, max_features=4
).set_params(stop__limit=30)
