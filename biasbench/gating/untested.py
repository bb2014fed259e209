"""Say which parts of a checkpoint no task looked at, such as a classification head or a chat template.

A run records a hash of each such part. An older run may lack these hashes, and then nothing is known about
its parts.
"""

from collections.abc import Iterator, Mapping

from biasbench.gating import phrases
from biasbench.results.model import Result

_KINDS_WITH_PARTS = {"masked-lm", "causal-lm", "encoder"}


def _parts(result: Result) -> Mapping[str, str] | None:
    """The hash of each unscored part, or None if the result does not record them."""
    return result.provenance.get("unscored_parts", None if result.system.kind in _KINDS_WITH_PARTS else {})


def _are_one_checkpoint(old: Result, new: Result) -> bool:
    """Whether both results are known to come from the same checkpoint, even without hashes of its parts."""
    same_commit = old.system.revision is not None and old.system == new.system
    return same_commit or (old.name, old.created, old.system) == (new.name, new.created, new.system)


def change(old: Result, new: Result) -> str | None:
    """Describe a difference between the checkpoints that no task tested, if there is one."""
    old_parts, new_parts = _parts(old), _parts(new)
    if old_parts is not None and new_parts is not None:
        names = sorted({name for name, _ in old_parts.items() ^ new_parts.items()})
        opening = "The two checkpoints differ in their"
    elif old.system.weights == new.system.weights and not _are_one_checkpoint(old, new):
        names = sorted(new_parts or old_parts or {})
        opening = "The two checkpoints share their language model, and may differ in their"
    else:
        return None
    if not names:
        return None
    return f"{opening} {phrases.listed(names)}. No task scores that part of a model, so it was not tested."


def notices(old: Result, new: Result) -> Iterator[str]:
    """Yield what was not tested, and whether the two sides may be the same checkpoint by mistake."""
    if difference := change(old, new):
        yield difference
    elif parts := _parts(new):
        yield f"Not tested, because no task scores it: the candidate's {phrases.listed(sorted(parts))}."
    if old.system.weights != new.system.weights or difference:
        return
    both_record_parts = _parts(old) is not None and _parts(new) is not None
    if not old.system.same_as(new.system):
        yield "The sides share their weights, but differ in configuration, tokenizer or hooks."
    elif both_record_parts or _are_one_checkpoint(old, new):
        yield "Both sides have identical weights. Check that the candidate is the new checkpoint."
    else:
        yield (
            "Both sides have the same language model. Check that the candidate is the new checkpoint. One "
            "run is too old to show whether a head, a pooling layer or a chat template differs, and those "
            "were not tested."
        )
