"""Train a model to be less biased. `trainer` runs a job, and each method is a module in `recipes`."""
