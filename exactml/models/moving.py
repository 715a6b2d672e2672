"""Where a model keeps each of its numbers, and the tilt of P at which a ratio takes a given value."""

import math
from collections.abc import Callable

from exactml.errors import InputError
from exactml.models.distributions import Distribution

# The names that the command line gives to the fields of P and Q.
_PLACES = {
    "p": ("p", "inside"),
    "q": ("p", "outside"),
    "rate_in": ("rate", "inside"),
    "rate_out": ("rate", "outside"),
    "mean_in": ("mean", "inside"),
    "mean_out": ("mean", "outside"),
    "sd_in": ("sd", "inside"),
    "sd": ("sd", "outside"),
}


def places(**laws: Distribution) -> dict[str, tuple[str, str]]:
    """The numbers that `inside` and `outside` have, each with its field and which of the two has it."""
    return {name: (field, role) for name, (field, role) in _PLACES.items() if hasattr(laws[role], field)}


def tilt_for(name: str, wanted: float, ratio_at: Callable[[float], float]) -> float:
    """Solve ratio_at(t) = wanted. The function rises from t = 0, and raises InputError past its end."""
    from scipy.optimize import brentq

    low, reached, step = 0.0, ratio_at(0.0), 1.0
    if reached > wanted + 1e-9:
        raise InputError(f"{name} {wanted:g} is out of reach: the least for this model is {reached:.4g}")
    if reached >= wanted:
        return 0.0
    while 1e-14 * low < step < 1e9:
        try:
            ahead = ratio_at(low + step)
        except InputError:
            ahead = math.inf
        if not math.isfinite(ahead):
            step /= 4
        elif ahead >= wanted:
            tilt = brentq(
                lambda t: ratio_at(t) - wanted, low, low + step, xtol=1e-300, rtol=1e-14, disp=False
            )
            if math.isclose(found := ratio_at(tilt), wanted, rel_tol=1e-6, abs_tol=1e-9):
                return tilt
            reached = max(reached, found if found < wanted else 0.0)  # a jump: a heavy tail ends the path
            break
        else:
            low, reached, step = low + step, max(reached, ahead), 2 * step
    raise InputError(f"{name} {wanted:g} is out of reach: the most for this model is {reached:.4g}")
