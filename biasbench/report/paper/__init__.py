"""Tables that put measured results beside published ones, and their LaTeX form."""
