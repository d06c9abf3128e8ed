"""`join`: two sources as one."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

from fastmr.errors import JobError, bad_option
from fastmr.expr.expr import Expr, field
from fastmr.expr.search import expressions_in
from fastmr.formats.base import Format
from fastmr.functions.join import JoinKind
from fastmr.storage.sources import ByteSource, TableSource

Key: TypeAlias = str | int | Expr

KINDS = {
    "inner": JoinKind(),
    "left": JoinKind(keeps_probe=True),
    "full": JoinKind(keeps_probe=True, keeps_build=True),
    "semi": JoinKind(takes_all=False),
    "anti": JoinKind(keeps_matched=False, keeps_probe=True, takes_all=False),
}


class JoinSide(NamedTuple):
    source: Any  # as the user gave it; in a run, the list of its inputs
    format: Format | None
    keys: tuple[Expr, ...]


class Join(TableSource):
    """Made by `join`. Its sides are found and read when a job runs on it."""

    NAME = "<join>"

    def __init__(self, left: JoinSide, right: JoinSide, kind: JoinKind) -> None:
        super().__init__(None)
        self.left, self.right, self.kind = left, right, kind

    def with_inputs(self, find: Callable[[Any], list[ByteSource]]) -> Join:
        left, right = (side._replace(source=find(side.source)) for side in (self.left, self.right))
        return Join(left, right, self.kind)

    def blocks(self, size: int) -> Any:
        raise JobError("a join has columns and no text: run a Job on it, and write() its result")


def join(
    left: object,
    right: object,
    on: Key | Sequence[Key | tuple[Key, Key]] | Mapping[str | int, Key],
    how: Literal["inner", "left", "full", "semi", "anti"] = "inner",
    *,
    formats: tuple[Format | None, Format | None] = (None, None),
) -> Join:
    """A source of the rows of two others whose keys are equal, in the left's order.

    on:      a field or an expression that both sides have, a list of them, or `{left: right}`.
             The list may have `(left, right)` pairs too.
    how:     "left" also keeps the left's rows that have no match, and "full" those of both sides.
             "semi" keeps the left's records that have one, and "anti" those that have none.
    formats: of the sides, where their names do not tell.

    A name that the left has too ends in `_right` on the right.
    """
    if not isinstance(how, str) or how not in KINDS:
        raise bad_option("how", "one of " + ", ".join(map(repr, KINDS)), how)
    is_pair = isinstance(formats, tuple | list) and len(formats) == 2
    if not (is_pair and all(isinstance(format, Format | None) for format in formats)):
        raise bad_option("formats", "a pair such as (csv(), None)", formats)
    if left is right and (isinstance(left, Iterator) or hasattr(left, "read_next_batch")):
        raise JobError("a stream can be read only once: run a Job on it, and join that Result")
    left_keys, right_keys = zip(*_key_pairs(on))
    sides = JoinSide(left, formats[0], left_keys), JoinSide(right, formats[1], right_keys)
    return Join(*sides, KINDS[how])


def _key_pairs(on: object) -> list[tuple[Expr, Expr]]:
    listed = on.items() if isinstance(on, Mapping) else on if isinstance(on, list | tuple) else [on]
    pairs = [item if isinstance(item, tuple) else (item, item) for item in listed]
    if not pairs or not all(len(p) == 2 and all(isinstance(k, Key) for k in p) for p in pairs):
        raise bad_option("on", "a field, a list of them, or {left: right}", on)
    return [(_as_expr(left), _as_expr(right)) for left, right in pairs]


def _as_expr(key: Key) -> Expr:
    for part in expressions_in(key):
        if part.op in ("explode", "aggregate"):
            raise JobError(
                f"a record has one key, so on= cannot hold {part!r}: "
                "compute it in a Job, and join that Result"
            )
    return key if isinstance(key, Expr) else field(key)


def inputs_of(sources: Sequence[ByteSource]) -> list[ByteSource]:
    """The same sources, with the inputs of each join's sides in its place."""
    return [
        input
        for one in sources
        for input in (
            inputs_of(one.left.source + one.right.source) if isinstance(one, Join) else [one]
        )
    ]


def join_in(sources: Sequence[ByteSource]) -> Join | None:
    join = next((source for source in sources if isinstance(source, Join)), None)
    if join and len(sources) > 1:
        raise JobError("a join is a whole source: run a Job on it, and list that Result instead")
    return join
