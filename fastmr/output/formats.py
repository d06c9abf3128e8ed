"""From an output's name and a result's schema to what is written."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, Self, TypeAlias

from fastmr.core.types import BYTES, INTEGER
from fastmr.errors import JobError, Message, Option, bad_option, printable
from fastmr.expr.names import Names
from fastmr.expr.node import ORDINAL, Node, constant
from fastmr.formats.schema import EXTENSIONS
from fastmr.functions.registry import FUNCTIONS, ScalarFunction
from fastmr.functions.to_string import as_text
from fastmr.options import RunOptions
from fastmr.output._partition import EvenPartition, HashPartition
from fastmr.output.base import OutputFormat
from fastmr.output.folders import FolderLayout
from fastmr.output.schema import ResultSchema
from fastmr.output.text import CsvOutput, JsonLinesOutput, TsvOutput, Verbatim
from fastmr.storage.globs import is_hidden
from fastmr.storage.sources import CODECS

MakeFormat: TypeAlias = Callable[[Mapping[str, Node]], OutputFormat]


def _load_parquet() -> MakeFormat:
    from fastmr.output.parquet import ParquetOutput, import_writer

    import_writer()
    return ParquetOutput


def _load_excel() -> MakeFormat:
    from fastmr.output.excel import ExcelOutput, import_xlsxwriter

    import_xlsxwriter()
    return ExcelOutput


TEXT_FORMATS: dict[str, MakeFormat] = {
    "csv": CsvOutput,
    "jsonl": JsonLinesOutput,
    "unnamed": TsvOutput,
    "text": TsvOutput,
    "tsv": TsvOutput,
}
# Each imports its format, and the library that writes it.
BINARY_FORMATS = {"parquet": _load_parquet, "xlsx": _load_excel}
# Extensions that promise a format which fastmr does not write. Any other name is a folder's.
_OTHER_FORMATS = """
    7z arrow avro br bzip2 db doc docx duckdb feather geojson gzip h5 hdf hdf5 htm html ipc json lz4
    lzma lzo md msgpack npy npz ods orc parq pdf pickle pkl pq psv rar seq snappy sql sqlite sqlite3
    tab tar tgz toml xls xlsb xlsm xml yaml yml z zip zstd
""".split()  # noqa: SIM905


class OutputKind(NamedTuple):
    """What an output's name and a run's options say about its content."""

    format: str = "unnamed"  # a key of TEXT_FORMATS or BINARY_FORMATS
    compression: str | None = None
    is_folder: bool = False
    layout: FolderLayout = FolderLayout()

    @classmethod
    def of(cls, name: str) -> Self:
        _, *extensions = name.lower().rpartition("/")[2].split(".")
        compression = extensions.pop() if extensions and extensions[-1] in CODECS else None
        extension = extensions[-1] if extensions else ""
        if extension in _OTHER_FORMATS or (extension in BINARY_FORMATS and compression):
            known = ", ".join(f".{known}" for known in EXTENSIONS)
            raise JobError(
                f"{printable(name)} names a format that fastmr does not write; it writes {known}, "
                "and a folder of parts if the name has no such extension"
            )
        if extension in EXTENSIONS or compression:
            return cls(EXTENSIONS.get(extension, "text"), compression)
        return cls(is_folder=True)

    def with_options(self, options: RunOptions) -> Self:
        """It raises now what would stop the output at the end."""
        by, given = options.get("partition_by") or (), options.get("output_format")
        columns = (by,) if isinstance(by, str) else tuple(by)
        layout = FolderLayout(columns, options.get("partitions") or 1, f".{given}" if given else "")
        if not self.is_folder and (columns or layout.parts > 1):
            needs = "{} needs an output that is a folder: a path with no file extension"
            raise JobError(Message(needs, Option("partition_by" if columns else "partitions")))
        kind = (self._in_format(given) if given else self)._replace(layout=layout)
        if kind.format in BINARY_FORMATS:
            BINARY_FORMATS[kind.format]()
        return kind

    def _in_format(self, given: str) -> Self:
        extension, dot, codec = given.partition(".")
        format = EXTENSIONS.get(extension)
        if format is None or (dot and (codec not in CODECS or format in BINARY_FORMATS)):
            takes = f"one of {', '.join(EXTENSIONS)}, or a compressed text such as csv.gz"
            raise bad_option("output_format", takes, given)
        if self.format != "unnamed" and (format, codec or None) != (self.format, self.compression):
            option = Option("output_format", given)
            raise JobError(Message("{} is not the format that the output's name gives", option))
        return self._replace(format=format, compression=codec or None)

    @property
    def is_typed(self) -> bool:
        """Whether it states its columns' types before its rows."""
        return self.format == "parquet"

    @property
    def is_tab_separated(self) -> bool:
        return TEXT_FORMATS.get(self.format) is TsvOutput

    @property
    def is_file_by_file(self) -> bool:
        """Whether the rows must come sorted by their files, too many or too costly to keep open."""
        holds_rows = self.format in BINARY_FORMATS or self.compression is not None
        return bool(self.layout.columns) or (self.layout.parts > 1 and holds_rows)


