from .box import Box as Box
from .diagnostics import Report as Report
from .networks.architecture import Architecture as Architecture
from .training.schedule import Schedule as Schedule
