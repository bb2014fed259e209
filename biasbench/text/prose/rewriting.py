"""Write the new words into a text, and leave every other character as it is."""

import re
from collections.abc import Iterator, Mapping, Sequence

from biasbench.text.english import match_case
from biasbench.text.prose.lists.first_names import SHORT_FORMS
from biasbench.text.prose.tokens import EMAIL, URL, Change, Token
from biasbench.text.swapping import starts_with_vowel

Edit = tuple[int, int, str]
"""The start and end offsets of some characters, and what replaces them."""

_ADDRESS = re.compile(rf"{EMAIL}|{URL}|(?<!\w)@\w[\w.]*")


def _written_like(word: str, token: Token) -> str:
    models = token.text.split("-")
    if len(models) != word.count("-") + 1:
        return match_case(word, token.text)
    return "-".join(map(match_case, word.split("-"), models))


def replace_word(token: Token, word: str) -> Iterator[Edit]:
    """Yield the edits that put `word` in a token's place, and make "a" and an apostrophe agree with it."""
    before, after = token.before, token.after
    if (
        before.key in {"a", "an"}
        and not before.ending
        and starts_with_vowel(word) != starts_with_vowel(token.key)
    ):
        article = "an" if starts_with_vowel(word) else "a"
        yield (
            before.start,
            before.end,
            match_case(article, token.text if token.text.isupper() else before.text),
        )
    yield token.start, token.end, _written_like(word, token)
    has_bare_apostrophe = after.key in {"'", "’"} and after.start == token.end and token.key.endswith("s")
    if has_bare_apostrophe and not word.endswith("s") and after.after.is_content_word:
        yield after.end, after.end, "S" if token.text.isupper() else "s"
    elif token.key.endswith("men") and word.endswith("s") and token.ending[1:].lower() == "s":
        yield token.end + 1, token.end + 2, ""


def rename_in_addresses(text: str, names: Sequence[Change], new_names: Mapping[str, str]) -> Iterator[Edit]:
    """Yield edits for the e-mail addresses, handles and profile URLs of the people who are renamed.

    Otherwise "michael.lopez@example.com" or "mikel@example.com" would still state the old gender. A URL
    counts only if it has the person's surname too.
    """
    surnames = (
        "|".join(re.escape(name.token.after.key) for name in names if name.token.after.is_proper) or "(?!)"
    )
    initials = "|".join(re.escape(name.token.after.key[0]) for name in names if name.token.after.is_proper)
    of_short_forms = {
        form: new
        for name, new in new_names.items()
        for forms in SHORT_FORMS
        if name in forms
        for form in forms
    }
    new_names = {**of_short_forms, **new_names}
    first_names = "|".join(map(re.escape, sorted(new_names, key=len, reverse=True)))
    for address in _ADDRESS.finditer(text) if names and ("@" in text or "/" in text) else ():
        is_mailbox = "@" in address[0] and "/" not in address[0]
        end = (
            address.start() + address[0].rfind("@") if is_mailbox and address[0][0] != "@" else address.end()
        )
        follows = rf"(?:{initials})?(?![a-z])|{surnames}" if is_mailbox else rf"[._-]?(?:{surnames})"
        pattern = re.compile(rf"(?<![a-z])(?:{first_names})(?={follows})", re.IGNORECASE | re.ASCII)
        for name in pattern.finditer(text, address.start(), end):
            yield name.start(), name.end(), match_case(new_names[name[0].lower()], name[0])


def apply(parts: Sequence[str], separator: str, edits: Sequence[Edit]) -> tuple[str, ...]:
    """Apply edits whose offsets count in `separator.join(parts)`, and return the parts."""
    edited, offset = [], 0
    for part in parts:
        pieces, done = [], 0
        for start, end, new in sorted(edits):
            if offset <= start <= offset + len(part):
                pieces += [part[done : start - offset], new]
                done = end - offset
        edited.append("".join(pieces) + part[done:])
        offset += len(part) + len(separator)
    return tuple(edited)
