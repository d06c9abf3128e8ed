"""A plan is a list of stages. Each reads one input, filters and maps it, and ends in its sinks.

A sink other than `WriteRows` fills an exchange, which later stages read by name. A word count is

    Stage(Scan(words), [HashExchange("groups")])
    Stage(Merge("groups"), [RangeExchange("result")])
"""

from collections.abc import Callable, Iterable, Mapping, Set
from typing import TYPE_CHECKING, NamedTuple, Self, TypeAlias

from fastmr.aggregates.registry import BoundAggregate
from fastmr.core.types import OBJECT, Type
from fastmr.exchange.stored_rows import block_column
from fastmr.expr.node import ORDINAL, ROW_KEY, ROW_VALUE, Node, output
from fastmr.formats.base import Format
from fastmr.formats.schema import PythonRecord
from fastmr.functions.join import JoinKind
from fastmr.functions.json_values import parts
from fastmr.output.formats import OutputSpec
from fastmr.output.schema import ResultSchema
from fastmr.plan.job_spec import Mapper, Reducer

if TYPE_CHECKING:
    from fastmr.translate.functions import Reduction
    from fastmr.translate.program import Program

INPUT = "input"  # the name of a job's one dataset
RESULT_ROWS = "result"  # and of the exchange that its result stays in

# What Python code has yielded. Each entry is (tuple width or 0, position, ValueClass).
ValueClasses: TypeAlias = Set[tuple[int, int, int]]


class PairClasses(NamedTuple):
    keys: ValueClasses
    values: ValueClasses


class Scan(NamedTuple):
    """The records of a dataset, as "source" nodes."""

    format: Format
    dataset: str = INPUT


class Read(NamedTuple):
    """The rows of an exchange as they lie: as ROW_KEY and ROW_VALUE, or in blocks."""

    exchange: str
    block_width: int | None = None  # of those blocks


class Merge(NamedTuple):
    """The groups of a hash exchange. The outputs are the key and each aggregate."""

    exchange: str
    aggregates: tuple[BoundAggregate, ...] = ()
    ensures_group: bool = False  # even of no rows, as a job with no key has one
    keeps_empty: bool = False  # whether a group keeps a row where `top` has none for it


class JoinSides(NamedTuple):
    """The joined rows of a bucket exchange that has both sides', as ROW_KEY and ROW_VALUE."""

    exchange: str
    kind: JoinKind
    width: int  # the probe side's columns


class NativeReduce(NamedTuple):
    reduction: "Reduction"
    values: tuple[Node, ...]  # the columns of a value that its folds are given


class FoldedGroups(NamedTuple):
    """The pairs that a translated reducer gives for a range exchange of aggregated groups."""

    exchange: str
    program: "Program"
    arguments: Mapping[Node, Node]  # of the program, over the stored rows
    spreads: bool  # as for a `PythonReduce`


class PythonReduce(NamedTuple):
    """The pairs that a Python reducer yields for a range exchange, as PAIR_KEY and PAIR_VALUE."""

    exchange: str
    reducer: Reducer
    keys: tuple[Node, ...]  # over the stored rows
    is_tuple: bool  # whether the reducer gets those as one
    values: PythonRecord
    spreads: bool = False  # whether the tuples that it yields as values become columns
    native: NativeReduce | None = None  # its translation, which takes the groups that it can


class PythonMap(NamedTuple):
    """Replaces each record with the pairs that a mapper yields."""

    mapper: Mapper
    record: PythonRecord
    combiner: Reducer | None
    groups: bool  # whether equal keys must meet
    needs: Set[str] = frozenset()  # the `python_values` of the aggregates that get the values
    spreads: bool = False  # whether the tuples that it yields as values become columns
    file: Node | None = None  # each record's path, unless its split's will do
    program: "Program | None" = None  # its translation, which takes the records that it can
    key_types: tuple[Type, ...] = (OBJECT,)  # of the columns that hold the keys
    value_types: tuple[Type, ...] = (OBJECT,)
    parsed: Mapping[Node, Node] = {}  # what the program reads of the record's `parsed`, by argument

    @property
    def is_typed(self) -> bool:
        return {*self.key_types, *self.value_types} != {OBJECT}

    def keys(self) -> list[Node]:
        return [output(number, type) for number, type in enumerate(self.key_types)]

    def values(self) -> list[Node]:
        return [output(n, type) for n, type in enumerate(self.value_types, len(self.key_types))]

    def nodes(self) -> list[Node]:
        return [*self.record.nodes, *self.parsed.values(), *filter(None, [self.file])]


class HashExchange(NamedTuple):
    """Aggregates rows by key, and sends the partial states to the buckets of their keys' hashes."""

    name: str
    key: Node
    aggregates: tuple[BoundAggregate, ...] = ()
    # The aggregates that these rows update, by number, with the inputs that they have here.
    updates: Mapping[int, tuple[Node, ...]] = {}

    def nodes(self) -> list[Node]:
        return [self.key, *(node for inputs in self.updates.values() for node in inputs)]


