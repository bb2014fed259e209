"""Put a failed check into words: what got worse, for which jobs, and in which sentences."""
