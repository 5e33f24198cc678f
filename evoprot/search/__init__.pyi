from .interactions import Interactions as Interactions
