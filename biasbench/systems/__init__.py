"""Things that answer queries: language models and coreference resolvers."""
