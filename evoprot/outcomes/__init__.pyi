from .classes import Classes as Classes
from .metrics import subject_weights as subject_weights
from .numbers import Numbers as Numbers
from .ordered import Ordered as Ordered
from .survival import Survival as Survival
