"""What every format of text shares: its schema, and how its sources become streams of splits."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar

from fastmr.core._batch import Column, Step
from fastmr.core.settings import KIB, LEAST_SPLIT, MIB, MOST_SPLIT, Settings
from fastmr.core.types import BYTES, Kind, Type
from fastmr.errors import Advice, JobError, Message
from fastmr.expr.node import NEWLINE, Node, constant, field_of, source, walk
from fastmr.formats.base import (
    Columns,
    Dataset,
    Format,
    Scanner,
    SplitPolicy,
    SplitStream,
    sources_in,
)
from fastmr.formats.schema import FieldsUnknown, Schema, WholeRecord, named_format
from fastmr.formats.text import splits
from fastmr.formats.text._lines import LineReader
from fastmr.formats.text._text_reader import TextReader
from fastmr.formats.text.decoding import FilePrefix, is_range_readable
from fastmr.formats.text.scan import TextScanner, window_size
from fastmr.formats.text.small_files import bundle_splits, bundled
from fastmr.formats.text.splits import (
    BLOCK,
    WINDOW,
    FileStart,
    PlacedSource,
    SplitPlanner,
    TextSplit,
    place,
)
from fastmr.functions.python_text import object_text
from fastmr.storage.local_file import LocalFile
from fastmr.storage.replay import REPLAYED, Replay
from fastmr.storage.sources import ByteSource

COMPRESSION_RATIO = 4  # a guess, for choosing how many workers to start
IN_FLIGHT = 4 * MIB  # of output, in one split of each worker
LEAST_OUTPUT = 384 * KIB  # of a split, which then takes as long to write as its Python to run
MOST_TRANSLATED = 3 * MIB  # in a split, which may turn out to need Python, and then holds the GIL


@dataclass(frozen=True, kw_only=True)
class TextFormat(Format):
    """Unless a subclass says otherwise, a record is a line."""

    is_open: bool = False
    named_as: str | None = None  # the format that the names of all its sources promise

    has_fields: ClassVar[bool] = True

    @property
    def has_quotes(self) -> bool:
        return False

    def sniff(self, prefix: FilePrefix) -> FileStart:
        return FileStart(prefix.bom)

    def reader(self, window: int) -> TextReader:
        return LineReader(BYTES, self.has_fields, window, splits.RECORD_LIMIT)

    def boundary_reader(self, start: FileStart) -> TextReader:
        return self.reader(WINDOW)

    def scanner(self, nodes: Sequence[Node], settings: Settings) -> Scanner[TextSplit]:
        scanner = TextScanner(self.reader(window_size(settings)), nodes, settings)
        [line] = scanner.reader.outputs
        fields = [node for node in sources_in(nodes) if field_of(node) is not None]
        scanner.steps = self.split_line(line, fields)
        found = dict(zip(fields, scanner.steps[-1].outputs)) if scanner.steps else {}
        scanner.columns = {node: found.get(node, line) for node in sources_in(nodes)}
        return scanner

    def split_line(self, line: Column, fields: Sequence[Node]) -> Sequence[Step]:
        """The steps that check a line. The last one's outputs are these fields."""
        return ()

    def open(self, sources: Sequence[Any], nodes: Sequence[Node], settings: Settings) -> Dataset:
        room = min(REPLAYED, settings.memory // 8)
        sources = [Replay(s, room) if s.needs_caller_thread else s for s in sources]
        names = {named_format(source) for source in sources}
        named = replace(self, is_open=True, named_as=names.pop() if len(names) == 1 else None)
        format = named.inspect(sources, nodes, settings)
        return text_dataset(format, place(sources), format.shares_splits, settings)

    def known_columns(self, sources: Sequence[Any], settings: Settings) -> Columns:
        known = super().known_columns(sources, settings)
        return known if known.fields else Columns({}, has_more=True, are_unlisted=True)

    def inspect(
        self, sources: Sequence[ByteSource], nodes: Sequence[Node], settings: Settings
    ) -> TextFormat:
        """The format to read with, after any look at the sources that `nodes` call for."""
        return self

    @property
    def shares_splits(self) -> bool:
        return True

    def peek(self, source: ByteSource, settings: Settings) -> tuple[FileStart, FilePrefix]:
        block = min(BLOCK, settings.budget.block, settings.split_size or BLOCK)
        return SplitPlanner(self, settings.encoding, block, block, guesses=False).peek(source)


class TextSchema(Schema):
    """Of a format whose records are text. `formats` are the outputs that take them as read."""

    def __init__(
        self, format: TextFormat, is_bytes: bool, formats: Iterable[str] = ("text",)
    ) -> None:
        self.text = Type(Kind.TEXT, nullable=False, is_bytes=is_bytes, is_raw=not is_bytes)
        self.formats = frozenset({*formats, format.named_as or ""})
        self._is_open = format.is_open

    def field(self, name: int | str) -> Node:
        if not self._is_open and self.record_name == "line":
            raise FieldsUnknown  # the source may yet be a result
        advice = Advice("format=csv() or format=fields()", "--format csv or --format fields")
        raise JobError(Message("{}s have no fields: pass {}", self.record_name, advice))

    def _stand_in(self, default: object) -> Node:
        """A field's default, which is text like the field."""
        type = self.text._replace(nullable=default is None, is_raw=False)
        return constant(object_text(default, as_json=False), type)

    def _filled(self, text: Node, default: object) -> Node:
        type = self.text._replace(nullable=default is None)
        return Node("coalesce", type, (text, self._stand_in(default)))

    def record(self) -> Node:
        return source(self.text)

    def whole_record(self, record: Node, is_whole_input: bool) -> WholeRecord | None:
        return WholeRecord((record,), (record, NEWLINE), self.formats)


def text_dataset(
    format: TextFormat, inputs: Sequence[PlacedSource], may_bundle: bool, settings: Settings
) -> Dataset:
    sources = [placed.source for placed in inputs]
    is_known = not any(source.is_one_shot for source in sources)
    size = sum((s.size or 0) * (COMPRESSION_RATIO if s.codec else 1) for s in sources)

    def streams(policy: SplitPolicy) -> Iterator[SplitStream[TextSplit]]:
        planner = _planner(format, sources, size if is_known else None, policy, settings)
        # Small files share a split, unless the job must tell them apart.
        bundles = may_bundle and not any(node.op == "filename" for node in walk(policy.nodes))
        groups = bundled(inputs, settings.encoding) if bundles else ([one] for one in inputs)
        return (_stream(planner, group) for group in groups)

    stored_size = sum(source.size or 0 for source in sources)
    return Dataset(format, streams, *((size, stored_size) if is_known else (None, None)))


def _stream(planner: SplitPlanner, inputs: list[PlacedSource]) -> SplitStream[TextSplit]:
    source, size = inputs[0].source, sum(placed.source.size or 0 for placed in inputs)
    if len(inputs) > 1:
        return SplitStream(
            partial(bundle_splits, planner, inputs), is_ranged=False, stored_size=size
        )
    start, is_ranged = (
        partial(planner.splits, inputs[0]),
        is_range_readable(source, planner.encoding),
    )
    return SplitStream(start, source.needs_caller_thread, is_ranged, size)


def _planner(
    format: TextFormat,
    sources: Sequence[ByteSource],
    size: int | None,
    policy: SplitPolicy,
    settings: Settings,
) -> SplitPlanner:
    """Splits are small enough to share out evenly, and large enough to hide Python's part."""
    total, slowness, given = size or 0, 4 if policy.is_python else 1, settings.split_size
    held = min(BLOCK // slowness, settings.budget.block)
    shares = 1 if policy.workers == 1 else 3 * policy.workers
    most = MOST_SPLIT // slowness if settings.budget.has_spare_memory else MOST_SPLIT // 4
    # The last term keeps the splits of terabytes few enough to list.
    even = max(min(total // shares, most), LEAST_SPLIT // slowness, total >> 17)
    if policy.is_translated and policy.workers > 1:
        even = max(min(even // 8, MOST_TRANSLATED), LEAST_SPLIT, total >> 17)
    if not all(isinstance(source, LocalFile) for source in sources):
        even = min(even, settings.budget.table // 4 + held)  # a remote range is held whole
    next_size = None
    if policy.output_rate:
        output = max(IN_FLIGHT // policy.workers, LEAST_OUTPUT)
        even = min(even, held if policy.is_python else settings.budget.block)
        held = min(held, output)
        next_size = None if given else partial(policy.output_rate.input_for, output)
    return SplitPlanner(
        format,
        settings.encoding,
        given or even,
        min(given or held, held),
        # A guess that proves wrong starts the scan again, which a pipe could not survive.
        guesses=policy.may_guess and format.has_quotes and size is not None,
        taper=1 if given or policy.is_python else 2 * policy.workers,
        next_size=next_size,
    )
