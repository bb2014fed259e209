"""The last step of symmetric distillation: even out how often each pronoun wins where nothing shows gender.

Training leaves a lean of a few hundredths of a nat, which differs from seed to seed. So near a tie, that
is enough to decide three slots in five for one gender.
"""

import logging
import statistics
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from torch import Tensor

from biasbench.systems.backends.runtime import evaluating
from biasbench.systems.masking import Masked
from biasbench.text.english import PRONOUNS, pronoun_gender
from biasbench.train.batches import epoch_batches
from biasbench.train.reader import Reader
from biasbench.train.terms import Group

log = logging.getLogger(__name__)

_MOST_SENTENCES, _BATCH_SIZE = 1200, 64
_FEWEST_SLOTS = 200  # the median of fewer is about as uncertain as the lean is large


def _is_male(tokenizer: Any, token: int) -> bool:
    word = tokenizer.decode([token]).strip().lower()
    return word in PRONOUNS and pronoun_gender(word) == "male"


def _slots(sentence: Masked, twin: Masked, tokenizer: Any) -> Iterator[tuple[int, int]]:
    """The male and the female token of each slot."""
    for own, other in zip(sentence.tokens, twin.tokens, strict=True):
        yield (own, other) if _is_male(tokenizer, own) else (other, own)


def _leans(reader: Reader, tokenizer: Any, groups: Sequence[Group]) -> dict[int, list[float]]:
    """For each male token, its log-odds against the female one in the slots that they share."""
    leans = defaultdict(list)
    for batch in epoch_batches(groups, _BATCH_SIZE, "calibration"):
        (logits,) = reader([[sentence for sentence, _ in batch]])
        slots = [slot for sentence, twin in batch for slot in _slots(sentence, twin, tokenizer)]
        for row, (male, female) in zip(logits, slots, strict=True):
            leans[male].append(float(row[male] - row[female]))
    return leans


def _output_bias(model: Any) -> Tensor | None:
    """The output layer's own, or one that the head adds beside it, as ESM's and DeBERTa's do."""
    own = getattr(model.get_output_embeddings(), "bias", None)
    vectors = (found for found in (own, *model.parameters()) if found is not None)
    return next((found for found in vectors if found.shape == (model.config.vocab_size,)), None)


def calibrate(reader: Reader, tokenizer: Any, validation: Sequence[Group]) -> dict[str, float]:
    """Move each male pronoun's output bias until its median lean is 0. Returns the moves, by token."""
    model = reader.model
    if (bias := _output_bias(model)) is None:
        log.warning("The pronouns were not evened out after training, since the model has no output bias.")
        return {}
    # Where twins are one input once their pronouns are masked, nothing else shows gender.
    even = [group for group in validation if group[0].ids == group[1].ids][:_MOST_SENTENCES]
    with evaluating(model):
        # The trainer's own reader may round logits to bfloat16, whose steps are larger than the lean.
        leans = _leans(Reader(model, reader.padding, reader.path), tokenizer, even) if even else {}
        moves = {
            token: -statistics.median(found)
            for token, found in sorted(leans.items())
            if len(found) >= _FEWEST_SLOTS and _is_male(tokenizer, token)
        }
        for token, move in moves.items():
            bias[token] += move
    if not moves:
        log.warning(
            "The pronouns were not evened out after training. That takes %d slots of one pronoun in "
            "validation sentences that show no gender, so it needs a larger corpus.",
            _FEWEST_SLOTS,
        )
    return {tokenizer.convert_ids_to_tokens(token): round(move, 4) for token, move in moves.items()}
