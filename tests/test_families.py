"""Families and models answer for themselves, so that a new one is never taken for an old one."""

import ast
from dataclasses import dataclass
from pathlib import Path

import pytest

import exactml
from exactml.models import Model, structure_for
from exactml.problems import FAMILIES

PACKAGE = Path(exactml.__file__).parent
STRUCTURES = [exactml.HiddenCommunity, exactml.TwoCommunities, exactml.Communities]
KINDS = [*FAMILIES.values(), *STRUCTURES]
CLASSES = {kind.__name__ for kind in KINDS}
NAMES = {*FAMILIES, *(kind.structure for kind in STRUCTURES), "sbm", "subgraph"}


def names_a_kind(node):
    match node:
        case ast.Name(id=name) | ast.Attribute(attr=name) if name in CLASSES:
            return True
        case ast.Constant(value=str(text)):
            return text.lstrip("-") in NAMES or text in CLASSES
    return False


def asks(node):
    """Whether it tests for a family or a structure. Building one is not asking."""
    match node:
        case ast.Compare() | ast.MatchValue() | ast.MatchClass():
            return any(map(names_a_kind, ast.walk(node)))
        case ast.Call(func=ast.Name("isinstance" | "issubclass") | ast.Attribute(attr="endswith")):
            return any(names_a_kind(part) for argument in node.args for part in ast.walk(argument))
    return isinstance(node, ast.Attribute) and node.attr == "hidden"


def asking(source):
    return any(map(asks, ast.walk(ast.parse(source))))


def test_at_most_three_files_ask_which_family_they_have():
    paths = [path.relative_to(PACKAGE) for path in PACKAGE.rglob("*.py")]
    outside = [path for path in paths if path.parts[0] not in ("problems", "models")]
    found = [path.as_posix() for path in outside if asking((PACKAGE / path).read_bytes())]
    assert "estimators/structures/__init__.py" in found
    assert len(found) <= 3, found


@pytest.mark.parametrize(
    "source",
    [
        "isinstance(problem, int | exactml.Bisection)",
        "type(model) is TwoCommunities",
        "kind in (None, 'subset')",
        "model['structure'] == 'hidden-community'",
        "name.endswith('-sbm')",
        "plan.hidden",
        "match problem:\n case Subset(): pass",
        "match kind:\n case 'bisection': pass",
    ],
)
def test_the_scan_knows_each_way_to_ask(source):
    assert asking(source)
    assert not asking("problem = Subset(weights, k) if k else FAMILIES[name].of(weights, k)")


@dataclass(frozen=True)
class Third(Model):
    n: int = 8
    inside: exactml.Gaussian = exactml.Gaussian(5)  # noqa: RUF009
    outside: exactml.Gaussian = exactml.Gaussian(0)  # noqa: RUF009

    structure, family = "third", "triple"
    k, diagonal, missing, signal = 3, False, 0.0, 0.5
    groups = exactml.HiddenCommunity.groups

    def _problem(self, pairs, vertex, labels, required):
        return exactml.Subset(pairs, self.k, labels=labels)


def test_a_third_model_is_told_what_does_not_apply():
    model = Third()
    instance = model.sample(0)
    calls = [lambda name=name: exactml.estimate(model, instance, name) for name in exactml.ESTIMATORS]
    calls += [lambda: exactml.posterior(model, instance), lambda: exactml.certify(model, instance, [0, 1, 2])]
    for call in calls:
        with pytest.raises(exactml.InputError, match="does not apply to the model Third"):
            call()
    with pytest.raises(exactml.InputError, match="do not apply to a triple"):
        structure_for(model.family)
    report = exactml.thresholds(model)
    assert report.one_swap is None and report.weak_ratio is None
    assert instance.is_planted(model.mle(instance.data).members)
