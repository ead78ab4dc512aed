from .frames import Sun as Sun
from .stars import COLUMNS as COLUMNS
from .stars import UNITS as UNITS
from .stars import Sample as Sample
from .stars import in_window as in_window
