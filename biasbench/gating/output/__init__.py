"""Render verdicts and comparisons as text, Markdown, CSV, JSON and JUnit XML."""
