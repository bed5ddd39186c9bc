"""Array types, and the decorator that compiles kernels over them."""

import pickle
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[Any]
"""An 8-bit image or mask. OpenCV's stubs do not keep the element type."""

Floats = NDArray[Any]

Boxes = NDArray[Any]
"""One row per box: left, top, width, height in pixels, then any further columns."""

Function = TypeVar("Function", bound=Callable[..., Any])


def as_mask(is_set: NDArray[np.bool_]) -> Pixels:
    """255 where it is set, and 0 elsewhere."""
    return np.asarray(is_set.view(np.uint8) * np.uint8(255))


def kernel(signature: str) -> Callable[[Function], Function]:
    """Compile a serial kernel at import, so that no frame waits for the compiler."""

    def compiled(function: Function) -> Function:
        import numba  # Here, so that a decoder's process, which needs only the types, is spared its memory.

        options = {"nogil": True, "error_model": "numpy"}
        try:
            return cast(Function, numba.njit(signature, cache=True, **options)(function))
        except (RuntimeError, EOFError, OSError, pickle.UnpicklingError):
            # A read-only or damaged cache costs a few seconds, and must not stop a start.
            return cast(Function, numba.njit(signature, **options)(function))

    return compiled
