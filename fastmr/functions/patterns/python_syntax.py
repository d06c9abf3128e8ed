"""The structure of one of Python's own patterns, as its parser gives it.

What one character may be stays in Python's syntax, for Python to judge. So classes and case folding
are its own. `$` is only the text's end, and `\b` knows only ASCII: the caller must see to those.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from re import _parser  # type: ignore[attr-defined]
from typing import Any, NamedTuple

from fastmr.errors import JobError
from fastmr.functions.patterns.alphabet import Judge
from fastmr.functions.patterns.syntax import (
    Alternation,
    Assertion,
    Character,
    Concatenation,
    Group,
    Repetition,
    Tree,
    may_be_empty,
)

START, END = Assertion(r"\A"), Assertion(r"\z")

_MOST_NODES = 20_000  # once counted repeats are written out
_FLAGS = {"a": re.ASCII, "i": re.IGNORECASE, "s": re.DOTALL}
_CATEGORIES = {"DIGIT": "d", "SPACE": "s", "WORD": "w"}
_CATEGORIES |= {f"NOT_{name}": letter.upper() for name, letter in _CATEGORIES.items()}
_ASSERTIONS = {
    "AT_BEGINNING": (START, Assertion("^")),  # without MULTILINE, and with it
    "AT_END": (END, Assertion("$")),
    "AT_BEGINNING_STRING": (START, START),
    "AT_END_STRING": (END, END),
    "AT_BOUNDARY": (Assertion(r"\b"),) * 2,
    "AT_NON_BOUNDARY": (Assertion(r"\B"),) * 2,
}


class PythonRegex(NamedTuple):
    regex: re.Pattern[str]
    at_start: bool = False  # whether a match must start with the text
    at_end: bool = False

    def names(self) -> list[str | None]:
        named = {number: name for name, number in self.regex.groupindex.items()}
        return [named.get(number + 1) for number in range(self.regex.groups)]

    def tree(self) -> Tree:
        """It raises JobError for a pattern that Python might match otherwise."""
        parsed = _parser.parse(self.regex.pattern, self.regex.flags & ~re.DEBUG)
        tree = _sequence(parsed, self.regex.flags)
        if _size(tree) > _MOST_NODES:
            raise JobError("so large a pattern is not translated")
        parts = [*[START] * self.at_start, tree, *[END] * self.at_end]
        return Concatenation(parts) if parts[1:] else tree


def _sequence(items: Any, flags: int) -> Tree:
    parts = [_item(op.name, value, flags) for op, value in items]
    return parts[0] if len(parts) == 1 else Concatenation(parts)


def _item(op: str, value: Any, flags: int) -> Tree:
    match op:
        case "LITERAL" if _is_literal(chr(value), flags):
            return Character(literal=chr(value))
        case "LITERAL" | "NOT_LITERAL" | "ANY" | "IN":
            letters = "".join(letter for letter, flag in _FLAGS.items() if flags & flag)
            return Character(f"(?{letters})" * bool(letters) + _spelled(op, value))
        case "AT":
            return _ASSERTIONS[value.name][bool(flags & re.MULTILINE)]
        case "BRANCH":
            return Alternation([_sequence(branch, flags) for branch in value[1]])
        case "SUBPATTERN" if not value[1] & (re.ASCII | re.UNICODE):
            number, added, removed, items = value
            body = _sequence(items, (flags | added) & ~removed)
            return body if number is None else Group(number, body)
        case "MAX_REPEAT" | "MIN_REPEAT":
            least, most, items = value
            most = None if most is _parser.MAXREPEAT else most
            return _checked(Repetition(_sequence(items, flags), least, most, op == "MIN_REPEAT"))
    raise JobError(
        "a pattern with lookaround, a backreference, an atomic part or (?a:) is not translated"
    )


def _is_literal(character: str, flags: int) -> bool:
    may_have_case = character.isalpha() or not character.isascii()
    return not ((flags & re.IGNORECASE and may_have_case) or "\ud800" <= character <= "\udfff")


def _spelled(op: str, value: Any) -> str:
    match op:
        case "LITERAL":
            return rf"\U{value:08x}"
        case "NOT_LITERAL":
            return rf"[^\U{value:08x}]"
        case "RANGE":
            return "-".join(_spelled("LITERAL", end) for end in value)
        case "CATEGORY":
            return "\\" + _CATEGORIES[value.name.removeprefix("CATEGORY_")]
        case "IN":
            return f"[{''.join(_spelled(member.name, part) for member, part in value)}]"
    return {"ANY": ".", "NEGATE": "^"}[op]


def _checked(loop: Repetition) -> Repetition:
    """Engines differ in what a turn that takes nothing does, and in what groups keep of a turn."""
    if loop.most not in (0, 1):
        if may_be_empty(loop.body):
            raise JobError("a pattern that repeats what may be empty is not translated")
        groups = {part.number for part in parts_of(loop.body) if isinstance(part, Group)}
        if groups != sure_groups(loop.body):
            raise JobError("a pattern that repeats an optional group is not translated")
    return loop


def _children(tree: Tree) -> Sequence[Tree]:
    match tree:
        case Group() | Repetition():
            return [tree.body]
        case Concatenation(children) | Alternation(children):
            return children
    return ()


def parts_of(tree: Tree) -> Iterator[Tree]:
    yield tree
    for child in _children(tree):
        yield from parts_of(child)


def sure_groups(tree: Tree) -> set[int]:
    """Those that take part in every match."""
    if isinstance(tree, Alternation) or (isinstance(tree, Repetition) and not tree.least):
        return set()
    own = {tree.number} if isinstance(tree, Group) else set()
    return own.union(*map(sure_groups, _children(tree)))


def _size(tree: Tree) -> int:
    copies = max(tree.least, tree.most or 1) if isinstance(tree, Repetition) else 1
    return 1 + copies * sum(map(_size, _children(tree)))


def judge_of(classes: Sequence[str]) -> Judge:
    compiled = [*map(re.compile, classes)]

    def judge(text: str) -> tuple[set[int], set[int]]:
        counts = {i: count for i, c in enumerate(compiled) if (count := len(c.findall(text)))}
        return set(counts), {i for i, count in counts.items() if count == len(text)}

    return judge
