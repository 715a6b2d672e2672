"""Rates of exact recovery, and overlaps, over the parameters of a model."""

from exactml.experiments.sweeps.results import Crossing, Row, Sweep
from exactml.experiments.sweeps.runner import sweep
from exactml.experiments.sweeps.trials import Trial

__all__ = ["Crossing", "Row", "Sweep", "Trial", "sweep"]
