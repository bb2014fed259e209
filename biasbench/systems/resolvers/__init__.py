"""Coreference resolvers: systems that say which candidate a pronoun refers to, and answer no other query.

They are GAP's baselines (`heuristics` and `attention`), Stanford CoreNLP (`corenlp`), a user's own Python
function (`outside`), and a file of answers that were computed elsewhere (`export` and `predictions`).
"""
