from .model import Table as Table
from .model import Terms as Terms
