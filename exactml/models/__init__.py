"""Distributions, the two planted structures, their thresholds, and instances."""

from exactml.models.distributions import Bernoulli, Categorical, Distribution, Gaussian, Poisson
from exactml.models.instance import Instance, LikelihoodResult
from exactml.models.limits import Thresholds, thresholds
from exactml.models.named import MODEL_NAMES, named_model
from exactml.models.prediction import OneSwap, one_swap
from exactml.models.stored import model_from_dict
from exactml.models.structures import HiddenCommunity, Model, TwoCommunities

__all__ = [
    "MODEL_NAMES",
    "Bernoulli",
    "Categorical",
    "Distribution",
    "Gaussian",
    "HiddenCommunity",
    "Instance",
    "LikelihoodResult",
    "Model",
    "OneSwap",
    "Poisson",
    "Thresholds",
    "TwoCommunities",
    "model_from_dict",
    "named_model",
    "one_swap",
    "thresholds",
]
