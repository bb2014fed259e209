"""Stanford CoreNLP's three coreference resolvers, run in a Java child process."""

from biasbench.systems.resolvers.corenlp.resolver import NAMES, corenlp_resolver

__all__ = ["NAMES", "corenlp_resolver"]
