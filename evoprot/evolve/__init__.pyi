from .individuals import Breeder as Breeder
from .space import join_genomes as join_genomes
from .space import masks_of as masks_of
from .stopping import AllOf as AllOf
from .stopping import AnyOf as AnyOf
