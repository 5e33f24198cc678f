"""What is to be predicted. Each kind has a module, and no other code asks which kind it has."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
