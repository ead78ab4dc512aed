"""Forces, orbits and the Galaxy, in kpc, km/s and Msun."""

import lazy_loader

# __init__.pyi lists the names. Each is imported on first use, since torch and numba take seconds.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
