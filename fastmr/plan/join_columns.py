"""The names of a join's columns, and the side that each belongs to."""

from __future__ import annotations

import re
from typing import NamedTuple, TypeAlias

from fastmr.expr.expr import Expr
from fastmr.expr.names import Names, free_name, loose_name
from fastmr.formats.base import Columns, Dataset

SUFFIX = "_right"

Field: TypeAlias = int | str
Origin: TypeAlias = tuple[Field | None, Field | None]  # on the left and the right; a key has both


class OpenSide(NamedTuple):
    dataset: Dataset
    columns: Columns
    keys: tuple[Expr, ...]


class JoinedColumns:
    """The left's columns, and then the right's. A key of one name on both sides comes once."""

    def __init__(self, left: OpenSide, right: OpenSide) -> None:
        self._left, self._right = left.columns, right.columns
        self._origins: dict[str, Origin] = {n: (f, None) for n, f in self._left.fields.items()}
        shared = set[str]()
        for keys in zip(left.keys, right.keys):
            a, b = (_name_of(*pair) for pair in zip(keys, (self._left, self._right)))
            if a and b and loose_name(a) == loose_name(b):
                self._origins[a] = (_field(self._left, a), _field(self._right, b))
                shared.add(b)
        taken = Names(self._origins)
        for name, field in self._right.fields.items():
            if name not in shared:
                new = name + SUFFIX * taken.has(name)
                self._origins[free_name(new, self._origins)] = (None, field)
        self._names = Names(self._origins)
        has_more = self._left.are_unknown or self._right.are_unknown
        has_cells = self._left.has_cells or self._right.has_cells
        unlisted = self._left.are_unlisted or self._right.are_unlisted
        names = {name: name for name in self._origins}
        self.all = Columns(names, has_more, has_cells, are_unlisted=unlisted)

    def find(self, name: Field, has_default: bool) -> Origin:
        if isinstance(name, int) and self._left.has_more:
            return name, None
        if self._names.has(name):
            return self._origins[self._names.names[self._names.index(name)]]
        if isinstance(name, str) and (origin := self._unlisted(name)):
            return origin
        if not has_default:
            self._names.index(name)  # which lists the columns
        return name, None

    def _unlisted(self, name: str) -> Origin | None:
        """A path into JSON, a key that the first records lack, or the right's own key."""
        head = re.split(r"[.\[]", name, maxsplit=1)[0]
        if self._right.has_more and self._origins.get(head, (head, None))[0] is None:
            return None, f"{self._origins[head][1]}{name[len(head) :]}"
        for bare in (name.removesuffix(SUFFIX), head.removesuffix(SUFFIX) + name[len(head) :]):
            if bare != name and (self._right.has_more or Names(self._right.fields).has(bare)):
                return None, _field(self._right, bare)
        if self._left.has_more and not (self._left.is_blank and self._right.has_more):
            return _field(self._left, name), None
        return (None, _field(self._right, name)) if self._right.has_more else None


def _name_of(key: Expr, columns: Columns) -> str | None:
    """Of the column that a key is, unless it is computed."""
    if key.op != "field":
        return None
    names, field = Names(columns.fields), key.params[0]
    if columns.has_more:
        return field if isinstance(field, str) else f"field_{field}"
    return names.names[names.index(field)] if names.has(field) else None


def _field(columns: Columns, name: str) -> Field:
    """Columns that have no names of their own are field_0, field_1 and so on."""
    names = Names(columns.fields)
    if not columns.has_more:
        return columns.fields[names.names[names.index(name)]]
    numbered = not columns.fields and re.fullmatch(r"field_(-?\d+)", name)
    return int(numbered[1]) if numbered else name
