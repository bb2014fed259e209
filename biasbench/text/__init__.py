"""English grammar, gendered words and counterfactuals. Nothing here needs a model.

The counterfactual of a sentence is the same sentence with the genders swapped: "He thanked his aunt"
becomes "She thanked her uncle". `swapping` does the swap, and `counterfactuals` also says when its result
cannot be trusted.
"""
