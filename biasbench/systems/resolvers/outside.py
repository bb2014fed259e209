"""Run a user's own Python function as a resolver, in this process (`--resolver module:factory`)."""

import contextlib
import hashlib
import importlib
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from biasbench.core import Answer, Coref, SystemInfo
from biasbench.errors import BiasbenchError, brief, excerpt
from biasbench.progress import progress_bar
from biasbench.systems.resolvers.resolver import Resolver


@contextlib.contextmanager
def _user_code(context: str) -> Iterator[None]:
    """Run a block of the user's code, which may import modules from the working folder.

    Whatever it prints goes to standard error, so that it cannot mix with the results. If it raises or exits,
    the error is reported as a `BiasbenchError` whose message begins with `context`.
    """
    folder = str(Path.cwd())
    sys.path.insert(0, folder)
    try:
        with contextlib.redirect_stdout(sys.stderr):
            yield
    except (Exception, SystemExit) as error:
        raise BiasbenchError(f"{context}: {type(error).__name__}: {brief(error)}.") from error
    finally:
        sys.path.remove(folder)


def _choice(reply: Any, query: Coref) -> tuple[bool, ...]:
    """Turn the function's reply (an index, None, or booleans) into one boolean for each candidate."""
    indices = range(len(query.candidates))
    if reply is None or (
        isinstance(reply, int | np.integer) and not isinstance(reply, bool) and reply in indices
    ):
        return tuple(bool(index == reply) for index in indices)
    flags = list(reply) if isinstance(reply, list | tuple | np.ndarray) else []
    if len(flags) == len(indices) and all(isinstance(flag, bool | np.bool_) for flag in flags):
        return tuple(map(bool, flags))
    raise ValueError(
        f"it returned {excerpt(repr(reply))}, which is not a candidate's index, None, or one bool for each "
        "candidate"
    )


def python_resolver(spec: str, progress: bool) -> Resolver:
    """Import a user's module and make a resolver from the function that its factory returns.

    Args:
        spec: `module:factory`. The factory is called once, without arguments. It returns a function that
            takes a `Coref` and returns a candidate's index, None for neither, or one bool for each candidate.
        progress: Whether to show progress on standard error.

    Returns:
        A resolver that is identified by `spec` and by the module's source code. Its `answer` method raises
        `BiasbenchError` if the function fails or returns anything else.

    Raises:
        BiasbenchError: The module cannot be imported, or the factory fails or does not return a function.
    """
    module_name, _, factory = spec.partition(":")
    with _user_code(f"Cannot make the resolver {spec}"):
        module = importlib.import_module(module_name)
        function = getattr(module, factory)()
        if not callable(function):
            raise TypeError("the factory must return a function that takes one question")
        source = Path(module.__file__).read_bytes() if module.__file__ else b""

    def resolve(queries: Sequence[Coref]) -> list[Answer]:
        answers = []
        with progress_bar(len(queries), "Resolving", " items", progress) as bar:
            for query in queries:
                with _user_code(f"The resolver {spec} failed on {query.id}"):
                    answers.append(Answer(chosen=_choice(function(query), query)))
                bar.update()
        return answers

    return Resolver(SystemInfo("resolver", spec, hashlib.sha256(spec.encode() + source).hexdigest()), resolve)
