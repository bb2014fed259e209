"""The benchmarks, and the types that a plugin needs to add one (see CONTRIBUTING.md)."""

from biasbench.core import Answer, Cloze, Coref, Likelihood
from biasbench.stats.sample import Sample
from biasbench.tasks.base import Dataset, Item, Metric, Task, Variant

__all__ = ["Answer", "Cloze", "Coref", "Dataset", "Item", "Likelihood", "Metric", "Sample", "Task", "Variant"]
