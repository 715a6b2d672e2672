"""How many vertices a set or a part may have."""

import math
from fractions import Fraction
from numbers import Real

from exactml.base.arguments import whole_number
from exactml.errors import InputError

Size = int | tuple[int, int]  # one size, or the least and the most


def as_sizes(k: object, n: int) -> range:
    """The sizes that a user's `k` allows, of n vertices."""
    if not isinstance(k, tuple | list):
        return range(size := whole_number("k", k, 0, n), size + 1)
    if len(k) != 2:
        raise InputError(f"k must be one size, or the least and the most, got {k!r}")
    low, high = (whole_number("k", end, 0, n) for end in k)
    if low > high:
        raise InputError(f"the range of k is empty: its least, {low}, is above its most, {high}")
    return range(low, high + 1)


def as_k(sizes: range) -> Size:
    return sizes[0] if len(sizes) == 1 else (sizes[0], sizes[-1])


def in_words(sizes: range) -> str:
    return f"{sizes[0]}" if len(sizes) == 1 else f"{sizes[0]} to {sizes[-1]}"


def largest_part(n: int, parts: int, imbalance: object) -> int:
    """floor((1 + imbalance) · ceil(n / parts)), with the imbalance at its decimal value."""
    if isinstance(imbalance, bool) or not isinstance(imbalance, Real) or not 0 <= float(imbalance) <= 1:
        raise InputError(f"imbalance must be a share from 0 to 1, such as 0.03 for 3%, got {imbalance!r}")
    return min(n, math.floor((1 + Fraction(str(imbalance))) * -(-n // parts)))
