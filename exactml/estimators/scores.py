"""How close an estimate is to the planted set."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass

from exactml.errors import InputError
from exactml.models import Instance


@dataclass(frozen=True)
class Score:
    exact: bool
    hamming: int  # the number of vertices on the wrong side
    overlap: float  # 1 for exact recovery, 0 at worst


def score(instance: Instance, members: Iterable[Hashable]) -> Score:
    """Compare any number of members with the planted set; sides and parts, up to their renaming.

    The overlap of a subset is |found ∩ planted| / max(|found|, |planted|). That of r sides or parts is
    the share of vertices that agree, rescaled so that 1/r is 0: for two, |⟨σ̂, σ⟩| / n.
    """
    if instance.planted is None:
        raise InputError("the instance has no planted set to score against")
    problem = instance.problem
    found, planted = problem.mask(members), problem.mask(instance.planted)
    hamming = problem.distance(found, planted)
    return Score(hamming == 0, hamming, problem.overlap(found, planted))
