"""Tasks that are read from a user's own task file, a table of sentences with a blank to fill."""
