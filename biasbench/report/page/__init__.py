"""The sentences of the web page: its first screen, and its details on each system and metric."""
