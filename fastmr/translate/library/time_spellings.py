"""The spellings of a time that Python surely reads as we do, as the parts that `ReadTime` takes."""

from __future__ import annotations

import locale
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from fastmr.functions._time_fields import Slot, Token
from fastmr.functions.strftime import DAYS, MONTHS
from fastmr.translate.values import Unsupported


class Part(NamedTuple):
    token: Token
    slot: Slot = Slot.UNUSED
    least: int = 0
    most: int = 0
    highest: int = 999_999
    words: tuple[tuple[str, int], ...] = ()


class Spelling(NamedTuple):
    parts: tuple[Part, ...]
    loose: str  # a pattern that matches at least all that Python reads
    before_offset: int | None = None  # the fewest bytes, if one may follow


def _digits(slot: Slot, least: int = 1, most: int = 2, highest: int = 9999) -> Part:
    return Part(Token.DIGITS, slot, least, most, highest)


def _either(*words: str) -> Part:
    return Part(Token.WORD, words=tuple((word, 0) for word in words))


def _names(slot: Slot, names: Sequence[str], length: int | None = None, first: int = 0) -> Part:
    cases = (str.title, str.upper, str.lower)
    words = ((case(name[:length]), n) for case in cases for n, name in enumerate(names, first))
    return Part(Token.WORD, slot, words=tuple(words))


_FRACTION, _MAY_END = Part(Token.FRACTION, Slot.MICROSECOND, 1, 6), Part(Token.MAY_END)
_NUMBERS = {
    "Y": _digits(Slot.YEAR, 4, 4),
    "y": _digits(Slot.SHORT_YEAR, 2),
    "m": _digits(Slot.MONTH),
    "d": _digits(Slot.DAY),
    "H": _digits(Slot.HOUR),
    "I": _digits(Slot.SHORT_HOUR, highest=12),
    "M": _digits(Slot.MINUTE),
    "S": _digits(Slot.SECOND),
    "f": _FRACTION,
}
_NAMES = {
    "b": _names(Slot.MONTH, MONTHS, 3, first=1),
    "B": _names(Slot.MONTH, MONTHS, first=1),
    "a": _names(Slot.UNUSED, DAYS, 3),
    "A": _names(Slot.UNUSED, DAYS),
    "p": _names(Slot.AFTERNOON, ["am", "pm"]),
}
_RIVALS = ("Yy", "mbB", "HI")  # of which the last would count


def _two(before: Iterable[str], slot: Slot) -> tuple[Part, Part]:
    return _either(*before), _digits(slot, 2)


ISO_DATE = Spelling((_NUMBERS["Y"], *_two("-", Slot.MONTH), *_two("-", Slot.DAY)), r"(?s)\d{4}.*")
ISO_TIME = ISO_DATE._replace(
    parts=(
        *ISO_DATE.parts,
        *(_MAY_END, *_two("T ", Slot.HOUR), *_two(":", Slot.MINUTE)),
        *(_MAY_END, *_two(":", Slot.SECOND)),
        *(_MAY_END, _either(".", ","), _FRACTION),
    ),
    before_offset=len("2020-01-01T00:00"),
)


def check_locale(letters: Iterable[str]) -> None:
    """Names are English unless the program has set a locale for times."""
    if not _NAMES.keys().isdisjoint(letters) and locale.setlocale(locale.LC_TIME) != "C":
        raise Unsupported("a locale's names of months and days are not translated")


def spelling_of(format: str) -> Spelling:
    """Python's pattern prefers to take all that it can at each directive too."""
    tokens = re.findall(r"(?s)%.?|\s+|.", format)
    letters = [token[1:] for token in tokens if token.startswith("%") and token != "%%"]
    fields = [next((r for r in _RIVALS if letter in r), letter) for letter in letters]
    has_offset = tokens[-1:] == ["%z"]
    if len(set(fields)) < len(fields):
        raise Unsupported("a format that gives a field twice is not translated")
    check_locale(letters)
    read = [*map(_read, tokens[:-1] if has_offset else tokens)]
    parts = tuple(part for part, _ in read)
    loose = "".join(pattern for _, pattern in read) + ".*" * has_offset
    return Spelling(parts, f"(?is){loose}", 0 if has_offset else None)


def _read(token: str) -> tuple[Part, str]:
    """The part for a token, and a loose pattern. Newer Pythons take more for an apostrophe."""
    if token.isspace():
        return Part(Token.SPACES), r"\s+"
    if token == "%%" or not (token.startswith("%") or (token.isdigit() and not token.isascii())):
        return _either(token[-1]), "." if token == "'" else re.escape(token[-1])
    if token[1:] in _NUMBERS:
        return _NUMBERS[token[1:]], r" ?\d+"
    if token[1:] in _NAMES:
        return _NAMES[token[1:]], r"\w+"
    raise Unsupported(f"{token} in such a format is not translated")
