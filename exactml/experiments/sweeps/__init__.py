"""Rates of exact recovery over sizes and signals."""

from exactml.experiments.sweeps.results import Crossing, Row, Sweep
from exactml.experiments.sweeps.runner import sweep
from exactml.experiments.sweeps.trials import Trial

__all__ = ["Crossing", "Row", "Sweep", "Trial", "sweep"]
