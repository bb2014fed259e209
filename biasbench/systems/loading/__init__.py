"""From a model's name to a loaded model that has been checked and fingerprinted."""
