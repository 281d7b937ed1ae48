"""Inner loops compiled with numba. Import this package inside functions, since numba is slow to load.

Kernels release the GIL and run in blocks on threads, because numba's own parallelism is not fork-safe. They write into
arrays that the caller allocates, so they need no reference counting and compile quickly.

Names shared by the kernels:

    indptr, indices, values   the histories, as a CSR matrix with one entry per user-item pair
    hidden                    the mask of pairs whose item must not be recommended to that row
    eligible                  the mask of items that may be recommended
    items                     rows × n recommended item indices, padded with -1; `slot` is an index within a row
    top_items, top_scores     the output of a top-N kernel, rows × n
"""

from collections.abc import Callable
from typing import TypeVar

import numba

F = TypeVar("F", bound=Callable[..., object])


def compile_kernel(function: F) -> F:
    """Compile `function` with numba: cached on disk, without the GIL and without reference counting."""
    return numba.njit(nogil=True, cache=True, error_model="numpy", no_cfunc_wrapper=True, _nrt=False)(function)
