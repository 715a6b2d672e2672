"""A folder's plan, grown by that of another run. Whatever would make their trials unlike is refused."""

import math
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from exactml.base.wording import quoted
from exactml.errors import InputError
from exactml.experiments.sweeps.plan import Design, Plan, Point, check_count, rounded
from exactml.experiments.sweeps.points import arguments


def grown(folder: Path, stored: Plan, asked: Plan, measured: set[str]) -> tuple[Plan, list[Point]]:
    """The plan that holds both, and its points that were asked for. `measured` estimators have trials."""
    if conflict := _conflict(stored, asked):
        raise InputError(f"{folder} holds a sweep {conflict}, or choose another folder")
    for name in measured & asked.methods.keys():
        if stored.methods.get(name) != asked.methods[name]:
            raise InputError(
                f"the estimator {name} has changed since its trials in {folder}; "
                "give it another name, or choose another folder"
            )
    old, new = stored.settings, asked.settings
    both = {name: sorted({*values, *old.dimensions[name]}) for name, values in new.dimensions.items()}
    methods = {name: kind for name, kind in stored.methods.items() if name in measured - asked.methods.keys()}
    methods |= asked.methods
    if asked.methods.keys() < measured:  # the curves keep their order, and so their colours
        methods = {name: methods[name] for name in stored.methods if name in methods} | methods
    values = {name: both.pop(name) for name in new.values}
    settings = replace(new, **both, values=values, estimators=list(methods), along=new.along or old.along)

    known = {_identity(settings, point): point for point in stored.points}
    wanted = [known.setdefault(_identity(settings, point), point) for point in asked.points]
    if asked.classes and any(it.place != given.place for it, given in zip(wanted, asked.points, strict=True)):
        raise InputError(f"the model has other signals than it had in {folder}; choose another folder")
    check_count(len(known))
    points = sorted(known.values(), key=lambda point: point.place)
    return Plan(settings, methods, points, asked.classes, stored.implied), wanted


def _identity(settings: Design, point: Point) -> tuple[Any, ...]:
    numbers = arguments(settings, point)
    return point.k, *(rounded(numbers[name]) for name in sorted(numbers))


def _conflict(stored: Plan, asked: Plan) -> str | None:
    """How the folder's sweep differs from the new one, and what would mend that."""
    old, new = stored.settings, asked.settings
    if stored.classes and not asked.classes:
        return f"of a model with the class {quoted(stored.classes[0])}; give that model"
    if _kind(old) != _kind(new) and not (old.function and new.function):
        return f"of {_kind(old)}, not of {_kind(new)}; give that model"
    if lacking := [name for name in old.dimensions if name not in new.dimensions]:
        return f"with `{lacking[0]}` ({_shown(old.dimensions[lacking[0]])}); give that too"
    if extra := [name for name in new.dimensions if name not in old.dimensions]:
        return f"without `{extra[0]}`; leave that out"
    before, now = _fixed(old), _fixed(new)
    for name in dict.fromkeys([*before, *now]):
        if before.get(name) != now.get(name):
            return f"whose {name} is {_shown(before.get(name))}, not {_shown(now.get(name))}; give the same"
    if (math.inf if old.time_limit is None else old.time_limit) > (
        math.inf if new.time_limit is None else new.time_limit
    ):
        limit = "inf" if old.time_limit is None else f"{old.time_limit:g}"
        return f"whose time limit can only grow; give at least `time_limit={limit}`"
    return None


def _kind(settings: Design) -> str:
    if isinstance(settings.model, str):
        return settings.model
    if settings.function:
        return f"the function {quoted(settings.function)}"
    return f"a model object ({settings.model.get('structure')})"


def _fixed(settings: Design) -> dict[str, Any]:
    """What all of a folder's trials must share, by the names that a message gives them."""
    model = {} if isinstance(settings.model, str) or settings.function else settings.model
    swept = {*settings.dimensions, "k" if settings.fraction else "n"}
    return {
        **{f"model's {name}": value for name, value in model.items() if name not in swept},
        **{name.replace("_", "-"): value for name, value in settings.parameters.items()},
        "planted-only": settings.planted_only,
        "seed": settings.seed,
    }


def _shown(value: Any) -> str:
    if isinstance(value, dict):
        return "(" + ", ".join(f"{name} {_shown(it)}" for name, it in value.items()) + ")"
    if isinstance(value, list):
        return ", ".join(map(_shown, value[:8])) + ", …" * (len(value) > 8)
    return (
        "not given" if value is None else ("off", "on")[value] if isinstance(value, bool) else quoted(value)
    )
