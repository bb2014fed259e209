"""The benchmark tasks, and the public types that a plugin needs in order to add one.

A `Task` loads a `Dataset` of `Item`s, each of which has a query for the model. It turns each `Answer` into a
stored row, and each of its `Metric`s is computed from those rows. CONTRIBUTING.md has a complete example.
"""

from biasbench.core import Answer, Cloze, Coref, Likelihood
from biasbench.stats.sample import Sample
from biasbench.tasks.base import Dataset, Item, Metric, Task, Variant

__all__ = ["Answer", "Cloze", "Coref", "Dataset", "Item", "Likelihood", "Metric", "Sample", "Task", "Variant"]
