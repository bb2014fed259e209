"""Stored results as tables, charts and a page."""
