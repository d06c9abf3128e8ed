"""Calls the user's combiner on a mapper's pairs, some tens of thousands at a time."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from itertools import islice
from typing import Any

from fastmr.core._pairs import PairReader
from fastmr.core.user_context import UserContext
from fastmr.execution.python.reducer import ReducerCalls, take_pairs
from fastmr.plan.job_spec import Reducer

COMBINED_PAIRS = 1 << 16  # held at a time


class Combiner:
    """It takes pairs as the reader does that it gives its own to."""

    def __init__(self, function: Reducer, pairs: PairReader, context: UserContext) -> None:
        self._function, self._pairs, self._context = function, pairs, context
        self._held: defaultdict[Any, list[Any]] = defaultdict(list)
        self._room = COMBINED_PAIRS

    def fill(self, pairs: Iterator[tuple[Any, Any]]) -> bool:
        held, room = self._held, self._room
        for key, value in islice(pairs, room):
            held[key].append(value)
            room -= 1
        self._room = room
        return not room

    def flush(self) -> None:
        groups = ((key, iter(values)) for key, values in self._held.items())
        with self._context.calling():
            take_pairs(self._pairs, ReducerCalls(self._function, groups), "combiner")
        self._held.clear()
        self._room = COMBINED_PAIRS
        self._pairs.flush()
