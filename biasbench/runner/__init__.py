"""Turn a request into stored results: choose the items, build the system, score it and save. See `jobs`."""
