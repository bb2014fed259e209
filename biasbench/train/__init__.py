"""BERT-ASE and its ablations: section 3 of the paper."""
