"""Find the training recipes. Each module in this package has a `RECIPES` dictionary of them by name.

The first paragraph of a module's docstring is its entry in `biasbench train --help`.
"""

import ast
import importlib
import pkgutil
from pathlib import Path
from typing import TYPE_CHECKING

from biasbench.errors import UsageError, unknown

if TYPE_CHECKING:
    from biasbench.train.recipe import Recipe


def summaries() -> list[str]:
    """Return each module's entry for the help.

    The docstrings are read from the source, because importing a recipe imports torch, which takes seconds.
    """
    sources = [path for folder in __path__ for path in sorted(Path(folder).glob("[!_.]*.py"))]
    docstrings = [ast.get_docstring(ast.parse(path.read_bytes())) for path in sources]
    return [docstring.split("\n\n")[0] for docstring in docstrings if docstring]


def find(name: str) -> "Recipe":
    """Look a recipe up.

    Args:
        name: The recipe's name, as given to `--recipe`.

    Returns:
        The recipe.

    Raises:
        UsageError: No recipe has that name.
    """
    modules = [
        importlib.import_module(found.name) for found in pkgutil.iter_modules(__path__, f"{__name__}.")
    ]
    known = {key: recipe for module in modules for key, recipe in module.RECIPES.items()}
    if name not in known:
        raise UsageError(unknown("recipe", name, known))
    return known[name]
