"""The structure of a pattern that RE2 has accepted.

What one character may be, such as `[^/]` or `\\p{Han}`, stays in RE2's syntax, for RE2 to judge.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from math import inf
from typing import NamedTuple, TypeAlias


class Character(NamedTuple):
    """One character: either any that a pattern matches, or a literal."""

    source: str = ""
    literal: str | None = None


class Assertion(NamedTuple):
    spelling: str  # \A, \z, \b or \B; or ^ or $ of a line


class Group(NamedTuple):
    number: int
    body: Tree


class Concatenation(NamedTuple):
    parts: list[Tree]


class Alternation(NamedTuple):
    branches: list[Tree]


class Repetition(NamedTuple):
    body: Tree
    least: int
    most: int | None
    is_lazy: bool


Tree: TypeAlias = Character | Assertion | Group | Concatenation | Alternation | Repetition

_ESCAPE = r"\\ (?: [xpP]\{.*?\} | x.. | [pP]. | [0-7]{1,3} | . )"
_MEMBER = rf"""(?> \[:\^?[a-z]+:\] | (?=\\[dswDSWpP]){_ESCAPE}
                 | (?:{_ESCAPE}|.) (?: -(?!\]) (?:{_ESCAPE}|.) )? )"""
_COUNT = r"(?: 0 | [1-9][0-9]{0,8} )"
_TOKEN = rf"""(?sx)
         (?P<quotation> \\Q (?P<quoted>.*?) (?:\\E|\Z) )
       | (?P<assertion> [$^] | \\[AzbB] )
       | (?P<flags> \(\? (?P<on>[imsU]*) -? (?P<off>[imsU]*) [:)] )
       | (?P<group> \( (?: \?P?< (?P<name>.*?) > )? )
       | (?P<repetition> (?P<bounds> [*+?] | \{{ {_COUNT} (?:,{_COUNT}?)? \}} ) (?P<lazy>\?)? )
       | (?P<set> \. | \[ \^?+ {_MEMBER}+? \] | (?=\\[0-9A-Za-z]){_ESCAPE} )
       | (?P<bar> \| )
       | (?P<end> \) )
       | (?P<literal> \\?. )"""
_BOUNDS = {"*": "0,", "+": "1,", "?": "0,1"}
_ENDS_OF_TEXT = {"^": r"\A", "$": r"\z"}


def parse(pattern: str) -> tuple[Tree, list[str | None]]:
    """A pattern's tree, and the name of each of its groups."""
    names: list[str | None] = []
    return _parse_body(re.finditer(_TOKEN, pattern), frozenset(), names), names


def _parse_body(
    tokens: Iterator[re.Match[str]], flags: frozenset[str], names: list[str | None]
) -> Tree:
    """Parse up to the end of the group that is open."""
    branches: list[list[Tree]] = [[]]
    for token in tokens:
        parts = branches[-1]
        match token.lastgroup:
            case "end":
                break
            case "bar":
                branches.append([])
            case "group":
                names.append(token["name"])
                parts.append(Group(len(names), _parse_body(tokens, flags, names)))
            case "flags" if token[0].endswith(":"):
                parts.append(_parse_body(tokens, _changed(flags, token), names))
            case "flags":
                flags = _changed(flags, token)
            case "repetition":
                parts.append(_repetition(parts.pop(), token, flags))
            case _:
                parts += _leaves(token, flags)
    trees = [parts[0] if len(parts) == 1 else Concatenation(parts) for parts in branches]
    return trees[0] if len(trees) == 1 else Alternation(trees)


def _changed(flags: frozenset[str], token: re.Match[str]) -> frozenset[str]:
    return flags.union(token["on"]).difference(token["off"])


def _repetition(body: Tree, token: re.Match[str], flags: frozenset[str]) -> Repetition:
    bounds = _BOUNDS.get(token["bounds"], token["bounds"][1:-1]).split(",")
    most = int(bounds[-1]) if bounds[-1] else None
    return Repetition(body, int(bounds[0]), most, bool(token["lazy"]) != ("U" in flags))


def _leaves(token: re.Match[str], flags: frozenset[str]) -> list[Tree]:
    text, prefix = token[0], f"(?{''.join(sorted(flags))})"
    if token.lastgroup == "assertion":
        return [Assertion(text if "m" in flags else _ENDS_OF_TEXT.get(text, text))]
    if token.lastgroup == "set":
        return [Character(prefix + text)]
    characters = text[-1] if token.lastgroup == "literal" else token["quoted"]
    return [
        Character(f"(?i){c}") if "i" in flags and _may_have_case(c) else Character(literal=c)
        for c in characters
    ]


def _may_have_case(character: str) -> bool:
    return character.isalpha() or not character.isascii()


def literals(tree: Tree) -> list[str]:
    """Texts that every match holds. It starts with the first of them, which may be empty."""
    runs = [""]
    for character in _spelled_out(tree):
        if character is None:
            runs.append("")
        else:
            runs[-1] += character
    return runs


def _spelled_out(tree: Tree) -> Iterator[str | None]:
    """The characters of every match, with None for each stretch that varies."""
    match tree:
        case Character():
            yield tree.literal
        case Group():
            yield from _spelled_out(tree.body)
        case Concatenation():
            for part in tree.parts:
                yield from _spelled_out(part)
        case Repetition(least=0) | Alternation():
            yield None
        case Repetition():
            yield from _spelled_out(tree.body)
            yield None


def may_be_empty(tree: Tree) -> bool:
    match tree:
        case Group():
            return may_be_empty(tree.body)
        case Concatenation():
            return all(map(may_be_empty, tree.parts))
        case Alternation():
            return any(map(may_be_empty, tree.branches))
        case Repetition():
            return tree.least == 0 or may_be_empty(tree.body)
    return isinstance(tree, Assertion)


def reach(tree: Tree) -> float:
    """How many of a text's first characters may take part in a match."""
    first = tree
    while isinstance(first, Group | Concatenation) and first != Concatenation([]):
        first = first.body if isinstance(first, Group) else first.parts[0]
    return _longest(tree) if first == Assertion(r"\A") else inf


def _longest(tree: Tree) -> float:
    match tree:
        case Group():
            return _longest(tree.body)
        case Concatenation():
            return sum(map(_longest, tree.parts))
        case Alternation():
            return max(map(_longest, tree.branches))
        case Repetition():
            return inf if tree.most is None else tree.most and tree.most * _longest(tree.body)
    return isinstance(tree, Character)
