"""What figures call models, estimators and parameters."""

from exactml.base.wording import printable
from exactml.experiments.sweeps.plan import Plan
from exactml.models.parameters import parse_name

_ESTIMATORS = {"mle": "MLE", "sdp": "SDP", "bit-map": "bit-MAP"}
_PARAMETERS = {
    "k": "K",
    "snr": "SNR",
    "missing": "share of missing pairs",
    "mean_in": "mean inside",
    "mean_out": "mean outside",
    "sd": "standard deviation",
    "sd_in": "standard deviation inside",
    "rate_in": "rate inside",
    "rate_out": "rate outside",
}


def estimator(plan: Plan, name: str) -> str:
    """A name that the user chose stays as it is."""
    if plan.methods[name] != name:
        return printable(name)
    return " around ".join(_ESTIMATORS.get(part, part.replace("-", " ")) for part in name.split(":"))


def parameter(name: str) -> str:
    return _PARAMETERS.get(name) or printable(name.replace("_", " "))


def setting(name: str, value: float) -> str:
    if name == "parts":
        return f"{value} communities"
    return f"{parameter(name)} = {value:,}" if isinstance(value, int) else f"{parameter(name)} = {value:g}"


def model(plan: Plan) -> str:
    settings = plan.settings
    if not isinstance(settings.model, str):
        return printable((settings.function or "").replace("_", " "))
    distribution = (named := parse_name(settings.model)).distribution
    if distribution == "clique":
        return "Planted clique"
    kind = distribution if distribution == "categorical" else distribution.capitalize()
    parts = settings.values.get("parts", [2])
    if "k" in named.layout:
        return f"A hidden {kind} community"
    count = "" if parts[1:] else "Two " if parts == [2] else f"{parts[0]} "
    return f"{count}{kind} communities"
