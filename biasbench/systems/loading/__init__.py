"""Turn a model's name into a loaded model that has been checked and fingerprinted. Start at `models`."""
