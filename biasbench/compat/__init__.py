"""Everything that exists only so that results, policies and training runs of format 1 keep working."""
