import pytest

from exactml.experiments.sweeps import figures


@pytest.fixture(autouse=True)
def no_figures(monkeypatch):
    """They take longer than these sweeps do."""
    monkeypatch.setattr(figures, "write_figures", lambda *_: None)
