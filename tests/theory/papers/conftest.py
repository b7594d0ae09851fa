import pytest

from theory.prover.norm_calculus import outline


@pytest.fixture
def small_budget(monkeypatch):
    """A false goal uses all of its budget. The true steps beside it need far less than this."""
    monkeypatch.setattr(outline, "_SHARE_OF_A_GOAL", 0.02)
