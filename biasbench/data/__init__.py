"""Pinned public data, and readers for the files that users bring."""
