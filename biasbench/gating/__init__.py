"""Comparing two runs item by item, and judging the change by a policy."""
