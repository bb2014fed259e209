"""Systems are the things that biasbench measures, such as language models and coreference resolvers.

A plugin that adds a kind of system needs the three names below. CONTRIBUTING.md has an example.
"""

from biasbench.core import System, SystemInfo
from biasbench.systems.spec import SystemSpec

__all__ = ["System", "SystemInfo", "SystemSpec"]
