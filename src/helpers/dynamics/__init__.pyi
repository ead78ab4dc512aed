from .units import GYR as GYR
from .units import MAS_PER_YEAR as MAS_PER_YEAR
from .units import G as G