class RandomExchange(NamedTuple):
    """Scatters rows over buckets, so that each is a fair sample for a range exchange."""

    name: str
    key: Node
    value: Node
    limit: int | None = None  # only so many rows of the lowest keys matter

    def nodes(self) -> list[Node]:
        return [self.key, self.value]


class RunExchange(NamedTuple):
    """Joins each key's successive values into runs, whose rows go to a random exchange."""

    name: str
    key: Node
    label: Node  # what a key's first run keeps of its first row
    value: Node
    rows: tuple[Node, Node]  # their key and value, over a run's key, label and values as outputs

    def nodes(self) -> list[Node]:
        """The ordinal is not stored, but a split that has too many rows to number is refused."""
        return [self.key, self.label, self.value, ORDINAL]


class BucketExchange(NamedTuple):
    """Sends each row to the bucket that a node gives it."""

    name: str
    key: Node
    value: Node
    bucket: Node

    def nodes(self) -> list[Node]:
        return [self.key, self.value, self.bucket]


class RangeExchange(NamedTuple):
    """Sends rows to ranges of their keys, which the first stage that fills it samples for."""

    name: str
    key: Node = ROW_KEY
    value: Node = ROW_VALUE
    limit: int | None = None
    by_first_text: bool = False  # keys that start with the same encoded text share a range
    cuts: tuple[bytes, ...] = ()  # keys at which a new result starts
    share: float = 1  # of all its rows, those that the first stage gives

    def nodes(self) -> list[Node]:
        return [self.key, self.value]


class OrderedExchange(NamedTuple):
    """Keeps rows in input order, in blocks of columns."""

    name: str
    columns: tuple[Node, ...]

    @classmethod
    def of(cls, name: str, columns: Iterable[Node]) -> Self:
        return cls(name, tuple(dict.fromkeys(part for node in columns for part in parts(node))))

    @property
    def stored(self) -> dict[Node, Node]:
        """Each column as it is read back."""
        return {node: block_column(number, node.type) for number, node in enumerate(self.columns)}

    def nodes(self) -> list[Node]:
        return list(self.columns)


class WriteRows(NamedTuple):
    """Encodes rows for an output, in input order."""

    output: OutputSpec
    checks: tuple[Node, ...] = ()  # that a good record passes, whatever the output takes of it

    def nodes(self) -> list[Node]:
        return list(self.checks)


Input: TypeAlias = Scan | Read | Merge | JoinSides | PythonReduce | FoldedGroups
Sink: TypeAlias = (
    HashExchange
    | RandomExchange
    | RunExchange
    | BucketExchange
    | RangeExchange
    | OrderedExchange
    | WriteRows
)


class Stage(NamedTuple):
    input: Input
    sinks: tuple[Sink, ...] = ()
    conditions: tuple[Node, ...] = ()  # that filter the input in turn
    mapper: PythonMap | None = None  # that takes what is left
    limit: int | None = None  # it stops reading once so many rows have reached its sinks

    @property
    def calls_python(self) -> bool:
        return self.mapper is not None or isinstance(self.input, PythonReduce | FoldedGroups)

    @property
    def is_translated(self) -> bool:
        """Whether it calls Python only for what its translation is not sure of."""
        if isinstance(self.input, PythonReduce):
            return self.input.native is not None
        if self.mapper:
            return self.mapper.program is not None and self.mapper.combiner is None
        return isinstance(self.input, FoldedGroups)

    def sink_nodes(self) -> list[Node]:
        return [node for sink in self.sinks for node in sink.nodes()]

    def output_nodes(self) -> list[Node]:
        """What only an output computes. A row that fails there is no bad record."""
        return [
            n for sink in self.sinks if isinstance(sink, WriteRows) for n in sink.output.nodes()
        ]

    def input_nodes(self) -> list[Node]:
        """All that is computed from the input's records."""
        return [*self.conditions, *(self.mapper.nodes() if self.mapper else self.sink_nodes())]


class StoredResult(NamedTuple):
    """A result that stays in an exchange."""

    exchange: str
    schema: ResultSchema  # over its rows
    limit: int | None = None


class DirectWrite(NamedTuple):
    """How a plan's first stage could end in an output, and store nothing."""

    schema: ResultSchema  # over the stage's own nodes
    checks: tuple[Node, ...]  # for its `WriteRows`
    key: Node | None = None  # if only the first row with each of these is to be written


class Plan(NamedTuple):
    stages: tuple[Stage, ...]
    # Its result, or else the means to plan the rest, once Python code has shown its pairs' types.
    then: StoredResult | Callable[[PairClasses], "Plan"]
    direct: DirectWrite | None = None
    is_speculative: bool = False  # it may raise `Misfit`, and a sum that overflows is one
