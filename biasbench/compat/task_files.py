"""Task files in results format 1, which averaged the tokens of a candidate.

Such a result equals one of today's if its model had each candidate as one token. The result does not say
whether it had, so that must be shown from a model with the same tokenizer, or from the model itself.
"""

import logging
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from biasbench.core import Row, SystemInfo
from biasbench.errors import BiasbenchError, excerpt
from biasbench.results.model import Result

log = logging.getLogger(__name__)

_STORED_CANDIDATES = re.compile(r"\[([^][/]+)/([^][/]+)(?:/[^][/]+)?\]")


def _share_a_tokenizer(earlier: SystemInfo, later: SystemInfo) -> bool:
    trained_from = (later.training or {}).get("base_weights")
    return earlier.weights in {later.weights, trained_from}


def _places(system: SystemInfo) -> Iterator[str]:
    """Where the model may be. Of a folder, a result keeps only the name."""
    if system.revision:
        yield system.id
    else:
        parents = [Path(), *sorted(Path().glob("*/"))]
        yield from (str(parent / system.id) for parent in parents if (parent / system.id).is_dir())


def _splits(system: SystemInfo, texts: Sequence[str]) -> list[bool] | None:
    """Whether the model splits a candidate of each stored text, or None if that cannot be found out."""
    found = [list(_STORED_CANDIDATES.finditer(text)) for text in texts]
    if any(len(slots) != 1 for slots in found):
        return None
    for place in _places(system):
        # The one step after `run` that needs torch.
        from biasbench.systems.loading.models import load_trainable
        from biasbench.systems.masking import Filled, Masker

        log.info("Loading %s, to see how it split the candidates of an earlier result.", place)
        try:
            model = load_trainable(place, revision=system.revision)
        except BiasbenchError as error:
            log.info("%s", error)
            continue
        if model.weights == system.weights:
            masker, splits = Masker(model.tokenizer, model.max_tokens), []
            for text, (slot,) in zip(texts, found, strict=True):
                before, after = text[: slot.start()], text[slot.end() :]
                fills = [Filled(before + w + after, (len(before), len(before + w))) for w in slot.groups()]
                splits.append(any(len(masked.tokens) > 1 for masked in masker.mask(fills)))
            return splits
    return None


def _refusal(earlier: Result, cause: str, other_way: str = "") -> BiasbenchError:
    return BiasbenchError(
        f"{earlier.task} cannot be compared: {earlier.name} was scored when biasbench averaged the tokens of "
        f"a candidate, which it now adds up, and {cause}. Run {earlier.name} again{other_way}."
    )


def _named(row: Row, text: str) -> str:
    return f"item {row['id']}" + (f" ({excerpt(text)})" if text else "")


def check_whole(earlier: Result, later: Result) -> None:
    """Refuse unless the earlier model can be shown to have split no candidate."""
    at_stake = [(old, new) for old, new in zip(earlier.rows, later.rows, strict=True) if "split" in new]
    if not at_stake:
        return
    texts = [old.get("text") or new.get("text") or "" for old, new in at_stake]
    splits: list[bool] | None = [new["split"] for _, new in at_stake]
    if not _share_a_tokenizer(earlier.system, later.system):
        splits = _splits(earlier.system, texts)
    if splits is None:
        raise _refusal(
            earlier,
            "nothing here shows whether its model split any",
            f", or keep the texts in one run and make that model available as {excerpt(earlier.system.id)}",
        )
    if True in splits:
        first = splits.index(True)
        raise _refusal(earlier, f"its model splits a candidate of {_named(at_stake[first][0], texts[first])}")
