from .posteriors import GUIDE as GUIDE
from .posteriors import Series as Series
