import copy
import dataclasses

import pytest


@pytest.fixture(scope="session")
def loaded_tiny(tiny_folder):
    from biasbench.systems.loading.models import load

    return load(tiny_folder, device="cpu")


@pytest.fixture
def tiny(loaded_tiny):
    """The tiny BERT, which a test may change. Copying it is much faster than loading it again."""
    return dataclasses.replace(loaded_tiny, model=copy.deepcopy(loaded_tiny.model))
