"""The names of columns: finding one, and choosing them for a result."""

from __future__ import annotations

from collections import Counter
from collections.abc import Container, Iterable, Mapping, Sequence

from fastmr.errors import JobError
from fastmr.expr.expr import Expr

MOST_LISTED = 40  # names in an error


class Names:
    """Finds a name among many in constant time: exactly, or else ignoring case and blanks."""

    def __init__(self, names: Iterable[str]) -> None:
        self.names = tuple(names)
        numbered = list(enumerate(self.names))[::-1]  # so that the first of two wins
        self._exact = {name: index for index, name in numbered}
        self._loose = {loose_name(name): index for index, name in numbered}

    def find(self, name: str) -> int | None:
        return self._exact[name] if name in self._exact else self._loose.get(loose_name(name))

    def has(self, field: int | str) -> bool:
        if isinstance(field, str):
            return self.find(field) is not None
        return -len(self.names) <= field < len(self.names)

    def index(self, field: int | str) -> int:
        """The place of a name, or of an index that may count from the end."""
        index = self.find(field) if isinstance(field, str) else field
        if index is None or not -len(self.names) <= index < len(self.names):
            raise unknown_column(field, self.names)
        return index % len(self.names)


def loose_name(name: str) -> str:
    return "".join(name.casefold().split())


def free_name(name: str, taken: Container[str]) -> str:
    """A generated name, with as many underscores after it as set it apart."""
    while name in taken:
        name += "_"
    return name


def unknown_column(name: int | str, names: Sequence[str]) -> JobError:
    return JobError(f"there is no column {name!r}; the columns are {listed_names(names)}")


def listed_names(names: Sequence[str]) -> str:
    return ", ".join(map(repr, names[:MOST_LISTED])) + ", ..." * (len(names) > MOST_LISTED)


def describe_field(field: int | str) -> str:
    """A field in an error. Ordinals read the same whether one counts from 0 or from 1."""
    if isinstance(field, str):
        return f"column {field!r}"
    number = field + 1 if field >= 0 else -field
    suffix = "th" if 10 < number % 100 < 14 else {1: "st", 2: "nd", 3: "rd"}.get(number % 10, "th")
    return f"the {number}{suffix} column{'' if field >= 0 else ' from the end'}"


def name_of(expr: object, default: str) -> str:
    """The name of the field or JSON key that a chain of methods starts from, or the default."""
    while isinstance(expr, Expr) and expr.args and _is_method(expr.op):
        if expr.op == "item" and isinstance(expr.params[0], str):
            return expr.params[0]
        expr = expr.args[0]
    if isinstance(expr, Expr) and expr.op == "field" and isinstance(expr.params[0], str):
        return expr.params[0]
    return default


def _is_method(op: str) -> bool:
    return op.isidentifier() and op != "when"


def named(columns: object, default: str) -> dict[str, object]:
    """One expression, a list or a dict of them, by column name."""
    if isinstance(columns, Mapping):
        if not columns or not all(isinstance(name, str) for name in columns):
            raise JobError(f"a dict of columns needs names that are strings, not {columns!r}")
        return dict(columns)
    listed = list(columns) if isinstance(columns, list | tuple) else [columns]
    if not listed:
        raise JobError("a list of columns cannot be empty")
    if len(listed) == 1:
        return {name_of(listed[0], default): listed[0]}
    names = [name_of(expr, f"{default}_{i}") for i, expr in enumerate(listed)]
    kept = {name for name, count in Counter(names).items() if count == 1}
    return {
        name if name in kept else free_name(f"{default}_{i}", kept): expr
        for i, (name, expr) in enumerate(zip(names, listed))
    }
