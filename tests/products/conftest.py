import pytest

from tests.products import models


@pytest.fixture(scope="session")
def classifier_folder(tiny_folder, tmp_path_factory):
    """The tiny BERT with a head that tells praise from complaints, whoever they are about."""
    return models.saved(
        models.sentiment(tiny_folder), tiny_folder, tmp_path_factory.mktemp("models") / "fair"
    )


@pytest.fixture(scope="session")
def embedder_folder(tiny_folder, tmp_path_factory):
    folder = tmp_path_factory.mktemp("models") / "embedder"
    models.embedder(tiny_folder).save(str(folder), create_model_card=False)
    return folder
