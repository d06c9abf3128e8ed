"""The formats `csv` and `fields`."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from types import EllipsisType
from typing import Any

from fastmr.core._batch import Column
from fastmr.core.settings import Settings
from fastmr.core.types import BYTES
from fastmr.errors import Message, Option, bad_option
from fastmr.expr.names import describe_field
from fastmr.expr.node import Node, field_of, walk
from fastmr.formats.base import Columns, Format, Scanner
from fastmr.formats.csv._row_index import RowIndex
from fastmr.formats.csv.dialect import CsvOptions, Dialect
from fastmr.formats.csv.first_file import FirstFile
from fastmr.formats.csv.headers import RequiredFields
from fastmr.formats.csv.scan import WHOLE_ROWS, CsvScanner, RowPart
from fastmr.formats.csv.schema import CsvSchema
from fastmr.formats.csv.separators import SEPARATORS
from fastmr.formats.csv.sniff import sniff
from fastmr.formats.schema import POSITION, Schema
from fastmr.formats.text import splits
from fastmr.formats.text._text_reader import TextReader
from fastmr.formats.text.decoding import FilePrefix
from fastmr.formats.text.first_lines import read_first_lines
from fastmr.formats.text.format import TextFormat
from fastmr.formats.text.splits import FileStart, TextSplit
from fastmr.functions._parse_number import Converter
from fastmr.functions.convert import CONVERSIONS, must_convert
from fastmr.functions.registry import FUNCTIONS
from fastmr.storage.sources import ByteSource

NO_FIELDS = RequiredFields()


def fields(sep: str | None = None, *, footer: int | None = 0, comment: str | None = None) -> Format:
    """Each line is split at `sep`, or at runs of blanks. There are no quotes and no header.

    Each file's last `footer` rows are passed over, and so are lines that start with `comment`.
    With `footer=None`, a last row labelled Total is an error, as it is in `csv`.
    """
    options = CsvOptions(False, sep, trim=sep is None, footer=footer, comment=comment)
    return CsvFormat(_checked(options))


def csv(
    sep: str | None = None,
    header: bool | None = None,
    quote: str | EllipsisType | None = ...,
    trim: bool = True,
    skip_rows: int = 0,
    *,
    footer: int | None = None,
    comment: str | None = None,
    escape: str | None = None,
) -> Format:
    """RFC 4180. Unless `sep` and `header` are given, they are found file by file.

    The quote is `"`, but it spans no lines of a tab-separated file unless it is passed;
    `quote=None` reads quotes as text. `trim=False` keeps the blanks round unquoted values.
    Each file's first `skip_rows` lines and last `footer` rows are passed over, and so are lines
    that start with `comment`. `escape` makes text of the character after it, as in MySQL's dumps.
    """
    mark, is_given = ('"', False) if quote is ... else (quote or None, True)
    options = CsvOptions(
        True, sep, header, mark, trim, skip_rows, footer, comment, escape, is_given
    )
    return CsvFormat(_checked(options))


def _checked(options: CsvOptions) -> CsvOptions:
    def require(name: str, takes: str, is_good: Callable[[Any], bool]) -> None:
        if (value := getattr(options, name)) is not None and not is_good(value):
            raise bad_option(name, takes, value)

    def is_character(text: object) -> bool:
        return isinstance(text, str) and len(text) == 1 and "!" <= text <= "~"

    def is_marker(text: object) -> bool:
        taken = {"\r", "\n", options.quote, options.escape}
        return isinstance(text, str) and 0 < len(text.encode()) <= 16 and taken.isdisjoint(text)

    require("quote", "one ASCII character or None", is_character)
    require("escape", "one ASCII character", is_character)
    require("escape", "another character than the quote", lambda text: text != options.quote)
    require("header", "True, False or None", lambda header: isinstance(header, bool))
    require("footer", "a count of rows", lambda n: isinstance(n, int) and 0 <= n < 2**31)
    for name in ("sep", "comment"):
        require(name, "1 to 16 bytes with no line break, quote or escape", is_marker)
    if not isinstance(options.skip_rows, int) or options.skip_rows < 0:
        raise bad_option("skip_rows", "a count of lines", options.skip_rows)
    return options


@dataclass(frozen=True)
class CsvFormat(TextFormat):
    options: CsvOptions
    required: RequiredFields = NO_FIELDS
    first: FirstFile | None = None  # if the job takes whole rows; all files must agree with it

    @property
    def has_quotes(self) -> bool:
        return bool(self.options.quote or self.options.escape)

    @property
    def shares_splits(self) -> bool:
        return not (self.first and self.first.is_rewritten)

    def schema(self, is_bytes: bool) -> Schema:
        return CsvSchema(self, is_bytes, self.options, self.first)

    def scanner(self, nodes: Sequence[Node], settings: Settings) -> Scanner[TextSplit]:
        return CsvScanner(self.options, self.first, nodes, settings)

    def known_columns(self, sources: Sequence[Any], settings: Settings) -> Columns:
        if not any(read_first_lines(source, settings) for source in sources):
            return Columns({}, has_more=True, has_cells=True, is_blank=True)
        return super().known_columns(sources, settings)._replace(has_cells=True)

    def add_hint(self, reason: Message, record: bytes) -> Message:
        options, width = self.options, self.required.width
        if options.comment is None and re.match(rb"#(?!N/A|[A-Z/0]+[!?])", record):
            return Message(
                "{}; if such lines are comments, pass {}", reason, Option("comment", "#")
            )
        if options.is_table and options.escape is None and re.search(rb'\\([",;|\t]|$)', record):
            escape = Option("escape", "\\")
            return Message("{}; if a backslash escapes what follows, pass {}", reason, escape)
        separators = [options.sep.encode()] if options.sep else SEPARATORS
        is_one_cell = options.is_table and not any(mark in record for mark in separators)
        if is_one_cell and width > 1 and not reason.names("sep"):
            lacks = "{}; and the row lacks {}, so check {}"
            return Message(lacks, reason, describe_field(width - 1), Option("sep"))
        return reason

    def boundary_reader(self, start: FileStart) -> TextReader:
        index = RowIndex([], self.options, splits.WINDOW, splits.RECORD_LIMIT)
        index.configure(start.dialect.syntax, ends_file=False)
        return index

    def sniff(self, prefix: FilePrefix) -> FileStart:
        if not self.options.is_table:
            syntax = self.options.syntax((self.options.sep or "").encode())
            return FileStart(prefix.bom, dialect=Dialect(syntax))
        start = sniff(prefix, self.options, self.required)
        if self.first:
            self.first.check(prefix.name, start.dialect)
        return start

    def inspect(
        self, sources: Sequence[ByteSource], nodes: Sequence[Node], settings: Settings
    ) -> CsvFormat:
        options = self.options._replace(is_utf8=self.options.is_table and not settings.is_bytes)
        is_lenient, nodes = not must_convert(nodes), list(walk(nodes))
        required = _required_fields(nodes)._replace(is_lenient=is_lenient)
        format = replace(self, options=options, required=required)
        is_rewritten = any(node.op == "rewrite" for node in nodes)
        if not (is_rewritten or format.required.takes_rows):
            return format
        first = FirstFile(Dialect(options.syntax(b",")), b"", b"", settings.encoding, is_rewritten)
        for source in sources:
            start, prefix = format.peek(source, settings)
            if start.dialect.syntax.width or not options.is_table:
                bom, preamble = prefix.text[: prefix.bom], prefix.text[: start.offset]
                if start.has_header and len(sources) > 1 and preamble[-1] not in b"\r\n":
                    preamble += start.dialect.ending
                first = first._replace(dialect=start.dialect, bom=bom, preamble=preamble)
                break
        return replace(format, first=first)


def _required_fields(nodes: Sequence[Node]) -> RequiredFields:
    """What a file's separator and header must make possible, given all of a job's nodes."""
    accepts: dict[int | str, Callable[[bytes], bool]] = {}
    for node in nodes:
        if node.op in CONVERSIONS:
            text = node.args[0]
            while text.op in ("utf8", "require", "coalesce", "strip", "lower", "upper"):
                text = text.args[0]
            if (field := field_of(text)) is not None:
                accepts[field] = Accepts(node)
    sources = [node for node in nodes if node.op == "source"]
    read = [node.params for node in sources if field_of(node) is not None]
    required = dict.fromkeys(field for field, part in read if part is not RowPart.OPTIONAL_FIELD)
    optional = dict.fromkeys(field for field, _ in read if field not in required)
    parts = {node.params[1] for node in sources}
    takes_rows, is_distinct = not parts.isdisjoint(WHOLE_ROWS), RowPart.DISTINCT_ROW in parts
    is_distinct |= POSITION in parts and not read  # a sample finds its header as `dedupe` does
    return RequiredFields(list(required), accepts, takes_rows, is_distinct, list(optional))


class Accepts:
    """Whether a cell converts. It can be pickled, and called from any thread."""

    def __init__(self, conversion: Node) -> None:
        self._conversion = conversion
        converter = FUNCTIONS[conversion.op].make_step(conversion, [Column(BYTES)])
        assert isinstance(converter, Converter)
        self._converter = converter

    def __reduce__(self) -> tuple[object, ...]:
        return Accepts, (self._conversion,)

    def __call__(self, cell: bytes) -> bool:
        return self._converter.accepts(cell)
