"""The expressions of a command line as syntax trees, and the places of their mistakes."""

from __future__ import annotations

import ast
import re
import shlex
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

import click

from fastmr.cli.options import worded
from fastmr.errors import JobError


class Syntax(NamedTuple):
    """An expression, or a part of one."""

    flag: str
    typed: str  # the flag's whole value
    source: str  # what was parsed of that
    node: ast.expr
    name: str | None = None  # that `name=` gave it

    @property
    def text(self) -> str:
        return ast.get_source_segment(self.source, self.node) or self.source

    @property
    def label(self) -> Syntax:
        """What stands before the `=`, as a field."""
        return Syntax(self.flag, self.typed, str(self.name), ast.Name(str(self.name)))

    @property
    def names_a_field(self) -> bool:
        """Whether it has a field by name, as `city` and `field("city")` do."""
        calls = [node for node in ast.walk(self.node) if isinstance(node, ast.Call)]
        functions = {call.func for call in calls}
        names = {
            n.id for n in ast.walk(self.node) if isinstance(n, ast.Name) and n not in functions
        }
        given = (call.args[0] for call in calls if call.args and ast.unparse(call.func) == "field")
        return bool(names - {"line"}) or any(map(_is_string, given))

    def at(self, node: ast.expr) -> Syntax:
        return self._replace(node=node)

    def is_like(self, other: Syntax) -> bool:
        return ast.dump(self.node) == ast.dump(other.node)

    def mistake(self, problem: str) -> click.UsageError:
        return _mistake(self.flag, self.typed, self.text, problem)

    @contextmanager
    def placing_errors(self) -> Iterator[None]:
        """Makes an error a mistake at this place."""
        try:
            yield
        except JobError as error:
            raise self.mistake(worded(error.message)) from None
        except (TypeError, ValueError, OverflowError, RecursionError) as error:
            raise self.mistake(str(error)) from None


def parse(flag: str, values: Iterable[str], takes_names: bool = False) -> list[Syntax]:
    """The expressions in a flag's values, each of which may have several, between commas."""
    return [syntax for typed in values for syntax in _parse(flag, typed, takes_names)]


def _parse(flag: str, typed: str, takes_names: bool) -> list[Syntax]:
    label = re.match(r"\s*(\w+)\s*=(?!=)", typed) if takes_names else None
    source = typed[label.end() if label else 0 :].strip().replace("\n", " ")
    try:
        with warnings.catch_warnings(action="ignore"):  # of the backslash in "\d+"
            tree = ast.parse(source, mode="eval").body
    except SyntaxError as error:
        rest = source[error.offset - 1 :] if error.offset else ""
        hint = _syntax_hint(source, rest, takes_names)
        raise _mistake(flag, typed, rest, error.msg + hint) from None
    except (ValueError, RecursionError, MemoryError):
        raise _mistake(flag, typed, typed, "it is not valid text, or is nested too deep") from None
    whole = Syntax(flag, typed, source, tree, label[1] if label else None)
    if not isinstance(tree, ast.Tuple):
        return [whole]
    if label or not tree.elts:
        raise whole.mistake(f"a column is one value: repeat {flag} for each")
    return [whole.at(node) for node in tree.elts]


def _is_string(node: ast.expr) -> bool:
    return isinstance(node, ast.Constant) and isinstance(node.value, str)


def _syntax_hint(source: str, rest: str, takes_names: bool) -> str:
    if re.search(r"count\(\s*\*", source):
        return "; count() counts the records"
    if rest.startswith(("&", "|", "!")):
        return "; conditions are joined by and, or and not"
    if rest.startswith("="):
        return "; compare with ==" + ", and repeat the flag for each named column" * takes_names
    return '; write text in quotes, and a field with an unusual name as field("its name")'


def _mistake(flag: str, typed: str, part: str, problem: str) -> click.UsageError:
    place = f", at {shlex.quote(part) if part else 'its end'}" * (part.strip() != typed.strip())
    return click.UsageError(f"{flag} {shlex.quote(typed)}{place}: {problem}")
