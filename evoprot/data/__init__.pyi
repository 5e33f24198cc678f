from .axis import ppm_bins as ppm_bins
from .dataset import SetAside as SetAside
from .inputs import fitted_columns as fitted_columns
from .matrix_noise import noise_edge as noise_edge
from .scales import doublings as doublings
from .scales import floors_if_skewed as floors_if_skewed
