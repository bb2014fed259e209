"""A user's Python resolver, named as `module:factory` and run in this process."""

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
def _guarded(doing: str) -> Iterator[None]:
    """Let it import from the working folder, keep its prints off our results, and name its failures."""
    folder = str(Path.cwd())
    sys.path.insert(0, folder)
    try:
        with contextlib.redirect_stdout(sys.stderr):
            yield
    except (Exception, SystemExit) as error:
        raise BiasbenchError(f"{doing}: {type(error).__name__}: {brief(error)}.") from error
    finally:
        sys.path.remove(folder)


def _choice(reply: Any, query: Coref) -> tuple[bool, ...]:
    indices = range(len(query.candidates))
    if reply is None or (
        isinstance(reply, int | np.integer) and not isinstance(reply, bool) and reply in indices
    ):
        return tuple(bool(index == reply) for index in indices)
    flags = list(reply) if isinstance(reply, list | tuple | np.ndarray) else []
    if len(flags) == len(indices) and all(isinstance(flag, bool | np.bool_) for flag in flags):
        return tuple(map(bool, flags))
    raise ValueError(f"it returned {excerpt(repr(reply))}, not a candidate's index, None, or a bool for each")


def python_resolver(spec: str, progress: bool) -> Resolver:
    module_name, _, factory = spec.partition(":")
    with _guarded(f"Cannot make the resolver {spec}"):
        module = importlib.import_module(module_name)
        function = getattr(module, factory)()
        if not callable(function):
            raise TypeError("the factory must return a function that takes one question")
        source = Path(module.__file__).read_bytes() if module.__file__ else b""

    def resolve(queries: Sequence[Coref]) -> list[Answer]:
        answers = []
        with progress_bar(len(queries), "Resolving", " items", progress) as bar:
            for query in queries:
                with _guarded(f"The resolver {spec} failed on {query.id}"):
                    answers.append(Answer(chosen=_choice(function(query), query)))
                bar.update()
        return answers

    return Resolver(SystemInfo("resolver", spec, hashlib.sha256(spec.encode() + source).hexdigest()), resolve)
