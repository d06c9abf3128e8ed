"""Which characters a pattern's atoms match, as RE2 or Python says when it is asked."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import TypeAlias

from fastmr.functions.patterns.syntax import Character

# Of some classes, the places of those that match any of a text's characters, and all of them.
Judge: TypeAlias = Callable[[str], tuple[set[int], set[int]]]

_WIDEST = 256  # code points that are asked about at once
_BYTES = 256


class Alphabet:
    def __init__(
        self, atoms: Mapping[Character, int], judge_of: Callable[[Sequence[str]], Judge]
    ) -> None:
        self._literals = {ord(a.literal): number for a, number in atoms.items() if a.literal}
        self._classes = [number for atom, number in atoms.items() if atom.source]
        self._judge = judge_of([atom.source for atom in atoms if atom.source])
        self._shared_atoms = cache(self._ask)

    def classify(self, point: int) -> tuple[range, frozenset[int]]:
        """The atoms that match a code point, and a range round it for which they are the same.

        A byte is alone in its range, as assertions tell more of those apart. Nothing matches a
        surrogate, which stands for a byte that is not UTF-8.
        """
        size = 1 if point < _BYTES else _WIDEST
        while (atoms := self._shared_atoms(points := _aligned(point, size))) is None:
            size //= 2
        return points, atoms

    def _ask(self, points: range) -> frozenset[int] | None:
        """The atoms that match these code points, unless one matches only some."""
        literals = [self._literals[point] for point in points if point in self._literals]
        if literals and len(points) > 1:
            return None
        some, every = self._judge("".join(map(chr, points)).encode(errors="ignore").decode())
        return frozenset([*literals, *(self._classes[i] for i in every)]) if some == every else None


def _aligned(point: int, size: int) -> range:
    start = point - point % size
    return range(start, start + size)
