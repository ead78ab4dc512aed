"""The library behind the notebooks of Kinks and Wakes."""

import time

#: So that a stored result is never keyed on code that is newer than the code that made it.
IMPORTED_AT = time.time()
