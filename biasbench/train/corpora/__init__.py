"""From a corpus to training sentences and their twins. Nothing here needs a model."""
