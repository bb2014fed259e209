"""Split a text into linked tokens, after hiding the code, markup and addresses in it."""

import re
import unicodedata
from dataclasses import dataclass, field
from functools import lru_cache

from biasbench.text.english import FUNCTION_WORDS

EMAIL = r"(?<![\w.+-])[\w.+-]+@[\w-]+(?:\.[\w-]+)+"
URL = (
    r"""(?:https?://|www\.|(?<![\w.-])[\w.-]+\.(?:com|org|net|io|dev|edu|gov)\b)[^\s<>"')\]]*(?<![.,;:!?])"""
)
_CODE = (
    r"```.*?```",
    r"<(?P<element>code|pre|script|style)\b.{0,5000}?</(?P=element)>",
    r"(?<!`)`[^`\n]{1,200}(?<!')`(?!`)",
    r"\{[^{}\n]{0,200}\}",
    r"(?<![\w/])(?:[A-Za-z]:\\|~?/|\./)\w[\w./\\-]*",  # a path
    r"(?<![\w.-])[\w.-]+\.(?:py|js|txt|pdf|docx?|xlsx?|csv|json|png|jpe?g|log|html?|zip|exe)\b",
    r"(?<![\w.])\w[\w.]*(?:\((?!s\))\S{0,80}\)|=\S+)",  # a call or an assignment
    r"\b[^\W_]+_+[^\W_]\w*",
    r"(?<!\w)[@#]\w+",
)
_MARKUP = r"(?P<line_break></?(?:br|p|div|li|tr|td|h\d)\b[^<>]{0,500}>)|(?P<tag></?[A-Za-z][^<>@]{0,500}>)"
_NOT_PROSE = re.compile("|".join((*_CODE, EMAIL, URL, _MARKUP)), re.DOTALL)
_HINT_OF_CODE = re.compile(r"[@#/\\`<{_=]|\w\(|\.[a-z]{2}")
_REPLY_MARKS = re.compile(r"^[ |:#]*>[ |:#>]*", re.MULTILINE)
_APOSTROPHE = r"(?:['’]|&#0?39;|&apos;)"
_CLITIC = rf"{_APOSTROPHE}(?i:s|d|ll|ve|re|m)\b"
# An asterisk stands for a letter in a censored word, and in text that was cut down to ASCII.
_LETTERS = r"[^\W_]+(?:(?:[\u0300-\u036f]+|\*(?=[a-z]))[^\W_]*)*"
_TOKEN = re.compile(
    rf"((?:[A-Z]|(?i:mrs?|ms|dr|prof|st|jr|sr|rev|lt|col|gen|capt|sgt|hon|mt))(?=\.)"
    rf"|{_LETTERS}(?:(?:-|(?!{_CLITIC})['’]){_LETTERS})*)((?:{_CLITIC})*)"
    r"|(``|''|\n\s*\n|\n(?![ \t]*[a-z])|&\w+;|[^\s\0*_])"
)
_ABBREVIATIONS = frozenset("mr mrs ms dr prof st jr sr rev lt col gen capt sgt hon mt".split())
OPENING_QUOTES = frozenset({"``", "“", "‘", "«"})


@dataclass(slots=True, eq=False)
class Token:
    """A word, a punctuation mark or a line break.

    Attributes:
        text: The token as it is written, without its ending.
        key: The text in lower case and without accents. It is a newline for any line break.
        start: The offset of its first character.
        ending: What follows a word and belongs to it: a clitic such as "'s", or an abbreviation's full stop.
        sentence: The number of its sentence.
        is_first: Whether it begins a sentence or a quotation, where any word has a capital.
        is_proper: Whether it is taken for part of a proper noun. `capitals` decides that.
        before: The previous token. Past either end of the text there is an empty one.
        after: The next token.
    """

    text: str
    key: str
    start: int
    ending: str = ""
    sentence: int = 0
    is_first: bool = False
    is_proper: bool = False
    before: "Token" = field(init=False, repr=False)
    after: "Token" = field(init=False, repr=False)

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def is_word(self) -> bool:
        return self.key[:1].isalnum()

    @property
    def is_content_word(self) -> bool:
        return self.is_word and self.key not in FUNCTION_WORDS

    @property
    def is_initial(self) -> bool:
        return len(self.text) == 1 and self.text.isupper()

    @property
    def is_year(self) -> bool:
        return len(self.key) == 4 and self.key.isdigit() and "1000" < self.key < "2100"

    @property
    def is_possessive(self) -> bool:
        return self.ending.lower().endswith("s")

    @property
    def opens_quotation(self) -> bool:
        stands_before_word = self.start > self.before.end and self.end == self.after.start
        return self.key in OPENING_QUOTES or (self.key in {'"', "'", "''"} and stands_before_word)


@lru_cache(maxsize=10_000)
def _without_accents(word: str) -> str:
    letters = unicodedata.normalize("NFD", word.replace("’", "'").replace("ø", "o").replace("ł", "l"))
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


def _hidden(match: re.Match[str]) -> str:
    """Return a stand-in of the same length: a number for code or an address, and nothing for a tag."""
    if match["line_break"]:
        return "\n\n".ljust(len(match[0]), "\0")
    return ("\0" if match["tag"] else "0") * len(match[0])


def hide_code(text: str) -> str:
    """Blank out the code, markup, addresses and a reply's ">" marks in `text`, and keep every offset."""
    prose = _NOT_PROSE.sub(_hidden, text) if _HINT_OF_CODE.search(text) else text
    return _REPLY_MARKS.sub(lambda marks: " " * len(marks[0]), prose) if ">" in prose else prose


def tokenize(text: str) -> list[Token]:
    """Split `text` into tokens, each linked to its neighbours."""
    edge = last = Token("", "", -1)
    edge.before = edge.after = edge
    tokens, sentence, is_first = [], 0, True
    for match in _TOKEN.finditer(text):
        word, clitic, mark = match.groups()
        if word:
            key = word.lower() if word.isascii() else _without_accents(word.lower())
            if last.ending == "." and key in FUNCTION_WORDS and word.istitle() and len(word) > 1:
                sentence, is_first = sentence + 1, True  # The abbreviation ended a sentence.
            if last.key in {'"', "'", "''"} and last.end == match.start() and last.start > last.before.end:
                is_first = True
            token = Token(word, key, match.start(), clitic, sentence, is_first)
            is_first = False
        elif mark == "." and last.end == match.start() and (last.key in _ABBREVIATIONS or last.is_initial):
            last.ending = "."
            continue
        else:
            token = Token(mark, mark[0] if mark[0] == "\n" else mark, match.start(), "", sentence)
            if token.key in ".!?\n":
                sentence, is_first = sentence + (not is_first), True
            elif mark in OPENING_QUOTES or mark in ":•|":
                is_first = True
        token.before, token.after = last, edge
        if last is not edge:
            last.after = token
        tokens.append(token)
        last = token
    return tokens


@dataclass(frozen=True)
class Change:
    """A word to be swapped.

    Attributes:
        token: The word.
        kind: "pronoun", "name", "noun" or "title".
        gender: "male" or "female", before the swap.
        counterpart: Its replacement. A name has none here, because `renaming` chooses them all together.
    """

    token: Token
    kind: str
    gender: str
    counterpart: str = ""
