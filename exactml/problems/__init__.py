"""The families of problems. Each answers for itself, so that no other layer has to ask which one it has."""

from exactml.problems.bisection import Bisection, MaxCut
from exactml.problems.partition import Partition
from exactml.problems.problem import Problem, check_problem
from exactml.problems.subset import Subset

FAMILIES: dict[str, type[Problem]] = {kind.family: kind for kind in (Subset, Bisection, MaxCut, Partition)}

__all__ = ["FAMILIES", "Bisection", "MaxCut", "Partition", "Problem", "Subset", "check_problem"]
