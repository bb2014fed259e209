"""Results in memory and on disk. docs/results.md describes the stored format."""
