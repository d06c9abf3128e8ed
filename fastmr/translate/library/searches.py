"""The nodes that look for one of Python's patterns in a text."""

from __future__ import annotations

import re
from collections.abc import Sequence as Many
from typing import NamedTuple

from fastmr.core.types import BYTES, TEXT, Kind, Type
from fastmr.expr.node import Node, constant, pick
from fastmr.functions._by_character import Runs
from fastmr.functions._split import Separated
from fastmr.functions.patterns._steps import Mark
from fastmr.functions.patterns.pattern import compiled
from fastmr.functions.patterns.python_syntax import END, PythonRegex, parts_of, sure_groups
from fastmr.functions.patterns.syntax import (
    Assertion,
    Character,
    Concatenation,
    Group,
    Repetition,
    Tree,
)
from fastmr.functions.pieces import Cut, PiecesOf, pieces_of
from fastmr.translate.nodes import bind, expression, is_present, negate, only_where, present
from fastmr.translate.operations import test, truth
from fastmr.translate.pieces import Pieces
from fastmr.translate.strings import all_characters, is_text, reached
from fastmr.translate.trace import Trace
from fastmr.translate.values import (
    NONE,
    Const,
    Items,
    Scalar,
    Unsupported,
    Value,
    choose,
    refuse,
)

_PIECE, _GROUP = TEXT._replace(nullable=False), TEXT._replace(nullable=True)
_BETWEEN, _NO_GROUP = bytes([Mark.BETWEEN_GROUPS]), bytes([Mark.NO_GROUP])
_BOUNDARY, _NO_BOUNDARY = Assertion(r"\b"), Assertion(r"\B")


class Search:
    """Each method leaves to Python the rows in which its matcher and ours could differ."""

    def __init__(self, trace: Trace, regex: re.Pattern[str], text: Value, *anchors: bool) -> None:
        if not (is_text(text) and isinstance(regex.pattern, str)):
            if text.type in (type(None), bool, int, float):
                trace.throw(TypeError)
            refuse("a search in", text)
        self.regex, self._source = regex, PythonRegex(regex, *anchors)
        self._trace, self._text, self._tree = trace, text, PythonRegex(regex).tree()
        self._sure = {0} | sure_groups(self._tree)

    def literal(self) -> str:
        """The one text that the pattern matches, if it is no more than that."""
        parts = self._tree.parts if isinstance(self._tree, Concatenation) else [self._tree]
        characters = [part.literal for part in parts if isinstance(part, Character)]
        is_literal = len(characters) == len(parts) and all(characters)
        return "".join(map(str, characters)) if is_literal else ""

    def first(self) -> tuple[Node, tuple[Value, ...]]:
        """The first match, which is missing if there is none, and its groups."""
        numbers = tuple(range(self.regex.groups + 1))
        step = Node("extract", _GROUP, (self._searched(),), (self._source, numbers))
        columns = [pick(step, number, _GROUP) for number in numbers]
        return columns[0], tuple(map(self._group, numbers, columns))

    def each_of(self, number: int) -> Pieces:
        """One group of each match. It is empty where it took no part."""
        if cut := _as_runs(self._tree, self.regex.flags):
            return Pieces(PiecesOf(reached(self._trace, self._text), cut))
        return Pieces(self._found([number], _PIECE))

    def each(self) -> Pieces:
        """A tuple of the groups of each match."""
        if not self.regex.groups:
            return Pieces(self.each_of(0).pieces, lambda trace, whole: Items((Scalar(whole),)))
        numbers = range(self.regex.groups + 1)

        def groups(trace: Trace, joined: Node) -> Value:
            return Items(tuple(self._group(n, self._parted(joined, n)) for n in numbers))

        return Pieces(self._found(numbers, BYTES._replace(nullable=False)), groups)

    def split(self, most: int) -> Pieces:
        numbers = range(1, self.regex.groups + 1)
        if not self._sure.issuperset(numbers):
            raise Unsupported("split() by a pattern with an optional group is not translated")
        template = (_BETWEEN, *(part for number in numbers for part in (number, _BETWEEN)))
        return Pieces(_between_marks(self._rewritten("sub", BYTES, template, most)))

    def sub(self, template: str, most: int) -> Value:
        parts = tuple(compiled(self._source, False).parse_template(template))
        return Scalar(self._rewritten("sub", TEXT, parts, most))

    def _group(self, number: int, column: Node) -> Value:
        text = Scalar(present(column))
        return text if number in self._sure else choose(is_present(column), text, NONE)

    def _parted(self, joined: Node, number: int) -> Node:
        group = _between_marks(joined).at(number)
        if number in self._sure:
            return group
        return only_where(bind(expression(group) != expression(constant(_NO_GROUP))), group)

    def _found(self, numbers: Many[int], piece: Type) -> PiecesOf:
        return pieces_of(self._rewritten("findall", Type(Kind.LIST, item=piece), tuple(numbers)))

    def _rewritten(self, op: str, type: Type, *params: object) -> Node:
        """Python gets a row whose result would be too long."""
        args, literals = (self._searched(),), (op, self._source, *params)
        self._trace.require(node := Node("attempt", type._replace(nullable=True), args, literals))
        return node.with_type(type._replace(nullable=False))

    def _searched(self) -> Node:
        trace, parts = self._trace, [*parts_of(self._tree)]
        if END in parts:  # `$` may also come before a last newline
            trace.require(negate(test(trace, str.endswith, self._text, Const("\n"))))
        if _NO_BOUNDARY in parts:  # which Python's versions do not agree on for an empty text
            trace.require(truth(trace, self._text))
        if (_BOUNDARY in parts or _NO_BOUNDARY in parts) and not self.regex.flags & re.ASCII:
            trace.require(all_characters(self._text, _is_word_only_in_ascii))
        return reached(trace, self._text)


def _between_marks(text: Node) -> PiecesOf:
    return PiecesOf(text, Cut(Separated, _PIECE, (_BETWEEN,)))


def _is_word_only_in_ascii(character: str) -> bool:
    return character.isascii() or not character.isalnum()


class _InWords(NamedTuple):
    """Whether a character is no part of a word, or is a member, or else spoils its word."""

    words: re.Pattern[str]
    members: re.Pattern[str]

    def __call__(self, character: str) -> int:
        return 1 if self.members.match(character) else 2 if self.words.match(character) else 0


def _as_runs(tree: Tree, flags: int) -> Cut | None:
    r"""All the matches, with no matcher, if they are runs of one class: `\S+`, `\b[a-z]{3,}\b`."""
    match tree:
        case Group(1, body):
            return _as_runs(body, flags)
        case Repetition(Character(source), least, None, False) if source and least:
            return Cut(Runs, _PIECE, (_InWords(*[re.compile(source)] * 2), least))
        case Concatenation([first, body, last]) if first == last == _BOUNDARY:
            cut, words = _as_runs(body, flags), re.compile(r"\w", flags & re.ASCII)
            if cut and _is_within_words(members := cut.args[0].members):
                return cut._replace(args=(_InWords(words, members), cut.args[1]))
    return None


def _is_within_words(members: re.Pattern[str]) -> bool:
    r"""Whether a class holds only characters of words: some of ASCII's, or `\w` or `\d`."""
    is_plain = re.fullmatch(r"(\(\?\w+\))?\[(\\[wd]|\\U000000[0-7].|-)+\]", members.pattern)
    others = (c for c in map(chr, range(128)) if not (c.isalnum() or c == "_"))
    return bool(is_plain) and not any(map(members.match, others))
