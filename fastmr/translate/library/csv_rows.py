"""`csv.reader` over one line, which is given in a list or an `io.StringIO`. Its row is pieces."""

from __future__ import annotations

import csv
import io
import operator
from collections.abc import Callable, Mapping, Sequence
from functools import partial

from fastmr.core.types import TEXT
from fastmr.expr.node import Node
from fastmr.functions._csv_line import Cells
from fastmr.functions.pieces import Cut, PiecesOf
from fastmr.translate.loops import Stream
from fastmr.translate.nodes import all_of, only_where, present
from fastmr.translate.operations import RULES, rule, test
from fastmr.translate.pieces import Pieces
from fastmr.translate.strings import EMPTY, is_text
from fastmr.translate.trace import Trace
from fastmr.translate.values import Const, Scalar, Value, items_of, node_of

NO_QUOTE = ord("\n")  # which no line has
_VALUE = operator.attrgetter("value")


class Single(Stream):
    """An iterator of one item, which is worked out when it is asked for."""

    def __init__(self, trace: Trace, item: Callable[[], Value]) -> None:
        super().__init__(trace, lambda body: body(item()))
        self._item = item

    def take(self, trace: Trace) -> Value:
        self.spend(trace)
        return self._item()


class TextFile(Single):
    """Python gets the rows in which it has anything but one line."""

    def __init__(self, trace: Trace, text: Value) -> None:
        def line() -> Value:
            trace.require(test(trace, operator.truth, text))
            return Scalar(_one_line(trace, text))

        super().__init__(trace, line)


def _next(trace: Trace, iterator: Value, default: Value | None = None, /) -> Value | None:
    return iterator.take(trace) if isinstance(iterator, Single) else None


RULES[next].insert(0, _next)  # before the rule for any iterator, which would refuse this one


def _one_line(trace: Trace, text: Value) -> Node:
    wanted = only_where(all_of(trace.path), node_of(text))
    line = Node("one_line", TEXT._replace(nullable=True), (wanted,), (csv.field_size_limit(),))
    return trace.result(line).node


@rule(io.StringIO)
def _text_file(trace: Trace, initial_value: Value, newline: Value = EMPTY) -> Value | None:
    is_usual = isinstance(newline, Const) and newline.value in (None, "", "\n")
    return TextFile(trace, initial_value) if is_text(initial_value) and is_usual else None


@rule(csv.reader)
def _reader(trace: Trace, lines: Value, /, *args: Value, **named: Value) -> Value | None:
    if (cut := _cut(args, named)) is None:
        return None

    def row(line: Node) -> Value:
        return Pieces(PiecesOf(line, cut), partial(_cell, cut.args[1]))

    if isinstance(lines, TextFile):
        return Single(trace, lambda: row(node_of(lines.take(trace))))
    items = items_of(lines)
    if items is None or len(items) != 1 or not is_text(items[0]):
        return None
    return Single(trace, lambda: row(_one_line(trace, items[0])))


def _cut(args: Sequence[Value], named: Mapping[str, Value]) -> Cut | None:
    """Python's reader checks the options, and makes one dialect of them."""
    if not all(isinstance(option, Const) for option in (*args, *named.values())):
        return None
    try:
        dialect = csv.reader(
            [], *map(_VALUE, args), **{n: _VALUE(v) for n, v in named.items()}
        ).dialect
    except (TypeError, ValueError, csv.Error):
        return None
    has_quotes = dialect.quoting in (csv.QUOTE_MINIMAL, csv.QUOTE_ALL) and dialect.doublequote
    if (
        dialect.strict
        or dialect.escapechar
        or not (has_quotes or dialect.quoting == csv.QUOTE_NONE)
    ):
        return None
    marks = [dialect.delimiter, *(dialect.quotechar or "") * has_quotes]
    taken = "\0\r\n" + " " * dialect.skipinitialspace
    if len(set(marks)) < len(marks) or any(m in taken or not m.isascii() for m in marks):
        return None
    separator, quote, *_ = *map(ord, marks), NO_QUOTE
    return Cut(Cells, TEXT._replace(nullable=False), (separator, quote, dialect.skipinitialspace))


def _cell(quote: int, trace: Trace, written: Node) -> Value:
    return Scalar(present(Node("unquote", TEXT._replace(nullable=True), (written,), (quote,))))
