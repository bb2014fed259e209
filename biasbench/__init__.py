"""Measure gender bias in language models, and gate releases on it.

The names here, in `biasbench.tasks` and in `biasbench.systems` are the public interface. Everything else may
change.
"""

import importlib
from typing import TYPE_CHECKING, Any

from biasbench.errors import BiasbenchError
from biasbench.version import VERSION

if TYPE_CHECKING:
    from biasbench.api import Comparison, Run, Verdict, compare, evaluate, gate, load_run
    from biasbench.callback import BiasCallback

__all__ = [
    "BiasCallback",
    "BiasbenchError",
    "Comparison",
    "Run",
    "Verdict",
    "compare",
    "evaluate",
    "gate",
    "load_run",
]
__version__ = VERSION

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        """Import the interface on first use, which keeps the command line quick to start."""
        if name not in __all__:
            raise AttributeError(f"module 'biasbench' has no attribute '{name}'")
        module = "biasbench.callback" if name == "BiasCallback" else "biasbench.api"
        return getattr(importlib.import_module(module), name)
