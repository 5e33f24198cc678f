import numpy as np

import evoprot


class Windows(evoprot.Encoding):
    """Each gene is a window: the mean of a column and of `reach` neighbours on either side."""

    genome = "indices"

    reach: evoprot.Count = 1

    def sources(self, space, data):
        centres = np.arange(self.reach, space.n_features - self.reach)
        return centres[:, None] + np.arange(-self.reach, self.reach + 1)

    def derive(self, values):
        return values.mean(axis=2)
