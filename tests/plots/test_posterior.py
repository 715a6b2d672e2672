import pytest

from exactml.estimators.bayes import weigh
from exactml.models import named_model
from exactml.plots.posterior import posterior_figure


@pytest.mark.parametrize(("n", "stop", "title"), [(12, False, "Exact"), (600, True, "NOT CONVERGED")])
def test_it_shows_the_probabilities_and_how_far_to_trust_them(n, stop, title):
    instance = named_model("bernoulli-subgraph", n, k=4, p=0.6, q=0.01).sample(0)
    found = weigh(instance.model, instance, stop=lambda: stop)
    figure = posterior_figure(instance, found)
    assert figure.get_suptitle().startswith(title)
    assert figure.axes[1].lines[0].get_ydata().tolist() == sorted(found.marginals.values(), reverse=True)
