"""Describe how two runs, or two groups of training seeds, differ. Nothing here passes or fails."""
