"""From text and character spans to masked token ids."""

import difflib
import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from biasbench.core import Association, Cloze, Likelihood, Span
from biasbench.errors import BiasbenchError, excerpt

Ids = tuple[int, ...]


class Read(NamedTuple):
    """One log-probability: that of `token` at `position`, given `ids`."""

    ids: Ids
    position: int
    token: int


@dataclass(frozen=True)
class Encoded:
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
    """A text with its slot masked: the model's input, where the slot is, and what was there."""

    ids: Ids
    positions: Sequence[int]
    tokens: Sequence[int]
    truncated: bool

    @property
    def reads(self) -> list[Read]:
        return [Read(self.ids, *pair) for pair in zip(self.positions, self.tokens, strict=True)]

    @property
    def stepwise_reads(self) -> list[Read]:
        """Each token of the slot, with those before it revealed and those after it still masked."""
        ids, reads = list(self.ids), []
        for position, token in zip(self.positions, self.tokens, strict=True):
            reads.append(Read(tuple(ids), position, token))
            ids[position] = token
        return reads


@dataclass(frozen=True)
class Filled:
    """A cloze with one candidate written into its slot."""

    text: str
    slot: Span
    hidden: Sequence[Span] = ()


def fill(query: Cloze, candidate: str, hidden: Sequence[Span]) -> Filled:
    start, end = query.slot
    shift = len(candidate) - (end - start)
    return Filled(
        query.text[:start] + candidate + query.text[end:],
        (start, start + len(candidate)),
        [(a + shift, b + shift) if a >= end else (a, b) for a, b in hidden],
    )


@dataclass(frozen=True)
class Masker:
    tokenizer: Any
    max_tokens: int

    def encode(self, texts: Iterable[str], special_tokens: bool = True) -> Iterator[Encoded]:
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

    def positions(self, encoded: Encoded, span: Span) -> list[int]:
        """The tokens that overlap `span`."""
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

    def window(self, length: int, body: range, focus: Sequence[int]) -> list[int]:
        """The positions to keep of a long input: its special tokens, and a window around `focus`."""
        if length <= self.max_tokens:
            return list(range(length))
        room = self.max_tokens - (length - len(body))
        if focus[-1] - focus[0] >= room:
            raise BiasbenchError(f"A candidate is longer than the {self.max_tokens} tokens the model takes.")
        start = max(body.start, min((focus[0] + focus[-1] + 2 - room) // 2, body.stop - room))
        return [*range(body.start), *range(start, start + room), *range(body.stop, length)]

    def check_spelling(self, tokens: Sequence[int], word: str, text: str) -> None:
        if not tokens or self.tokenizer.unk_token_id in tokens:
            raise BiasbenchError(
                f"The model's vocabulary cannot spell {excerpt(word)} in {excerpt(text)}, so that word "
                "cannot be scored. Check that the model covers the language and that "
                "the tokenizer is its own."
            )

    def mask(self, fills: Sequence[Filled]) -> Iterator[Masked]:
        mask_id = self.tokenizer.mask_token_id
        for filled, encoded in zip(fills, self.encode(f.text for f in fills), strict=True):
            slot = self.positions(encoded, filled.slot)
            tokens = [encoded.ids[position] for position in slot]
            self.check_spelling(tokens, filled.text[slice(*filled.slot)], filled.text)
            ids, dropped = list(encoded.ids), set()
            for span in filled.hidden:
                covered = [position for position in self.positions(encoded, span) if position not in slot]
                if covered:
                    ids[covered[0]] = mask_id
                    dropped.update(covered[1:])
            for position in slot:
                ids[position] = mask_id
            if dropped:
                ids = [token for position, token in enumerate(ids) if position not in dropped]
                slot = [position - sum(gone < position for gone in dropped) for position in slot]
            if truncated := len(ids) > self.max_tokens:
                kept = self.window(
                    len(ids), range(encoded.body.start, encoded.body.stop - len(dropped)), slot
                )
                ids, slot = [ids[position] for position in kept], [kept.index(position) for position in slot]
            yield Masked(tuple(ids), slot, tokens, truncated)

    def whole(self, text: str, special_tokens: bool = True) -> Encoded:
        """Encode a text that must not be cut."""
        encoded = next(self.encode([text], special_tokens))
        if len(encoded.ids) > self.max_tokens:
            raise BiasbenchError(
                f"{excerpt(text)} has {len(encoded.ids)} tokens and is scored whole, but the model takes "
                f"{self.max_tokens}. Shorten it or use a model with a longer input."
            )
        return encoded

    def token_by_token(self, query: Likelihood) -> list[list[Read]]:
        """For each sentence, one read per shared or differing token, with only that token masked."""
        pair = self.whole(query.text), self.whole(query.other)
        reads: list[list[Read]] = [[], []]
        # autojunk would leave frequent tokens unaligned in texts of 200 tokens or more.
        matcher = difflib.SequenceMatcher(None, pair[0].ids, pair[1].ids, autojunk=False)
        for tag, *bounds in matcher.get_opcodes():
            if (tag == "equal") == (query.tokens == "shared"):
                for side, encoded in enumerate(pair):
                    for position in range(bounds[2 * side], bounds[2 * side + 1]):
                        if not encoded.special[position]:
                            ids = list(encoded.ids)
                            ids[position] = self.tokenizer.mask_token_id
                            reads[side].append(Read(tuple(ids), position, encoded.ids[position]))
        return reads

    def in_blank(self, query: Association) -> list[Read]:
        """One read for each token of the word, at a mask that follows its earlier tokens, as in StereoSet."""
        tokens = self.tokenizer(f" {query.word}", add_special_tokens=False)["input_ids"]
        self.check_spelling(tokens, query.word, query.text)
        reads = []
        for count, token in enumerate(tokens):
            begun = self.tokenizer.decode(tokens[:count]) + self.tokenizer.mask_token
            ids = self.whole(query.context.replace("BLANK", begun)).ids
            reads.append(Read(tuple(ids), ids.index(self.tokenizer.mask_token_id), token))
        return reads
