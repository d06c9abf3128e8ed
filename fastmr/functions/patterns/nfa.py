"""Thompson's construction, in the shape that RE2 gives it, so that the same match is preferred."""

from __future__ import annotations

from collections.abc import Callable, Collection
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastmr.functions.patterns._dfa import Context, Op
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

_HOLDS: dict[str, Callable[[Context, Context], bool]] = {
    r"\A": lambda before, after: before is Context.EDGE,
    r"\z": lambda before, after: after is Context.EDGE,
    "^": lambda before, after: before in (Context.EDGE, Context.NEWLINE),
    "$": lambda before, after: after in (Context.EDGE, Context.NEWLINE),
    r"\b": lambda before, after: (before is Context.WORD) != (after is Context.WORD),
    r"\B": lambda before, after: (before is Context.WORD) == (after is Context.WORD),
}


class Instruction(NamedTuple):
    """As _dfa.pxd has it."""

    op: Op
    next: int = 0
    argument: int = 0
    literal_size: int = 0
    after_literal: int = 0


class Nfa:
    """Instructions, of which the first is the only MATCH."""

    def __init__(self, tree: Tree, codec: str) -> None:
        self._codec = codec
        self.instructions = [Instruction(Op.MATCH)]
        self.atoms: dict[Character, int] = {}  # the distinct ones, and their numbers
        self.start = self._compile(tree, 0)
        self.predecessors: list[list[int]] = [[] for _ in self.instructions]
        for pc, (op, following, argument, *_) in enumerate(self.instructions[1:], 1):
            for successor in (following, argument) if op is Op.SPLIT else (following,):
                self.predecessors[successor].append(pc)
        self._atom_at = np.array(
            [i.argument if i.op is Op.CHARACTER else -1 for i in self.instructions]
        )

    def takers(self, atoms: Collection[int]) -> NDArray[np.bool_]:
        """Whether each instruction takes a character that these atoms match."""
        return np.isin(self._atom_at, list(atoms))

    def chained(self) -> list[bool]:
        """Whether each instruction's only predecessor is a CHARACTER just above it."""
        return [
            sources == [pc + 1] and self.instructions[pc + 1].op is Op.CHARACTER
            for pc, sources in enumerate(self.predecessors)
        ]

    def _compile(self, tree: Tree, then: int) -> int:
        """Add instructions that match `tree` and go on to `then`. Return the first of them."""
        match tree:
            case Character():
                return self._character(tree, then)
            case Assertion(spelling):
                table = (_HOLDS[spelling](*sides) for sides in product(Context, Context))
                return self._add(Op.ASSERT, then, sum(bit << i for i, bit in enumerate(table)))
            case Group(number, body):
                end = self._add(Op.SAVE, then, 2 * number + 1)
                return self._add(Op.SAVE, self._compile(body, end), 2 * number)
            case Concatenation(parts):
                for part in reversed(parts):
                    then = self._compile(part, then)
                return then
            case Alternation(branches):
                rest = self._compile(branches[-1], then)
                for branch in reversed(branches[:-1]):
                    rest = self._add(Op.SPLIT, self._compile(branch, then), rest)
                return rest
            case Repetition(most=None):
                return self._unbounded(tree, then)
            case Repetition(body, least, int(most)):
                first = then
                for _ in range(most - least):
                    first = self._add(*_choice(tree, self._compile(body, first), then))
                return self._compile(Concatenation([body] * least), first)
        raise AssertionError(tree)

    def _character(self, tree: Character, then: int) -> int:
        atom, rest = self.atoms.setdefault(tree, len(self.atoms)), self.instructions[then]
        if tree.literal is None:
            return self._add(Op.CHARACTER, then, atom)
        size = len(tree.literal.encode(self._codec)) + rest.literal_size
        after = rest.after_literal if rest.literal_size else then
        return self._add(Op.CHARACTER, then, atom, size, after)

    def _unbounded(self, tree: Repetition, then: int) -> int:
        loop = self._add(Op.SPLIT, then, then)
        body = self._compile(tree.body, loop)
        self.instructions[loop] = Instruction(*_choice(tree, body, then))
        if tree.least:
            return self._compile(Concatenation([tree.body] * (tree.least - 1)), body)
        # A match visits an instruction once at each place, so an empty turn could not leave by
        # the way that it came in.
        return self._add(*_choice(tree, body, then)) if may_be_empty(tree.body) else loop

    def _add(self, op: Op, *operands: int) -> int:
        self.instructions.append(Instruction(op, *operands))
        return len(self.instructions) - 1


def _choice(tree: Repetition, again: int, done: int) -> tuple[Op, int, int]:
    return (Op.SPLIT, done, again) if tree.is_lazy else (Op.SPLIT, again, done)
