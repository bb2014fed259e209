"""Read a corpus, and turn it into training and validation sentences. Nothing here needs a model."""
