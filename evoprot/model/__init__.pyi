from .model import Terms as Terms
