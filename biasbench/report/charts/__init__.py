"""Describe charts as data. `templates/panels.svg` draws them, both for the page and for PDF and PNG files."""
