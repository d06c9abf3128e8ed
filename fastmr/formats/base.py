"""What an input format is: it gives a job its fields, and the engine its splits and a scanner."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from itertools import accumulate, pairwise
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

from fastmr.core._batch import Column, Reader, Step
from fastmr.core.settings import Settings
from fastmr.errors import Message
from fastmr.exchange.store import Store
from fastmr.expr.node import Node, walk
from fastmr.formats.schema import Schema
from fastmr.storage.sources import ByteSource

S = TypeVar("S", bound="Split")

ORDINALS_PER_SPLIT = 2**32


class Split(Protocol):
    """A piece of the input that is read on its own."""

    @property
    def name(self) -> str: ...

    @property
    def ordinal(self) -> int:
        """Of its first record. Ordinals rise through the input, however it is split."""

    @property
    def size(self) -> int: ...

    @property
    def stored_size(self) -> int:
        """About how much of the source it takes, compressed as that may be."""

    def portable(self, files: Iterable[int] = (), store: Store | None = None) -> Split | None:
        """A copy for a process that shares only these open files, if one can be made.

        Data that must go along may go through the spill file of `store`.
        """


class SplitStream(NamedTuple, Generic[S]):
    """Splits that come in order, such as those of one file. Streams advance in parallel."""

    start: Callable[[], Iterator[S]]
    needs_caller_thread: bool = False  # as a generator over a database cursor does
    is_ranged: bool = True  # its splits say where their data is, and don't hold it
    stored_size: int = 0


class OutputRate:
    """How much output an ordered scan's input has given so far."""

    def __init__(self) -> None:
        self._read = self._written = 1

    def add(self, read: int, written: int) -> None:
        self._read, self._written = self._read + read, self._written + written

    def input_for(self, size: int) -> int:
        """The bytes that give about so much output, and no fewer than that."""
        return max(size * self._read // self._written, size)


class SplitPolicy(NamedTuple):
    """What the size of splits depends on."""

    workers: int
    is_python: bool = False  # they go to a Python mapper
    output_rate: OutputRate | None = None  # if their results wait in memory for their turn
    may_guess: bool = True  # a line break may be taken to end a record, subject to proof
    nodes: Sequence[Node] = ()  # all that is computed from the records
    is_translated: bool = False  # they go to a mapper's translation, which may give up


class Dataset(NamedTuple):
    """A format that has been opened on its sources. It stays in the caller's process."""

    format: Format  # with all that the sources have told it
    splits: Callable[[SplitPolicy], Iterable[SplitStream[Any]]]
    size: int | None  # about how many bytes of records there are, if that can be known
    stored_size: int | None
    most_tasks: int | None = None  # that the budget allows, if its records are large


class Columns(NamedTuple):
    """What is known of a source's columns."""

    fields: Mapping[str, int | str]  # that read them, by their names
    has_more: bool = False  # whether its records may have others, as JSON's do
    has_cells: bool = False  # whether it can write a missing value only as an empty text
    is_blank: bool = False  # whether it has not even a header, so that any field is missing
    are_unlisted: bool = False  # whether not even its first records name them

    @property
    def are_unknown(self) -> bool:
        return self.has_more and not self.is_blank


class SplitLines(NamedTuple):
    """The lines of one split, which follow those of the splits before it."""

    ordinal: int
    at: int  # the split's line at which this file starts, if the split has several
    name: str
    first_line: int | None  # from 0, if the split starts its source
    lines: int


class Scanner(ABC, Generic[S]):
    """The head of a task's pipeline. Its reader and its steps give the "source" nodes."""

    reader: Reader
    steps: Sequence[Step] = ()
    columns: Mapping[Node, Column]
    has_origins = False  # whether those include the file names and positions of earlier records

    @abstractmethod
    def read(self, split: S, store: Store) -> Iterator[None]:
        """Push a split's records, pausing between its blocks."""

    def position_step(self, node: Node) -> Step:
        """The step that gives this node of `Schema.position`. Only a job that samples asks."""
        raise NotImplementedError

    def current_file(self, split: S) -> str:
        """The name of the source whose records are being pushed."""
        return split.name

    def lines(self, split: S) -> list[SplitLines]:
        """Of the split that was read last. Where there are no lines, each record counts as one."""
        first_line = 0 if split.ordinal == 0 else None
        return [SplitLines(split.ordinal, 0, split.name, first_line, self.reader.records)]

    def counts(self, split: S) -> dict[Any, int]:
        """What the split that was read last adds to the counters."""
        return {"records_read": self.reader.records}

    def fields_seen(self) -> Set[str]:
        """For `Format.check_fields`: names that the records of the last split had."""
        return frozenset()

    def ends_by_guess(self, split: S) -> bool:
        """Whether a quote that is open at the split's end may only mean that the end is wrong."""
        return False


class Format(ABC):
    """Made by functions such as `lines`, `csv`, `jsonl` and `parquet`."""

    @abstractmethod
    def schema(self, is_bytes: bool) -> Schema:
        """What a job can read. Until the format is open, this is a draft."""

    @abstractmethod
    def open(self, sources: Sequence[Any], nodes: Sequence[Node], settings: Settings) -> Dataset:
        """Look at as much of the sources as it takes to compute `nodes`, which are the draft's."""

    @abstractmethod
    def scanner(self, nodes: Sequence[Node], settings: Settings) -> Scanner[Any]:
        """One task's scanner for the "source" nodes among `nodes`."""

    def known_columns(self, sources: Sequence[Any], settings: Settings) -> Columns:
        """Of a format that is open on these sources. A join names its own columns by them."""
        return Columns(self.schema(settings.is_bytes).column_fields() or {})

    def limited_to(self, columns: Columns) -> Format:
        """The same format, in which a record is bad if it has a field beyond its known columns."""
        return self

    def check_fields(self, nodes: Sequence[Node], seen: Set[str]) -> None:  # noqa: B027
        """Refuse a field that no record had, in a format where only a whole scan can tell."""

    def add_hint(self, reason: Message, record: bytes) -> Message:
        """A bad record's reason, with any option of the format that might make it good."""
        return reason


def sources_in(nodes: Iterable[Node]) -> list[Node]:
    return [node for node in walk(nodes) if node.op == "source"]


def share_ordinals(sources: Sequence[ByteSource]) -> list[range]:
    """The first ordinals of each source's splits.

    Of 2**31 splits, half are shared out equally, and half by size, which may be compressed.
    """
    total = sum(source.size or 0 for source in sources) or 1
    shares = (2**30 // len(sources) + 2**30 * (s.size or 0) // total for s in sources)
    bounds = accumulate(shares, initial=0)
    return [range(0, 2**63, ORDINALS_PER_SPLIT)[start:end] for start, end in pairwise(bounds)]
