from .base import subject_weights as subject_weights
from .classes import Classes as Classes
from .numbers import Numbers as Numbers
from .survival import Survival as Survival
