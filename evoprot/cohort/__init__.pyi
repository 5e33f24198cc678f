from .design import Adjustment as Adjustment
from .design import Units as Units
from .design import variance_ratio as variance_ratio
from .design import with_several as with_several
from .folds import Split as Split
from .folds import stratified_folds as stratified_folds
from .routing import request_groups as request_groups
