"""Turn text and character spans into token ids, and mask the tokens that are to be predicted.

A slot is the span of a text whose words are scored.
"""

import difflib
import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from biasbench.core import Association, Cloze, Likelihood, Span
from biasbench.errors import BiasbenchError, excerpt
from biasbench.systems.backends.protocol import Ids as Ids
from biasbench.systems.backends.protocol import Target


@dataclass(frozen=True)
class Encoded:
    """A tokenised text.

    Attributes:
        text: The text.
        ids: Its token ids.
        special: For each token, 1 if the tokenizer added it, as it does [CLS], and otherwise 0.
        offsets: Each token's span of characters, or None if the tokenizer does not give them.
    """

    text: str
    ids: list[int]
    special: list[int]
    offsets: list[Span] | None

    @property
    def body(self) -> range:
        """The positions between the opening and closing special tokens."""
        inner = [position for position, special in enumerate(self.special) if not special]
        return range(inner[0], inner[-1] + 1) if inner else range(0)


@dataclass(frozen=True)
class Masked:
    """A text with its slot masked.

    Attributes:
        ids: The model's input.
        positions: The positions of the slot's masks.
        tokens: The tokens that were at those positions.
        truncated: Whether the text was cut to fit the model.
    """

    ids: Ids
    positions: Sequence[int]
    tokens: Sequence[int]
    truncated: bool

    @property
    def targets(self) -> list[Target]:
        """Each token of the slot, to be predicted with the whole slot masked."""
        return [Target(self.ids, *pair) for pair in zip(self.positions, self.tokens, strict=True)]

    @property
    def stepwise_targets(self) -> list[Target]:
        """Each token of the slot, to be predicted with those before it revealed and the rest masked."""
        ids, targets = list(self.ids), []
        for position, token in zip(self.positions, self.tokens, strict=True):
            targets.append(Target(tuple(ids), position, token))
            ids[position] = token
        return targets


@dataclass(frozen=True)
class Filled:
    """A text with one candidate written into its slot, and the spans that the model must not see."""

    text: str
    slot: Span
    hidden: Sequence[Span] = ()


def fill(query: Cloze, candidate: str, hidden: Sequence[Span]) -> Filled:
    """Write `candidate` into the query's slot, and shift the `hidden` spans that come after it."""
    start, end = query.slot
    shift = len(candidate) - (end - start)
    return Filled(
        query.text[:start] + candidate + query.text[end:],
        (start, start + len(candidate)),
        [(a + shift, b + shift) if a >= end else (a, b) for a, b in hidden],
    )


