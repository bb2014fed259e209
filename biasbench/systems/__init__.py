"""Things that answer queries: masked LMs, coreference baselines, and outside resolvers."""
