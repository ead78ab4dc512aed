"""Constants in kpc, km/s and Msun, and the array type that the numerical code shares."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Vector = tuple[float, float, float]

#: Newton's constant, at the value of the stream paper's simulator, in kpc (km/s)^2 / Msun.
G = 4.30071e-6
#: One Gyr, in the unit of time, which is kpc / (km/s).
GYR = 1.022712
MYR = GYR / 1000
#: The speed in km/s of one mas/yr at one kpc.
MAS_PER_YEAR = 4.740470

#: A bare literal would promote float32 arithmetic to float64, and halve the vector width.
single: Any = np.float32
