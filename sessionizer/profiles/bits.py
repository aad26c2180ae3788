"""Days are kept as the bits of whole numbers, with the latest day in the lowest bit."""

from numba import njit


@njit(cache=True, nogil=True)
def count_ones(bits: int) -> int:
    """The compiler turns this loop into one instruction."""
    count = 0
    while bits:
        bits &= bits - 1
        count += 1
    return count