class OutputSpec(NamedTuple):
    """All that a task needs to encode rows, and a writer to append them."""

    format: OutputFormat
    compression: str | None = None
    layout: FolderLayout = FolderLayout()
    condition: Node | None = None  # that a row must meet
    part: Node | None = None  # that each row goes to, if several are written at once
    file_keys: tuple[Node, ...] = ()  # that `layout.path` takes, if the rows come file by file

    @classmethod
    def of(cls, schema: ResultSchema, kind: OutputKind, rows: int = 0) -> Self:
        """`rows` is needed only if the schema is ordered."""
        record, layout = schema.record, kind.layout
        columns = (record and record.columns) or schema.columns
        by = _partition_columns(columns, layout.columns)
        layout = layout._replace(columns=tuple(by))
        if record and kind.format in record.formats:
            format: OutputFormat = Verbatim(record.text, record.header, record.encoding)
            condition = schema.row_filter if by else None
        elif schema.line and kind.is_tab_separated and not by:
            format, condition = TsvOutput({"line": schema.line}), None
        else:
            make = TEXT_FORMATS.get(kind.format) or BINARY_FORMATS[kind.format]()
            format, condition = make(_without(columns, by)), schema.row_filter
        spec = cls(format, kind.compression, layout, condition)
        part = _part(schema, layout.parts, rows) if layout.parts > 1 else None
        if kind.is_file_by_file:
            return spec._replace(file_keys=tuple(map(_key, filter(None, [*by.values(), part]))))
        return spec._replace(part=part)

    def nodes(self) -> list[Node]:
        return [*filter(None, (self.condition, self.part)), *self.file_keys, *self.format.nodes]


def _partition_columns(columns: Mapping[str, Node], wanted: Sequence[str]) -> dict[str, Node]:
    names = Names(columns)
    found = [names.names[names.index(name)] for name in wanted]
    for name in found:
        if not name or is_hidden(name):
            problem = (
                "{} cannot take the column {}, whose folders readers would pass over: rename it"
            )
            raise JobError(Message(problem, Option("partition_by"), repr(name)))
    return {name: columns[name] for name in found}


def _without(columns: Mapping[str, Node], by: Mapping[str, Node]) -> dict[str, Node]:
    if len(columns) == len(by):
        raise JobError(Message("{} leaves no column for the files", Option("partition_by")))
    return {name: node for name, node in columns.items() if name not in by}


def _key(node: Node) -> Node:
    """A missing value and an empty one share a folder."""
    return Node("coalesce", BYTES, (as_text(node), constant(b"")))


def _part(schema: ResultSchema, parts: int, rows: int) -> Node:
    if schema.has_order_by:
        return Node("even_partition", INTEGER, (ORDINAL,), (parts, rows))
    keys = schema.keys or [next(iter(schema.columns.values()))]
    return hash_partition([as_text(key) for key in keys], parts, 1, b"\t")


def hash_partition(texts: Sequence[Node], parts: int, start: int, separator: bytes) -> Node:
    """The part that Hadoop's hash, from `start`, gives these texts when they are joined."""
    return Node("hash_partition", INTEGER, tuple(texts), (parts, start, separator))


FUNCTIONS["hash_partition"] = ScalarFunction(
    lambda node, args: HashPartition(args, node.type, *node.params)
)
FUNCTIONS["even_partition"] = ScalarFunction(
    lambda node, args: EvenPartition(args[0], node.type, *node.params)
)
