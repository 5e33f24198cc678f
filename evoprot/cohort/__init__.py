"""Measurements joined to their outcome and design. Only here is it decided who is a subject."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
