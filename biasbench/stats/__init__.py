"""Cluster bootstrap, for one result or for two paired ones."""
