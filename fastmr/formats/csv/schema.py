"""The fields, the columns and the whole rows of a CSV, as nodes."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

from fastmr.core.bad_records import Problem, shown
from fastmr.core.types import BYTES, INTEGER
from fastmr.errors import Advice, JobError, Message, Option
from fastmr.expr.names import Names, describe_field
from fastmr.expr.node import Node, constant, pick, source
from fastmr.formats.csv._fields import FieldPart, RequireField
from fastmr.formats.csv._rewrite import PlaceOf, Rewrite
from fastmr.formats.csv._rows import RowParser, SplitRow
from fastmr.formats.csv.dialect import ONE_COLUMN, TAB, CsvOptions, Dialect
from fastmr.formats.csv.first_file import FirstFile
from fastmr.formats.csv.scan import RowPart
from fastmr.formats.schema import PythonRecord, WholeRecord
from fastmr.formats.text.format import TextFormat, TextSchema
from fastmr.functions.logic import is_present
from fastmr.functions.registry import FUNCTIONS, ScalarFunction
from fastmr.functions.string import checked

# Python gets columns a little faster than rows, but each takes 13 KB of a task's memory.
MOST_VECTORS = 100

# The output that takes rows with each separator as they are. So does one named like the input.
_OWN_FORMATS = {b",": ["csv"], b";": ["csv"], ONE_COLUMN: ["csv"], TAB: ["tsv"]}


class CsvSchema(TextSchema):
    def __init__(
        self, format: TextFormat, is_bytes: bool, options: CsvOptions, first: FirstFile | None
    ) -> None:
        separator = first.dialect.syntax.separator if first else (options.sep or "").encode()
        own = _OWN_FORMATS.get(separator, []) if options.is_table else ["text"]
        super().__init__(format, is_bytes, own)
        self._options, self._is_draft = options, first is None
        unseen = Dialect(options.syntax(separator))
        self._first = first or FirstFile(unseen, b"", b"", "utf-8", is_rewritten=False)
        self._syntax = self._first.dialect.syntax

    def field(self, name: int | str) -> Node:
        return checked(self._required(name, FieldPart.FIELD))

    def field_or(self, name: int | str, default: object) -> Node:
        if name in (0, -1):  # which every row has
            return self.field(name)
        self._check_name(name)
        text = source(self.text._replace(nullable=True), name, RowPart.OPTIONAL_FIELD)
        return checked(self._filled(text, default))

    def record(self) -> Node:
        return source(self.text, None, FieldPart.RECORD)

    def column_fields(self) -> Mapping[str, int | str] | None:
        return self._first.fields() if self._options.is_table else None

    def column(self, name: str) -> Node:
        if not self._is_draft:
            fields = self._first.fields()
            return self.field(list(fields.values())[Names(fields).index(name)])
        generated = re.fullmatch(r"field_(\d+)", name)
        return self.field(int(generated[1]) if generated else name)

    def with_fields(self, changes: Sequence[tuple[int | str, Node]]) -> Node:
        pairs: list[Node] = []
        for name, text in changes:
            written = self._required(name, FieldPart.WRITTEN_FIELD)
            pairs += [Node("place", INTEGER, (self.record(), written)), text]
        type = self.text._replace(nullable=True)
        return Node("rewrite", type, (self.record(), *pairs), (self._syntax,))

    def whole_record(self, record: Node, is_whole_input: bool) -> WholeRecord | None:
        if record.op == "rewrite":
            return self._rewritten(record, is_whole_input)
        if not self._options.is_table:
            return super().whole_record(record, is_whole_input)
        return self._as_read(self._row(RowPart.ROW, record.op == "utf8"), self._first.header)

    def distinct_record(self, record: Node) -> WholeRecord | None:
        if record.op == "rewrite" or not self._options.is_table:
            return super().distinct_record(record)
        row = self._row(RowPart.DISTINCT_ROW, record.op == "utf8")
        return self._as_read(row, self._first.preamble)

    def python_record(self) -> PythonRecord:
        if self._options.is_table:
            if (self._syntax.width or 1) > MOST_VECTORS:
                return self._unsplit_record()
            return PythonRecord.of(self._columns(self._row(RowPart.ROW, is_checked=True)))
        sep = self._options.sep
        pattern = re.escape(sep) if sep else r"[^ \t]+"
        compiled = re.compile(pattern.encode()) if self.text.is_bytes else re.compile(pattern)
        parse = compiled.split if sep else compiled.findall
        return PythonRecord((checked(self.record()),), parse=parse)

    def translated_record(self) -> PythonRecord:
        """Only the cells that are read are cut from a row."""
        if not self._options.is_table or (self._syntax.width or 1) == 1:
            return self.python_record()
        cells = (self.field_or(field, "") for field in self._first.fields().values())
        return self._unsplit_record()._replace(parsed=tuple(cells))

    def _unsplit_record(self) -> PythonRecord:
        row = Node("retype", BYTES, (self._row(RowPart.ROW, is_checked=True),))
        return PythonRecord((row,), tuple(self._first.fields()), RowParser(self._syntax).parse)

    def _required(self, name: int | str, part: FieldPart) -> Node:
        self._check_name(name)
        return Node(
            "require", self.text, (source(self.text, name, part),), (name, self._first.is_rewritten)
        )

    def _check_name(self, name: int | str) -> None:
        if self._options.header is False and isinstance(name, str):
            advice = Advice(
                "use csv() and leave header= on", "leave out --no-header and --format fields"
            )
            raise JobError(Message("there is no header to find {} in: {}", repr(name), advice))

    def _row(self, part: RowPart, is_checked: bool) -> Node:
        """A row's text. A checked one is bad unless it is UTF-8 and has every column."""
        row = source(self.text, None, part)
        if not is_checked:
            return row
        row, last = checked(row), (self._syntax.width or 1) - 1
        if not last:
            return row
        return Node(
            "require",
            row.type,
            (row, source(self.text, last, FieldPart.WRITTEN_FIELD)),
            (last, self._first.is_rewritten),
        )

    def _as_read(self, row: Node, header: bytes) -> WholeRecord:
        text, first = (row, constant(self._first.dialect.ending)), self._first
        return WholeRecord((row,), text, self.formats, header, first.encoding, self._columns(row))

    def _rewritten(self, record: Node, is_whole_input: bool) -> WholeRecord:
        ending = source(BYTES, None, RowPart.ANY_ENDING if is_whole_input else FieldPart.ENDING)
        is_table, first = self._options.is_table, self._first
        return WholeRecord(
            (record, ending),
            (record, ending),
            self.formats if is_table else frozenset({"csv", "tsv"}),
            first.preamble,
            first.encoding,
            self._columns(record) if is_table else None,
            is_present(record),
        )

    def _columns(self, row: Node) -> dict[str, Node]:
        names = list(self._first.fields())
        type = row.type._replace(nullable=row.op != "require")
        split = Node("split_row", type, (row,), (self._syntax._replace(width=len(names)),))
        return {name: pick(split, index, type) for index, name in enumerate(names)}


FUNCTIONS["require"] = ScalarFunction(
    make_step=lambda node, args: RequireField(args[-1], node, node.params[1]),
    explain=lambda node, record: Message(
        "the row lacks a field that the job reads, {}; check the column and {}: {}",
        describe_field(node.params[0]),
        Option("sep"),
        shown(record),
    ),
    # Among verbatim rows, a copy does not show that the field is lacking.
    needs_scanner=lambda node: node.params[1],
)
FUNCTIONS["split_row"] = ScalarFunction(
    make_step=lambda node, args: SplitRow(args[0], node.type, node.params[0], node),
    explain=lambda node, row: Message("{}: {}", Problem.TOO_MANY_FIELDS.value, shown(row)),
)
FUNCTIONS["place"] = ScalarFunction(
    make_step=lambda node, args: PlaceOf(args[0], args[1], node.type),
    needs_scanner=lambda node: True,  # it compares the addresses of a field and its row
)
FUNCTIONS["rewrite"] = ScalarFunction(
    make_step=lambda node, args: Rewrite(args[0], args[1:], node.type, node, node.params[0]),
    explain=lambda _, value: (
        f"the new value {shown(value)} holds a separator, and the format has no quotes"
    ),
)
