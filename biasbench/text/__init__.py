"""English grammar, gendered words, and the gender-swapped counterfactual of a sentence."""
