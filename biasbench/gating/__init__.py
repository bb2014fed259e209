"""Compare a candidate's run with a baseline's, and decide whether the candidate may be released.

Two words recur. A metric's *difference* is the candidate's value minus the baseline's. Its *regression* is
how much further from its ideal the candidate lies, so above 0 is always worse. In the public classes and in
JSON they are called `move` and `change`.
"""
