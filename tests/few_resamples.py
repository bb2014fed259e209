"""A fixture for test modules that check values and messages, and do not need precise intervals."""

import pytest

from biasbench.stats import bootstrap


@pytest.fixture(autouse=True)
def few_resamples(monkeypatch):
    """Draw 500 bootstrap resamples instead of 10,000 in every test of a module that imports this."""
    monkeypatch.setattr(bootstrap, "RESAMPLES", 500)
