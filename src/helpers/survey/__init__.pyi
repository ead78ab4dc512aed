from .frames import Sun as Sun
from .frames import from_sky as from_sky
from .frames import to_sky as to_sky
from .stars import COLUMNS as COLUMNS
from .stars import UNITS as UNITS
from .stars import Sample as Sample
from .stars import in_window as in_window
