"""The steps of `documents.swap_document`, which swaps the genders in texts as people really write them.

Each step follows one rule: swap what clearly states a person's gender, keep what clearly does not, and raise
`reasons.NoCounterfactual` for the rest.
"""
