"""The output formats that are lines of text."""

from __future__ import annotations

import codecs
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial

from fastmr.core._array import Array
from fastmr.core._array_reader import ArrayReader
from fastmr.core._batch import Column
from fastmr.core.types import BYTES, TEXT, VARLEN, Kind, is_python
from fastmr.expr.node import Node
from fastmr.formats.text.decoding import NATIVE
from fastmr.functions.registry import FUNCTIONS, ScalarFunction
from fastmr.functions.string import checked
from fastmr.functions.to_string import as_text
from fastmr.output import _render
from fastmr.output.base import Encoder, OutputFormat, Write, WriterContext

_PRINTED_FIRST = (Kind.NUMBER, Kind.LIST, Kind.OBJECT)  # as JSON, a column at a time


class TextOutput(OutputFormat):
    kernel: Callable[[Sequence[Column], Column | None, int], _render.LineWriter]

    def encoder(self, columns: Sequence[Column], part: Column | None, parts: int) -> Encoder:
        step = self.kernel(columns, part, parts)
        return Encoder(step, step.take)


class TsvOutput(TextOutput):
    def __init__(self, columns: Mapping[str, Node]) -> None:
        self.kernel, self.nodes = _render.Tsv, [as_text(node) for node in columns.values()]


class CsvOutput(TextOutput):
    def __init__(self, columns: Mapping[str, Node]) -> None:
        self._header = _csv_line([name.encode(errors="surrogateescape") for name in columns])
        self.kernel = partial(_render.Csv, header=self._header)
        self.nodes = [_csv_cell(node) for node in columns.values()]

    @contextmanager
    def writer(self, write: Write, context: WriterContext) -> Iterator[Write]:
        write(self._header)
        yield write


class JsonLinesOutput(TextOutput):
    def __init__(self, columns: Mapping[str, Node]) -> None:
        labels = [json.dumps(name, ensure_ascii=False).encode() + b":" for name in columns]
        is_json = [n.kind in _PRINTED_FIRST or n.type.is_json for n in columns.values()]
        self.kernel = partial(_render.JsonLines, labels=labels, is_json=is_json)
        self.nodes = [_for_json(node) for node in columns.values()]


class Verbatim(TextOutput):
    """Texts one after another, with nothing added: records as they were read."""

    def __init__(self, texts: Sequence[Node], header: bytes = b"", encoding: str = "utf-8") -> None:
        self.kernel, self.nodes = _render.LineWriter, texts
        self._header, self._encoding = header, encoding

    @contextmanager
    def writer(self, write: Write, context: WriterContext) -> Iterator[Write]:
        if self._encoding not in NATIVE:
            write = partial(_transcode, write, codecs.getincrementalencoder(self._encoding)())
        write(self._header)
        yield write


def _csv_line(texts: Sequence[bytes]) -> bytes:
    reader = ArrayReader([TEXT] * len(texts))
    cells = [_render.QuoteCell(column, TEXT) for column in reader.outputs]
    line = _render.Csv([cell.outputs[0] for cell in cells], None, 1)
    reader.connect([*cells, line])
    reader.load([Array(TEXT).extend([text]).data() for text in texts], 1)
    reader.push_all()
    return line.take()[0].tobytes()


def _transcode(write: Write, encoder: codecs.IncrementalEncoder, text: bytes | memoryview) -> None:
    write(encoder.encode(str(text, "utf-8")))


def _csv_cell(node: Node) -> Node:
    """A plain scalar never needs quotes."""
    text = as_text(node)
    return Node("csv_cell", BYTES, (text,)) if node.kind in VARLEN or node.type.unit else text


def _for_json(node: Node) -> Node:
    if node.kind not in (Kind.TEXT, *_PRINTED_FIRST):
        return node
    text, item = as_text(node, as_json=True), node.type.leaf
    may_be_bytes = (item.is_bytes or item.is_raw) and not is_python(item)
    return Node("utf8", text.type, (text,)) if may_be_bytes else checked(text)


FUNCTIONS["csv_cell"] = ScalarFunction(lambda node, args: _render.QuoteCell(args[0], node.type))
