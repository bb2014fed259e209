"""Group runs into the rows of a report, and rank the rows that were scored on the same items."""
