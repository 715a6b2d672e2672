"""Heuristics, checked against proven optima."""

from exactml.experiments.checks.outcomes import Outcome
from exactml.experiments.checks.reports import Report
from exactml.experiments.checks.runner import check
from exactml.experiments.checks.suites import freeze

__all__ = ["Outcome", "Report", "check", "freeze"]
