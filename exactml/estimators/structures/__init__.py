"""The estimators' mathematics for each structure, and the one place where they choose between those."""

from typing import Any

from exactml.errors import InputError
from exactml.estimators.evidence import Evidence
from exactml.estimators.marking import Marking
from exactml.estimators.structures.community import Community
from exactml.estimators.structures.parts import Parts
from exactml.estimators.structures.sides import Sides
from exactml.models import Communities, HiddenCommunity, Model, TwoCommunities


def evidence_kind(model: object) -> type[Evidence]:
    if isinstance(model, HiddenCommunity):
        return Community
    if isinstance(model, TwoCommunities):
        return Sides
    if isinstance(model, Communities):
        return Parts
    given = type(model).__name__
    if isinstance(model, Model):
        raise InputError(f"estimation does not apply to the model {given}; `model.mle` gives its MLE")
    raise InputError(f"model must be a HiddenCommunity, TwoCommunities or Communities, got {given}")


def marking_kind(model: object, what: str) -> type[Marking]:
    """For `what`, which is defined only where a solution is one set."""
    if not issubclass(kind := evidence_kind(model), Marking):
        raise InputError(
            f"{what} does not apply to a partition, only to a hidden community or two communities; "
            "the estimators mle, spectral and local-search do"
        )
    return kind


def evidence_of(model: Model, data: Any) -> Evidence:
    return evidence_kind(model).of(model, data)
