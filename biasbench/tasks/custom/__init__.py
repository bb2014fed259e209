"""Tasks that are read from a user's own files."""
