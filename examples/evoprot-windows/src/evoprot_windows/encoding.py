import numpy as np

import evoprot


class Windows(evoprot.Encoding):
    """Each gene is the centre of a window, which has `reach` columns on either side.

    A neighbour is left out if its m/z differs from the centre's by more than the share
    `tolerance`, as it does across a gap in the axis.
    """

    genome = "indices"

    reach: evoprot.Count = 1
    tolerance: evoprot.NonNegative = 0.01

    def decode(self, genome, space):
        offsets = np.arange(-self.reach, self.reach + 1)
        # Only as many windows as fit whole into a panel.
        centres = genome[: max(1, space.max_size // len(offsets)), None]
        columns = np.clip(centres + offsets, 0, space.n_features - 1)
        if space.mz is None:
            return columns.ravel()
        return columns[
            abs(space.mz[columns] - space.mz[centres]) <= self.tolerance * space.mz[centres]
        ]
