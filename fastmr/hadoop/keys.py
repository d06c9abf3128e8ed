"""Hadoop's keys, partitioners and comparators, as the engine's nodes."""

import re
from typing import NamedTuple

from fastmr.core.types import BYTES
from fastmr.errors import JobError
from fastmr.expr.node import EMPTY, ORDINAL, Node, pick, source
from fastmr.functions.registry import FUNCTIONS, ScalarFunction
from fastmr.hadoop._keys import KeyAndValue, KeyRange, NumericOrder
from fastmr.hadoop.properties import Cut, Properties
from fastmr.output.formats import hash_partition
from fastmr.plan.row_layout import Term

LINE = source(BYTES)

_POSITION = r"([1-9]\d*)(?:\.(\d+))?([nr]*)"
_OPTION = re.compile(rf"\s*(?:-k\s*{_POSITION}(?:,{_POSITION})?|-([nr]+))\s*")


class KeySpec(NamedTuple):
    bounds: tuple[int, int, int, int]  # first field and byte, last field and byte; 0 is the end
    flags: str


def parse_key_specs(options: str) -> list[KeySpec]:
    """`-kF[.C][nr][,F[.C][nr]]`. Bare `-n` and `-r` serve the specs that have no flags."""
    if _OPTION.sub("", options).strip():
        raise JobError(f"{options!r} is not a list of key specs such as '-k1,1 -k2,2nr'")
    found = _OPTION.findall(options)
    shared = "".join(option[6] for option in found)
    specs = [
        KeySpec((int(f), max(int(c or 1), 1), int(to_f or 0), int(to_c or 0)), a + b or shared)
        for f, c, a, to_f, to_c, b, _ in found
        if f
    ]
    return specs or ([KeySpec((1, 1, 0, 0), shared)] if shared else [])


def key_and_value(line: Node, cut: Cut) -> tuple[Node, Node]:
    if not cut.fields:
        return line, EMPTY
    both = Node("key_and_value", BYTES, (line,), tuple(cut))
    return pick(both, 0, BYTES), pick(both, 1, BYTES)


def sort_order(key: Node, properties: Properties) -> list[Term]:
    """By partition, then by key, then by arrival."""
    partition = [(_partition(key, properties), False)] if properties.reducers > 1 else []
    return [*partition, *_comparator(key, properties), (ORDINAL, False)]


def _partition(key: Node, properties: Properties) -> Node:
    if not properties.text("mapreduce.job.partitioner.class").endswith("KeyFieldBasedPartitioner"):
        return hash_partition([key], properties.reducers, 1, b"")
    options = properties.text("mapreduce.partition.keypartitioner.options")
    if fields := properties.number("num.key.fields.for.partition", 0):
        options = f"-k1,{fields}"
    ranges = tuple(_range(key, spec, properties) for spec in parse_key_specs(options))
    # With no spec Hadoop hashes the key as a Java string, which for ASCII is this same hash.
    return hash_partition(ranges or [key], properties.reducers, 0, b"")


def _comparator(key: Node, properties: Properties) -> list[tuple[Node, bool]]:
    terms = []
    if properties.text("mapreduce.job.output.key.comparator.class"):
        for spec in parse_key_specs(properties.text("mapreduce.partition.keycomparator.options")):
            term = _range(key, spec, properties)
            term = Node("numeric_order", term.type, (term,)) if "n" in spec.flags else term
            terms.append((term, "r" in spec.flags))
    return terms or [(key, False)]


def _range(key: Node, spec: KeySpec, properties: Properties) -> Node:
    separator = properties.separator("mapreduce.map.output.key.field.separator") or b"\n"
    return Node("key_range", BYTES._replace(nullable=True), (key,), (separator, spec.bounds))


FUNCTIONS["key_and_value"] = ScalarFunction(
    lambda node, args: KeyAndValue(args[0], node.type, *node.params)
)
FUNCTIONS["key_range"] = ScalarFunction(
    lambda node, args: KeyRange(args[0], node.type, *node.params)
)
FUNCTIONS["numeric_order"] = ScalarFunction(lambda node, args: NumericOrder(args[0], node.type))
