"""The expressions of a command line as syntax trees, and the places of their mistakes."""

from __future__ import annotations

import ast
import re
import shlex
import warnings
from collections.abc import Iterable
from typing import NamedTuple

import click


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

    def at(self, node: ast.expr) -> Syntax:
        return self._replace(node=node)

    def is_like(self, other: Syntax) -> bool:
        return ast.dump(self.node) == ast.dump(other.node)

    def mistake(self, problem: str) -> click.UsageError:
        return _mistake(self.flag, self.typed, self.text, problem)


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
        raise _mistake(flag, typed, rest, error.msg + _syntax_hint(rest, takes_names)) from None
    except (ValueError, RecursionError, MemoryError):
        raise _mistake(flag, typed, typed, "it is not valid text, or is nested too deep") from None
    whole = Syntax(flag, typed, source, tree, label[1] if label else None)
    if not isinstance(tree, ast.Tuple):
        return [whole]
    if label or not tree.elts:
        raise whole.mistake(f"a column is one value: repeat {flag} for each")
    return [whole.at(node) for node in tree.elts]


def _syntax_hint(rest: str, takes_names: bool) -> str:
    if rest.startswith("="):
        return "; compare with ==" + ", and repeat the flag for each named column" * takes_names
    return '; write text in quotes, and a field with an unusual name as field("its name")'


def _mistake(flag: str, typed: str, part: str, problem: str) -> click.UsageError:
    place = f", at {shlex.quote(part) if part else 'its end'}" * (part.strip() != typed.strip())
    return click.UsageError(f"{flag} {shlex.quote(typed)}{place}: {problem}")
