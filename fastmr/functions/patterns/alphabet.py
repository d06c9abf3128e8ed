"""Which characters a pattern's atoms match, as RE2 says when it is asked."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cache
from typing import Any

from fastmr.functions.patterns.syntax import Character

_WIDEST = 256  # code points that are asked about at once
_BYTES = 256


class Alphabet:
    def __init__(self, atoms: Mapping[Character, int], codec: str, options: Any) -> None:
        import re2

        self._codec = codec
        self._literals = {ord(a.literal): number for a, number in atoms.items() if a.literal}
        self._classes = [number for atom, number in atoms.items() if atom.source]
        self._some, self._all = re2.Set.SearchSet(options), re2.Set.FullMatchSet(options)
        for source in (atom.source for atom in atoms if atom.source):
            self._some.Add(source.encode(codec))
            self._all.Add(f"{source}+".encode(codec))
        self._some.Compile()
        self._all.Compile()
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
        text = "".join(map(chr, points)).encode(self._codec, "ignore")
        some, every = (set(classes.Match(text) or ()) for classes in (self._some, self._all))
        return frozenset([*literals, *(self._classes[i] for i in every)]) if some == every else None


def _aligned(point: int, size: int) -> range:
    start = point - point % size
    return range(start, start + size)
