"""Follow each gated metric over a series of runs, to show drift that is too slow to fail one release."""
