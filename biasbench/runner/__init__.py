"""From a request to stored results: choose the items, make the system, score, save."""
