"""The estimators of the planted set, the exact posterior, dual certificates, and scores."""

from exactml.estimators.bayes import Posterior, posterior
from exactml.estimators.duals import Certificate
from exactml.estimators.evidence import Estimate, Relaxation
from exactml.estimators.methods import ESTIMATORS, estimate
from exactml.estimators.scores import Score, score
from exactml.estimators.semidefinite import Verdict, certify

__all__ = [
    "ESTIMATORS",
    "Certificate",
    "Estimate",
    "Posterior",
    "Relaxation",
    "Score",
    "Verdict",
    "certify",
    "estimate",
    "posterior",
    "score",
]