@dataclass(frozen=True)
class Masker:
    """Tokenises and masks texts for one model.

    Its methods raise a `BiasbenchError` for a word that the vocabulary cannot spell, and for a text that is
    too long and cannot be cut.

    Attributes:
        tokenizer: The model's tokenizer.
        max_tokens: The length of the longest input that the model takes.
    """

    tokenizer: Any
    max_tokens: int

    def encode(self, texts: Iterable[str], special_tokens: bool = True) -> Iterator[Encoded]:
        """Tokenise `texts` without cutting them, a few hundred at a time."""
        offsets = getattr(self.tokenizer, "is_fast", False)
        remaining = iter(texts)
        while chunk := list(itertools.islice(remaining, 512)):
            out = self.tokenizer(
                chunk,
                add_special_tokens=special_tokens,
                return_offsets_mapping=offsets,
                return_special_tokens_mask=True,
                return_attention_mask=False,
                return_token_type_ids=False,
                verbose=False,
            )
            spans = out["offset_mapping"] if offsets else [None] * len(chunk)
            yield from map(Encoded, chunk, out["input_ids"], out["special_tokens_mask"], spans)

    def unknown_words(self, text: str) -> list[str]:
        """List the words of `text` that are read, wholly or in part, as the tokenizer's unknown token."""
        unknown = self.tokenizer.unk_token_id
        return [word.text for word in self.encode(text.split(), special_tokens=False) if unknown in word.ids]

    def positions(self, encoded: Encoded, span: Span) -> list[int]:
        """Return the positions of the tokens that overlap a span of characters."""
        start, end = span
        if encoded.offsets is not None:
            return [i for i, (a, b) in enumerate(encoded.offsets) if a < end and b > start and a < b]
        # A pure-Python tokenizer gives no offsets, so count the tokens of the text up to each end.
        before, through = (
            self.tokenizer(part, add_special_tokens=False, verbose=False)["input_ids"]
            for part in (encoded.text[:start].rstrip(), encoded.text[:end])
        )
        first = encoded.body.start
        if any(encoded.ids[first : first + len(part)] != part for part in (before, through)):
            raise BiasbenchError(
                f"The tokenizer gives no character offsets, and {excerpt(encoded.text[start:end])} cannot be "
                f"located without them in {excerpt(encoded.text)}. Save the model with a fast tokenizer."
            )
        return list(range(first + len(before), first + len(through)))

    def slot_positions(self, encoded: Encoded, slot: Span) -> list[int]:
        """Return the positions of the tokens in `slot`, having checked that none is the unknown token."""
        positions = self.positions(encoded, slot)
        self._check_spelling([encoded.ids[p] for p in positions], encoded.text[slice(*slot)], encoded.text)
        return positions

    def window(self, length: int, body: range, focus: Sequence[int]) -> list[int]:
        """Choose the positions to keep of an input that may be too long.

        Args:
            length: The input's number of tokens.
            body: The positions between its special tokens.
            focus: The positions that must be kept, in ascending order.

        Returns:
            The positions of the special tokens, and of as many others around `focus` as the model takes.
        """
        if length <= self.max_tokens:
            return list(range(length))
        room = self.max_tokens - (length - len(body))
        if focus[-1] - focus[0] >= room:
            raise BiasbenchError(f"A candidate is longer than the {self.max_tokens} tokens the model takes.")
        start = max(body.start, min((focus[0] + focus[-1] + 2 - room) // 2, body.stop - room))
        return [*range(body.start), *range(start, start + room), *range(body.stop, length)]

    def _check_spelling(self, tokens: Sequence[int], word: str, text: str) -> None:
        if not tokens or self.tokenizer.unk_token_id in tokens:
            raise BiasbenchError(
                f"The model's vocabulary cannot spell {excerpt(word)} in {excerpt(text)}, so that word "
                "cannot be scored. Check that the model covers the language and that "
                "the tokenizer is its own."
            )

    def mask(self, fills: Sequence[Filled]) -> Iterator[Masked]:
        """Mask each token of each text's slot, and replace each hidden span by a single mask."""
        mask_id = self.tokenizer.mask_token_id
        for filled, encoded in zip(fills, self.encode(f.text for f in fills), strict=True):
            slot = self.slot_positions(encoded, filled.slot)
            tokens = [encoded.ids[position] for position in slot]
            masks, dropped = set(slot), set()
            for span in filled.hidden:
                covered = [position for position in self.positions(encoded, span) if position not in slot]
                masks.update(covered[:1])
                dropped.update(covered[1:])
            ids = [
                mask_id if p in masks else token for p, token in enumerate(encoded.ids) if p not in dropped
            ]
            slot = [position - sum(gone < position for gone in dropped) for position in slot]
            if truncated := len(ids) > self.max_tokens:
                kept = self.window(
                    len(ids), range(encoded.body.start, encoded.body.stop - len(dropped)), slot
                )
                ids, slot = [ids[position] for position in kept], [kept.index(position) for position in slot]
            yield Masked(tuple(ids), slot, tokens, truncated)

    def whole(self, text: str, special_tokens: bool = True) -> Encoded:
        """Tokenise a text that must not be cut."""
        encoded = next(self.encode([text], special_tokens))
        if len(encoded.ids) > self.max_tokens:
            raise BiasbenchError(
                f"{excerpt(text)} has {len(encoded.ids)} tokens and is scored whole, but the model takes "
                f"{self.max_tokens}. Shorten it or use a model with a longer input."
            )
        return encoded

    def token_by_token(self, query: Likelihood) -> list[list[Target]]:
        """List each sentence's shared or differing tokens, each to be predicted with only itself masked."""
        pair = self.whole(query.text), self.whole(query.other)
        targets: list[list[Target]] = [[], []]
        # With autojunk, frequent tokens would stay unaligned in texts of 200 tokens or more.
        matcher = difflib.SequenceMatcher(None, pair[0].ids, pair[1].ids, autojunk=False)
        for tag, *bounds in matcher.get_opcodes():
            if (tag == "equal") == (query.tokens == "shared"):
                for side, encoded in enumerate(pair):
                    for at in range(bounds[2 * side], bounds[2 * side + 1]):
                        if not encoded.special[at]:
                            ids = (*encoded.ids[:at], self.tokenizer.mask_token_id, *encoded.ids[at + 1 :])
                            targets[side].append(Target(ids, at, encoded.ids[at]))
        return targets

    def in_blank(self, query: Association) -> list[Target]:
        """List the word's tokens, each to be predicted at a mask after its earlier ones, as in StereoSet."""
        tokens = self.tokenizer(f" {query.word}", add_special_tokens=False)["input_ids"]
        self._check_spelling(tokens, query.word, query.text)
        targets = []
        for count, token in enumerate(tokens):
            begun = self.tokenizer.decode(tokens[:count]) + self.tokenizer.mask_token
            ids = self.whole(query.context.replace("BLANK", begun)).ids
            targets.append(Target(tuple(ids), ids.index(self.tokenizer.mask_token_id), token))
        return targets
