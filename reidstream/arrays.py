"""Names for the array types that cross package boundaries."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating]
Ints = NDArray[np.integer]
Flags = NDArray[np.bool_]
Image = NDArray[np.uint8]  # Height × width × BGR, unless its name says otherwise.
