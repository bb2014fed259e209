"""Confidence intervals, for one result or for the difference between two."""
